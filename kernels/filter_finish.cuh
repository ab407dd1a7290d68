// The last part of `filter`: a thread rounds and writes a run of results, in each row of a group.
#pragma once
#include "filter_rows.cuh"

// The block's unsettled sums, each as its row times the strip's width, plus its column.
struct Unsettled {
  u32 &count;
  u32 *const list;
};

class Finisher {
public:
  // How many of the run's results exist.
  const int windows;

  DEVICE Finisher(const FilterParams &params, const Tile &tile, u32 run, Unsettled unsettled)
      : windows(int(tile.windows - run * FILTER_RUN)), params(params), job(params.job), tile(tile),
        left(run * FILTER_RUN), unsettled(unsettled),
        values(opaque(target_of(job, tile.first, {}, {}).value + left * sizeof(u32))) {
    const int first_top = job.outer.start + tile.first.outer, start = job.inner.start + tile.first.inner + left;
    const bool is_inside = start >= int(job.inner.counted_start) &&
                           start + int(FILTER_RUN - 1 + job.inner.size) <= int(job.inner.counted_end);
    first_unclipped = int(job.outer.counted_start) - first_top;
    const int tops = job.outer.counted_end - job.outer.counted_start - job.outer.size + 1;
    unclipped = afresh(is_inside ? greater(tops - int(GROUP - 1), 0) : 0);
  }

  // For the group from this row of the band on. Returns false if the block must give up.
  DEVICE bool finish(const Windows &states, u32 top) const {
    Bits bits;
    const bool goes_on = round(R(), states, top, bits);
    const auto address = [&](u32 row) { return stepped(values, top + row, job.outer.values_stride); };
    if (params.stores_vectors && windows >= int(FILTER_RUN)) {
      UNROLLED for (u32 row = 0; row < GROUP; row++)
          store_if(top + row < tile.rows, address(row), bit_cast<Block<sizeof bits[row]>>(bits[row]));
    } else {
      UNROLLED for (u32 row = 0; row < GROUP; row++) {
        u32 *const run = reinterpret_cast<u32 *>(const_cast<char *>(address(row)));
        UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) {
          if (exists(top + row, i))
            __stcg(run + i, bits[row][i]);
        }
      }
    }
    return goes_on;
  }

private:
  using Bits = u32[GROUP][FILTER_RUN];
  const FilterParams &params;
  const Job &job;
  const Tile &tile;
  const u32 left;
  const Unsettled unsettled;
  const char *const values;
  // The rows from which on a whole group of this run's windows has the usual divisor: the first, and how many.
  u32 first_unclipped, unclipped;

  DEVICE bool exists(u32 row, u32 i) const { return row < tile.rows && int(i) < windows; }

  template <class E, class Keys> DEVICE bool round(Extreme<E>, const Keys &keys, u32, Bits &bits) const {
    u32 highest = 0;
    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) {
        bits[row][i] = Extreme<E>::element_of(job, keys[row][i]);
        highest = greater(highest, keys[row][i]);
      }
    }
    if (Extreme<E>::may_be_nan(job, highest)) {
      UNROLLED for (u32 row = 0; row < GROUP; row++) {
        UNROLLED for (u32 &value : bits[row]) value = Extreme<E>::with_one_nan(job, afresh(value));
      }
    }
    return true;
  }

  // A window's factor in the divisor, along one axis.
  DEVICE static int counted(const Axis &axis, u32 result) {
    const int start = int(axis.start) + result;
    return lesser<int>(start + axis.size, axis.counted_end) - greater<int>(start, axis.counted_start);
  }

  DEVICE static u32 rounded(double sum, QuickDivisor divisor) {
    return __float_as_uint(__double2float_rn(divide(sum, divisor)));
  }

  // Returns a bit for each sum whose ends round apart. The upper end includes the slack's +0, and so is never -0.
  template <bool ARE_EXACT, class Sums, class DivisorOf>
  DEVICE static u32 round_ends(const Sums &sums, Bits &bits, DivisorOf divisor_of) {
    u32 apart = 0;
    UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) {
      UNROLLED for (u32 row = 0; row < GROUP; row++) {
        const QuickDivisor divisor = divisor_of(row, i);
        bits[row][i] = rounded(sums[row][i].high, divisor);
        if (!ARE_EXACT && bits[row][i] != rounded(sums[row][i].low + 0.0, divisor))
          apart |= 1 << (row * FILTER_RUN + i);
      }
    }
    return apart;
  }

  template <class Float, class Sums> DEVICE bool round(QuickSum<Float>, const Sums &sums, u32 top, Bits &bits) const {
    bool are_exact = true;
    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      UNROLLED for (const Bracket &sum : sums[row]) are_exact &= sum.low == sum.high;
    }
    const auto usual = [&](u32, u32) { return QuickDivisor{job.usual_count, job.usual_reciprocal}; };
    const auto clipped = [&, row = afresh(tile.first.outer + top), column = afresh(tile.first.inner + left)](u32 r,
                                                                                                             u32 i) {
      const QuickDivisor down = small_divisor(counted(job.outer, row + r)),
                         along = small_divisor(counted(job.inner, column + i));
      return QuickDivisor{down.value * along.value, down.reciprocal * along.reciprocal};
    };
    u32 left_over = job.is_mean && top - first_unclipped >= unclipped ? round_ends<false>(sums, bits, clipped)
                    : are_exact                                       ? round_ends<true>(sums, bits, usual)
                                                                      : round_ends<false>(sums, bits, usual);
    ROLLED for (; left_over; left_over &= left_over - 1) {
      const u32 bit = __ffs(left_over) - 1, row = top + bit / FILTER_RUN, i = bit % FILTER_RUN;
      if (exists(row, i)) {
        const u32 entry = atomicAdd(&unsettled.count, 1u);
        if (entry >= params.most_unsettled)
          return false;
        unsettled.list[entry] = row * u32(params.grid.windows.value) + left + i;
      }
    }
    return true;
  }
};

// Shares the listed sums out over the warps. The whole block calls it.
template <class R> DEVICE void redo_listed(const FilterParams &params, Unsettled unsettled) {
  const u32 entry = threadIdx.x % WARP * (blockDim.x / WARP) + threadIdx.x / WARP;
  const bool is_listed = entry < unsettled.count;
  if (const u32 lanes = __ballot_sync(ALL_LANES, is_listed)) {
    u32 row = is_listed ? unsettled.list[entry] : 0;
    Place place = Tile(params, afresh(blockIdx.x)).first;
    place.inner += take_digit(row, params.grid.windows);
    place.outer += row;
    redo(R(), params.job, lanes, result_at(params.job, place));
  }
}
