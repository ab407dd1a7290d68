// For the smallest square windows, whose size and step are known at compile time, so that everything stays in
// registers. A thread works down a column of results, a lap of rows at a time. It reduces each row along the window,
// and then merges those states. Results have the elements' type.
#include "patch_forms.cuh"

using R = REDUCER;
using Element = R::Element;
using State = R::State;

// Where a thread works: `place` counts lanes and windows in the form's units.
struct Column {
  Place place;
  u32 rows;

  DEVICE Column(const PatchParams &params, u32 number) {
    place.lane = take_digit(number, params.lanes);
    place.inner = take_digit(number, params.windows);
    place.outer = take_digit(number, params.strips) * params.rows;
    place.batch = number;
    rows =
        number < u32(params.job.batch.len) ? lesser<u32>(params.job.outer.results.value - place.outer, params.rows) : 0;
  }
};

// An integer mean is quicker with a constant divisor.
template <u32 COUNT, class R> DEVICE typename R::Element bits_of(R, const Job &job, typename R::State state) {
  return R::plain_bits(job, state);
}

template <u32 COUNT, class E> DEVICE E bits_of(SmallSum<E>, const Job &job, u32 total) {
  const u32 half = COUNT % 2 ? COUNT / 2 : COUNT / 2 - 1 + total / COUNT % 2;
  return (total + half) / COUNT ^ job.keys.neutral;
}

// Returns a bit for each row whose result is left to `finish_apart`.
template <template <class, int, int> class FormOf, int SIZE, int STEP>
DEVICE u32 reduce(const PatchParams &params, const Column &column) {
  using Form = FormOf<R, SIZE, STEP>;
  constexpr int RESULTS = Form::LANES * Form::WINDOWS;
  constexpr int LAP = greater<int>(PATCH_LAP_WORDS / (STEP * Form::ROW_WORDS), 1);
  // The rows that a window shares with the one before. A column starts early enough to have read them.
  constexpr int KEPT = SIZE - STEP, EARLY = (KEPT + STEP - 1) / STEP;
  const Job &job = params.job;
  const Place place = {column.place.lane * Form::LANES, column.place.inner * Form::WINDOWS, column.place.outer,
                       column.place.batch};
  const int left = int(job.inner.start) + int(place.inner) * STEP, top = int(job.outer.start) + int(place.outer) * STEP;
  const Form form(params, region_of(job, place, {}, {}).origin, left);
  const char *const values = opaque(target_of(job, place, {}, {}).value);

  State states[KEPT + LAP * STEP][RESULTS] = {};
  u32 apart = 0;
  ROLLED for (int first = -EARLY; first < int(column.rows); first += LAP) {
    typename Form::Row loaded[LAP * STEP];
    UNROLLED for (int row = 0; row < LAP * STEP; row++)
        form.load(loaded[row], clamped(top + first * STEP + KEPT + row, job.outer.len), job.outer.stride);

    UNROLLED for (int row = 0; row < LAP * STEP; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) {
        State &state = states[KEPT + row][result] = R::state_of(form.term(job, loaded[row], result, 0));
        UNROLLED for (int tap = 1; tap < SIZE; tap++)
            add_term<R>(job, state, form.term(job, loaded[row], result, tap), 0);
      }
    }

    u32 left_over = 0;
    UNROLLED for (int row = 0; row < LAP; row++) {
      bool is_plain = true;
      Element bits[RESULTS];
      UNROLLED for (int result = 0; result < RESULTS; result++) {
        State state = states[row * STEP][result];
        UNROLLED for (int tap = 1; tap < SIZE; tap++) state = R::merge(state, states[row * STEP + tap][result]);
        is_plain &= R::is_plain(state);
        bits[result] = bits_of<SIZE * SIZE>(R(), job, state);
        // Worked out whether or not it is stored, which saves a branch.
        if (RESULTS == 1)
          bits[result] = afresh(bits[result]);
      }
      store_if(u32(first + row) < column.rows, stepped(values, first + row, job.outer.values_stride),
               bit_cast<Block<sizeof bits>>(bits));
      left_over |= is_plain ? 0 : 1 << row;
    }
    apart |= u64(left_over) << (first + EARLY) >> EARLY;
    UNROLLED for (int row = 0; row < KEPT; row++) memcpy(states[row], states[LAP * STEP + row], sizeof states[row]);
  }
  return apart & ~(~u64(0) << column.rows);
}

// Writes anew the float sums that were not plain, of the rows in each lane's mask. The whole warp calls it.
DEVICE void finish_apart(const Job &job, Place place, u32 rows) {
  const u64 first = result_at(job, place), row_results = job.inner.results.value * job.lanes.results.value;
  ROLLED for (u32 left = rows; left; left &= left - 1) {
    const auto [region, target] = result_of(job, place_of(job, first + (__ffs(left) - 1) * row_results));
    State state = R::identity();
    ROLLED for (int row = 0; row < int(region.outer); row++) {
      const char *const line = stepped(region.origin, row, job.outer.stride);
      ROLLED for (int tap = 0; tap < int(region.inner); tap++)
          add_term<R>(job, state, term_at<R>(job, stepped(line, tap, job.inner.stride)), 0);
    }
    if (R::finish(job, state, target))
      rows ^= left & -left;
  }
  redo_masked<R>(job, rows, first, row_results);
}

template <class R> DEVICE u32 reduce_as_planned(const PatchParams &params, const Column &column) {
  const bool overlaps = params.job.inner.size > params.job.inner.step;
  // The registers hold the vector forms' states only where those are words, or few.
  constexpr bool IS_NARROW = sizeof(typename R::Element) < sizeof(u32), HAS_WORDS = sizeof(State) == sizeof(u32);
  if constexpr (HAS_WORDS) {
    if (params.form == PATCH_CENTRED)
      return reduce<CentredForm, 3, 1>(params, column);
  }
  if constexpr (IS_NARROW && HAS_WORDS) {
    if (params.form != PATCH_ELEMENTS && overlaps)
      return params.form == PATCH_LANES ? reduce<LanesForm, 3, 2>(params, column)
                                        : reduce<RunForm, 3, 2>(params, column);
  }
  if constexpr (IS_NARROW && R::ALWAYS_SETTLES) {
    if (params.form != PATCH_ELEMENTS)
      return params.form == PATCH_LANES ? reduce<LanesForm, 2, 2>(params, column)
                                        : reduce<RunForm, 2, 2>(params, column);
  }
  if constexpr (sizeof(typename R::Element) == sizeof(u32) || R::USES_COUNTS) {
    if (params.job.inner.step == 3)
      return reduce<ElementForm, 3, 3>(params, column);
  }
  if (params.job.inner.step == 1)
    return reduce<ElementForm, 3, 1>(params, column);
  return overlaps ? reduce<ElementForm, 3, 2>(params, column) : reduce<ElementForm, 2, 2>(params, column);
}

// The most blocks on a multiprocessor that leave each thread enough registers.
constexpr int RESIDENT_BLOCKS = std::is_same_v<R, SmallSum<u8>> ? 3 : 4;

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK, RESIDENT_BLOCKS)
    KERNEL_NAME(const __grid_constant__ PatchParams params, char *) {
  const Column column(params, thread_in_grid());
  const u32 apart = column.rows ? reduce_as_planned<R>(params, column) : 0;
  if (!R::ALWAYS_SETTLES && __any_sync(ALL_LANES, apart != 0))
    finish_apart(params.job, Column(params, afresh(thread_in_grid())).place, apart);
}
