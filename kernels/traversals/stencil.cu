// For the smallest square windows, whose size and step are known at compile time, so that everything stays in
// registers. A thread works down a column of results, a lap of rows at a time. It reduces each row along the window,
// and then merges those states. Results have the elements' type.
#include "blocks/entry.cuh"
#include "blocks/unsettled.cuh"
#include "traversals/stencil/forms.cuh"

using E = R::Element;
using State = R::State;

// Where a thread works: `place` counts channels and windows in the form's units.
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

// Returns a bit for each row whose result is left to `write_each`.
template <template <class, int, int> class FormOf, int SIZE, int STEP>
DEVICE u32 reduce(const StencilParams &params, const Column &column) {
  using Form = FormOf<R, SIZE, STEP>;
  constexpr int RESULTS = Form::CHANNELS * Form::WINDOWS;
  constexpr int LAP = greater<int>(STENCIL_LAP_WORDS / (STEP * Form::ROW_WORDS), 1);
  // The rows that a window shares with the one before. A column starts early enough to have read them.
  constexpr int KEPT = SIZE - STEP, EARLY = (KEPT + STEP - 1) / STEP;
  const Job &job = params.job;
  const Place place = {column.place.channel * Form::CHANNELS, column.place.inner * Form::WINDOWS, column.place.outer,
                       column.place.batch};
  const int left = int(job.inner.start) + int(place.inner) * STEP, top = int(job.outer.start) + int(place.outer) * STEP;
  const Form form(params, region_of(job, place, {}, {}).origin, left);
  const char *const values = opaque(target_of(job, place).value);
  // Only the means of integers divide by this constant.
  const RunWriter<R, R::ToElement, Denominator<ConstantDivisor<SIZE *SIZE>>> writer = {job, {SIZE * SIZE, {}}};

  // Two neighbouring windows take first the taps that they share, which the compiler then works on only once. Three
  // words take one instruction in any order.
  constexpr bool SHARES = STEP == 1 && sizeof(State) > sizeof(u32);
  const auto nth_tap = [](int window, int n) { return SHARES && window % 2 == 0 ? (n + 1) % SIZE : n; };
  State states[KEPT + LAP * STEP][RESULTS] = {};
  u32 left_over = 0;
  ROLLED for (int first = -EARLY; first < int(column.rows); first += LAP) {
    typename Form::Row loaded[LAP * STEP];
    UNROLLED for (int row = 0; row < LAP * STEP; row++)
        form.read(loaded[row], nearest_real(top + first * STEP + KEPT + row, job.outer.len), job.outer.stride);

    UNROLLED for (int row = 0; row < LAP * STEP; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) {
        State &state = states[KEPT + row][result] = R::of(job, form.tap(loaded[row], result, nth_tap(result, 0)));
        UNROLLED for (int i = 1; i < SIZE; i++)
            R::add(job, state, form.tap(loaded[row], result, nth_tap(result, i)), {});
      }
    }

    u32 left_in_lap = 0;
    UNROLLED for (int row = 0; row < LAP; row++) {
      State windows[RESULTS];
      UNROLLED for (int result = 0; result < RESULTS; result++) {
        State &window = windows[result] = states[row * STEP + nth_tap(row, 0)][result];
        UNROLLED for (int i = 1; i < SIZE; i++) window = R::merge(window, states[row * STEP + nth_tap(row, i)][result]);
      }
      const char *const at = stepped(values, first + row, job.outer.values_stride);
      left_in_lap |= writer.write_vector(windows, u32(first + row) < column.rows, at) ? 0 : 1 << row;
    }
    left_over |= u64(left_in_lap) << (first + EARLY) >> EARLY;
    // One by one: nvcc 12.0 and 13.0 drop part of a memcpy between rows of several structs.
    UNROLLED for (int row = 0; row < KEPT; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) states[row][result] = states[LAP * STEP + row][result];
    }
  }
  return left_over & ~(~u64(0) << column.rows);
}

// Reduces anew the result `first` and those below it, in the rows of each lane's mask, and writes them the general way.
// The whole warp calls it.
DEVICE void write_each(const Job &job, u64 first, u32 rows) {
  const u64 row_results = job.inner.results.value * job.channels.results.value;
  Unsettled<R> unsettled;
  ROLLED for (; rows; rows &= rows - 1) {
    const u32 turn = __ffs(rows) - 1;
    const auto [region, target] = result_of(job, place_of(job, first + turn * row_results));
    State state = R::identity();
    ROLLED for (int row = 0; row < int(region.outer); row++) {
      const char *const line = stepped(region.origin, row, job.outer.stride);
      ROLLED for (int tap = 0; tap < int(region.inner); tap++)
          R::add(job, state, read_element<E>(stepped(line, tap, job.inner.stride)), {});
    }
    unsettled.write(job, state, target, turn);
  }
  unsettled.redo(
      job, [&] { return first; }, row_results);
}

template <Branch BRANCH, template <class, int, int> class FormOf, int SIZE, int STEP>
DEVICE bool reduce_if_planned(const StencilParams &params, const Column &column, u32 &left_over) {
  if constexpr (HAS_BRANCH<BRANCH>) {
    if (params.branch == u32(BRANCH)) {
      left_over = reduce<FormOf, SIZE, STEP>(params, column);
      return true;
    }
  }
  return false;
}

DEVICE u32 reduce_as_planned(const StencilParams &params, const Column &column) {
  u32 left_over;
  const bool is_done = reduce_if_planned<Branch::Centred3, CentredForm, 3, 1>(params, column, left_over) ||
                       reduce_if_planned<Branch::Channels3By2, ChannelsForm, 3, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Run3By2, RunForm, 3, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Channels2By2, ChannelsForm, 2, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Run2By2, RunForm, 2, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By3, ElementForm, 3, 3>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By1, ElementForm, 3, 1>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By2, ElementForm, 3, 2>(params, column, left_over);
  return is_done ? left_over : reduce<ElementForm, 2, 2>(params, column);
}

KERNEL(const __grid_constant__ StencilParams launched, char *) {
  // SKIPS_NAN says whether the plan sends jobs here that do. If not, a copy keeps that code out of the loop.
  StencilParams params = launched;
  params.job.skips_nan &= SKIPS_NAN;
  const Column column(params, thread_in_grid());
  const u32 left_over = column.rows ? reduce_as_planned(params, column) : 0;
  if (!ALWAYS_SETTLES<R> && __any_sync(ALL_LANES, left_over != 0)) {
    const Place place = Column(params, pinned<u32>(thread_in_grid())).place;
    const u64 first = result_at(params.job, {0, 0, place.outer, place.batch}) +
                      (place.inner * params.channels.value + place.channel) * params.results;
    ROLLED for (u32 i = 0; i < params.results; i++) write_each(params.job, first + i, left_over);
  }
}
