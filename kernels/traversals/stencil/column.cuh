// Where a thread of `stencil` works, and how it writes its results.
#pragma once
#include "blocks/entry.cuh"
#include "blocks/sieve.cuh"
#include "blocks/unsettled.cuh"

using E = R::Element;
using State = R::State;

// `place` counts channels and windows in the form's units.
struct Column {
  Place place;
  u32 rows;

  DEVICE Column(const StencilParams &params, u32 number) {
    place.channel = take_digit(number, params.channels);
    place.inner = take_digit(number, params.windows);
    place.outer = take_digit(number, params.strips) * params.rows;
    place.batch = number;
    rows =
        number < u32(params.job.batch.len) ? lesser<u32>(params.job.outer.results.value - place.outer, params.rows) : 0;
  }
};

// Writes a lap of a column's rows from `first` on, those that exist. Returns a bit for each result that is left over,
// row by row. Only single results may have indices, or another type than the elements.
template <class R, u32 AREA, int LAP, u32 RESULTS>
DEVICE u32 write_lap(const Job &job, const typename R::State (&windows)[LAP][RESULTS], const Target &top, int first,
                     u32 rows) {
  static_assert(ALWAYS_SETTLES<R> || LAP * RESULTS <= 32);
  u32 left = 0;
  const auto write_by = [&](auto rounding) {
    // Only the means of narrow integers divide by this constant.
    const RunWriter<R, decltype(rounding), Denominator<ConstantDivisor<AREA>>> writer = {job, {AREA, {}}};
    UNROLLED for (int row = 0; row < LAP; row++) {
      const char *const at = stepped(top.value, first + row, job.outer.values_stride);
      left |= writer.write_vector(windows[row], u32(first + row) < rows, at) << row * RESULTS % 32;
    }
  };
  if constexpr (R::HAS_INDEX) {
    UNROLLED for (int row = 0; row < LAP; row++) {
      if (u32(first + row) < rows)
        write<R>(job, windows[row][0], moved(job, top, {0, 0, u32(first + row), 0}));
    }
  } else if constexpr (RESULTS > 1 || !EXISTS<typename R::ToFloat>) {
    write_by(typename R::ToElement());
  } else if constexpr (ONLY_CONVERTS) {
    write_by(typename R::ToFloat());
  } else {
    job.converts ? write_by(typename R::ToFloat()) : write_by(typename R::ToElement());
  }
  return left;
}

// The results that a direct rounding has left. They are reduced anew, and written the general way.
class LeftOver {
public:
  // For each of a row's results, a bit for each row. It is picked from at run time, and so lies in memory.
  using Masks = u32[Chunk<E>::SLOTS];

  DEVICE explicit LeftOver(Masks &masks) : masks(masks) {}

  // `left` is as `write_lap` gives it.
  template <u32 RESULTS> DEVICE void note(u32 left, int first, u32 rows) {
    ROLLED for (; left; left &= left - 1) {
      const u32 bit = __ffs(left) - 1, row = first + bit / RESULTS, result = bit % RESULTS;
      masks[result] = rows_of(result) | (row < rows ? 1 << row : 0);
      noted |= 1 << result;
    }
  }

  // The whole warp calls it.
  DEVICE void write(const StencilParams &params) const {
    if (ALWAYS_SETTLES<R> || !__any_sync(ALL_LANES, noted != 0))
      return;
    const Place place = Column(params, pinned<u32>(thread_in_grid())).place;
    const u64 first = result_at(params.job, {0, 0, place.outer, place.batch}) +
                      (place.inner * params.channels.value + place.channel) * params.results;
    ROLLED for (u32 i = 0; i < params.results; i++) write_each(params.job, first + i, rows_of(i));
  }

private:
  Masks &masks;
  // A bit for each mask that has been written.
  u32 noted = 0;

  DEVICE u32 rows_of(u32 result) const { return noted >> result & 1 ? masks[result] : 0; }

  // For the result `first` and those below it.
  DEVICE static void write_each(const Job &job, u64 first, u32 rows) {
    const u64 row_results = job.inner.results.value * job.channels.results.value;
    Unsettled<R> unsettled;
    ROLLED for (; rows; rows &= rows - 1) {
      const u32 turn = __ffs(rows) - 1;
      const auto [region, target] = result_of(job, place_of(job, first + turn * row_results));
      State state = R::identity();
      // No window is larger. Its rows have left the caches, so all are loaded together.
      constexpr int SIDE = 3;
      const MaskedValues taps = {((1u << region.inner) - 1) * (0b1001001 & ((1u << SIDE * region.outer) - 1))};
      const auto address_of = [&, origin = region.origin](int i) {
        return origin + i / SIDE * job.outer.stride + i % SIDE * job.inner.stride;
      };
      R::add(job, state, read_values<E, SIDE * SIDE>(job, taps, address_of), {});
      unsettled.write(job, state, target, turn);
    }
    unsettled.redo(
        job, [&] { return first; }, row_results);
  }
};
