// The sums or means of an image filter's windows, as running sums in interval arithmetic.
//
// The two ends of a running sum only drift apart, so this suits ordinary data alone. A block gives up if it meets a NaN
// or an infinity, or has many unsettled sums, and a launch of `sliding` follows that takes over.
#include "blocks/unsettled.cuh"
#include "traversals/filter/walk.cuh"

// A cell keeps only the lower end of an interval, and this bounds what the block has lost so. Ordinary data loses
// nothing. Widths are kept as the upper words of their doubles, which order as integers, with infinities and NaNs on
// top.
class IntervalLosses {
public:
  // `widest` is the block's, and starts at 0.
  DEVICE explicit IntervalLosses(u32 &widest) : widest(widest) {}

  DEVICE double narrow(Interval sum) {
    note(sum);
    return sum.low;
  }

  DEVICE void note(Interval sum) { noted = greater<u32>(noted, __double2hiint(sum.high - sum.low)); }

  // Barriers separate `publish` from `learn`.
  DEVICE void publish() {
    if (noted > known)
      atomicMax(&widest, noted);
  }
  DEVICE void learn() { known = widest; }

  DEVICE bool are_finite() const { return known < 0x7ff00000; }

  // A state that adds all that so many cells can have lost. The count leaves room for the widths' lower words.
  DEVICE Interval allowance(double cells) const { return {0, __hiloint2double(known, 0) * cells}; }

private:
  u32 &widest;
  u32 noted = 0, known = 0;
};

// A NaN, an infinity or a rounding stays in a running sum after its element has left, as the losses then show.
struct RunningColumns {
  Interval sums[FILTER_COLUMNS] = {};

  DEVICE void slide(const Job &, const Rows &rows, ColumnCells<double> &cells, IntervalLosses &losses) {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        sums[i] = sums[i] + F32::widen(rows.entering[row].columns[i], 0, 0);
        cells[i][row / GROUP].rows[row % GROUP] = sums[i].low;
        sums[i] = sums[i] + -F32::widen(rows.leaving[row].columns[i], 0, 0);
      }
      // An interval never narrows, so this covers the whole step.
      losses.note(sums[i]);
    }
  }
};

// The block's unsettled sums, each as its row times the strip's width, plus its column.
struct UnsettledList {
  u32 &count;
  u32 *const entries;
};

class SumRounder {
public:
  DEVICE SumRounder(const FilterParams &params, const Run &run, UnsettledList unsettled)
      : params(params), job(params.job), run(run), unsettled(unsettled) {
    const int first_top = job.outer.start + run.band.first.outer,
              start = job.inner.start + run.band.first.inner + run.left;
    const bool is_inside = start >= int(job.inner.counted_start) &&
                           start + int(FILTER_RUN - 1 + job.inner.size) <= int(job.inner.counted_end);
    first_unclipped = int(job.outer.counted_start) - first_top;
    const int tops = job.outer.counted_end - job.outer.counted_start - job.outer.size + 1;
    unclipped = pinned(is_inside ? greater(tops - int(GROUP - 1), 0) : 0);
  }

  DEVICE bool round(const OfRun<Interval> &sums, u32 top, OfRun<u32> &bits) const {
    bool are_exact = true;
    UNROLLED for (const Interval &sum : sums) are_exact &= sum.low == sum.high;
    const auto full = [&](u32, u32) { return job.full_real_divisor; };
    const auto clipped = [&, row = pinned<u32>(run.band.first.outer + top),
                          column = pinned<u32>(run.band.first.inner + run.left)](u32 r, u32 i) {
      const RealDivisor down = counted(job.outer, row + r), along = counted(job.inner, column + i);
      return RealDivisor{down.value * along.value, down.reciprocal * along.reciprocal};
    };
    u32 left_over = job.divides && top - first_unclipped >= unclipped ? round_ends<false>(sums, bits, clipped)
                    : are_exact                                       ? round_ends<true>(sums, bits, full)
                                                                      : round_ends<false>(sums, bits, full);
    ROLLED for (; left_over; left_over &= left_over - 1) {
      const u32 bit = __ffs(left_over) - 1, row = top + bit / FILTER_RUN, i = bit % FILTER_RUN;
      if (run.exists(row, i)) {
        const u32 entry = atomicAdd(&unsettled.count, 1u);
        if (entry >= params.most_unsettled)
          return false;
        unsettled.entries[entry] = row * u32(params.grid.windows.value) + run.left + i;
      }
    }
    return true;
  }

private:
  const FilterParams &params;
  const Job &job;
  const Run &run;
  const UnsettledList unsettled;
  // The rows from which on a whole group of this run's windows has the full divisor: the first, and how many.
  u32 first_unclipped, unclipped;

  // A window's factor in the divisor, along one axis.
  DEVICE static RealDivisor counted(const Axis &axis, u32 result) {
    return small_real_divisor(undilated_taps<int>(axis, int(axis.start) + result).counted);
  }

  // Returns a bit for each sum whose ends round apart.
  template <bool ARE_EXACT, class DivisorOf>
  DEVICE static u32 round_ends(const OfRun<Interval> &sums, OfRun<u32> &bits, DivisorOf divisor_of) {
    u32 apart = 0;
    UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) {
      UNROLLED for (u32 row = 0, at = i; row < GROUP; row++, at += FILTER_RUN) {
        const RealDivisor divisor = divisor_of(row, i);
        bits[at] = round_quotient(sums[at].high, divisor, F32::FRACTION_BITS);
        if (!ARE_EXACT && bits[at] != round_quotient(sums[at].low, divisor, F32::FRACTION_BITS))
          apart |= 1 << at;
      }
    }
    return apart;
  }
};

struct Sums {
  using Cell = double;
  using Losses = IntervalLosses;
  // The steps are short, so waiting for one total at a time would show.
  static constexpr int TOTALS_AT_ONCE = FILTER_RADIX - 1;
  u32 &widest;
  UnsettledList unsettled;

  DEVICE static u32 prepared(const Job &, u32 word) { return word; }
  DEVICE RunningColumns columns(const Job &) const { return {}; }
  DEVICE Losses losses() const { return Losses(widest); }
  DEVICE SumRounder rounder(const FilterParams &params, const Run &run) const { return {params, run, unsettled}; }
  DEVICE static bool barrier(bool gives_up) { return __syncthreads_or(gives_up); }
};

// Shares the listed sums out over the warps. The whole block calls it.
DEVICE void redo_listed(const FilterParams &params, UnsettledList unsettled) {
  const u32 entry = lane_in_warp() * (blockDim.x / WARP) + threadIdx.x / WARP;
  const bool is_listed = entry < unsettled.count;
  if (const u32 lanes = __ballot_sync(ALL_LANES, is_listed)) {
    u32 row = is_listed ? unsettled.entries[entry] : 0;
    Place place = Band(params, pinned(blockIdx.x)).first;
    place.inner += take_digit(row, params.grid.windows);
    place.outer += row;
    redo_in_warp<R>(params.job, lanes, result_at(params.job, place));
  }
}

KERNEL(const __grid_constant__ FilterParams params, char *scratch) {
  __shared__ u32 widest, unsettled_count;
  if (threadIdx.x == 0)
    widest = unsettled_count = 0;
  const UnsettledList unsettled = {unsettled_count, words_of_method(params)->columns};
  const bool is_done = walk(params, Sums{widest, unsettled});
  if (threadIdx.x == 0)
    reinterpret_cast<u32 *>(scratch + params.grid.flags_offset)[blockIdx.x] = !is_done;
  if (is_done)
    redo_listed(params, unsettled);
}
