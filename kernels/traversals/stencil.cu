// For the smallest square windows, whose size and step are known at compile time, so that everything stays in
// registers. A thread works down a column of results, a lap of rows at a time. It reduces each row along the window,
// and then merges those states.
//
// A lap loads LAP_WORDS; or SKIPPING_LAP_WORDS where a sum skips NaNs, which is 0 if none does. With ONLY_CONVERTS, no
// result has the elements' type.
#include "traversals/stencil/column.cuh"
#include "traversals/stencil/forms.cuh"

// Two neighbouring windows take first the taps that they share, which the compiler then works on only once. Three words
// take one instruction in any order.
template <int SIZE, int STEP> DEVICE int nth_tap(int window, int n) {
  return STEP == 1 && sizeof(State) > sizeof(u32) && window % 2 == 0 ? (n + 1) % SIZE : n;
}

// One window's part of the input's row `row`.
template <class R, int SIZE, int STEP, class Form>
DEVICE State reduce_row(const Job &job, const Form &form, const typename Form::Row &loaded, int row, int result) {
  if constexpr (R::HAS_INDEX) {
    return R::of(job, loaded, {form.indices.first + row * job.outer.index_weight, form.indices.step});
  } else {
    State state = R::identity();
    if constexpr (!SIFTS)
      state = R::of(job, form.tap(loaded, result, nth_tap<SIZE, STEP>(result, 0)));
    UNROLLED for (int i = SIFTS ? 0 : 1; i < SIZE; i++)
        R::add(job, state, form.tap(loaded, result, nth_tap<SIZE, STEP>(result, i)), {});
    return state;
  }
}

// Sums that skip NaNs take three more instructions for each tap, and so have loops of their own, with shorter laps.
template <template <class, int, int> class FormOf, int SIZE, int STEP, bool SUM_SKIPS = false>
DEVICE void reduce(const StencilParams &params, const Column &column, LeftOver &left_over) {
  using Form = FormOf<R, SIZE, STEP>;
  constexpr int RESULTS = Form::CHANNELS * Form::WINDOWS;
  if constexpr (SKIPPING_LAP_WORDS > 0 && RESULTS == 1 && !SUM_SKIPS) {
    if (params.job.skips_nan)
      return reduce<FormOf, SIZE, STEP, true>(params, column, left_over);
  }
  constexpr int LAP = greater<int>((SUM_SKIPS ? SKIPPING_LAP_WORDS : LAP_WORDS) / (STEP * Form::ROW_WORDS), 1);
  // The rows that a window shares with the one before. A column starts early enough to have read them.
  constexpr int KEPT = SIZE - STEP, EARLY = (KEPT + STEP - 1) / STEP;
  Job job = params.job;
  job.skips_nan = R::USES_COUNTS ? SUM_SKIPS : job.skips_nan;
  const Place place = {column.place.channel * Form::CHANNELS, column.place.inner * Form::WINDOWS, column.place.outer,
                       column.place.batch};
  const int left = int(job.inner.start) + int(place.inner) * STEP, top = int(job.outer.start) + int(place.outer) * STEP;
  const Form form(params, region_of(job, place, {}, {}).origin, left);
  Target target = target_of(job, place);
  target.value = const_cast<char *>(opaque(target.value));

  State states[KEPT + LAP * STEP][RESULTS] = {};
  ROLLED for (int first = -EARLY; first < int(column.rows); first += LAP) {
    const auto in_input = [&](int row) { return nearest_real(top + first * STEP + KEPT + row, job.outer.len); };
    typename Form::Row loaded[LAP * STEP];
    if constexpr (SIFTS) {
      form.read(loaded, in_input, job.outer.stride);
    } else {
      UNROLLED for (int row = 0; row < LAP * STEP; row++) form.read(loaded[row], in_input(row), job.outer.stride);
    }

    UNROLLED for (int row = 0; row < LAP * STEP; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) states[KEPT + row][result] =
          reduce_row<R, SIZE, STEP>(job, form, loaded[row], in_input(row), result);
    }

    State windows[LAP][RESULTS];
    UNROLLED for (int row = 0; row < LAP; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) {
        const auto tap = [&](int n) { return states[row * STEP + nth_tap<SIZE, STEP>(row, n)][result]; };
        State &window = windows[row][result] = tap(0);
        UNROLLED for (int i = 1; i < SIZE; i++) window = R::merge(window, tap(i));
      }
    }
    left_over.note<RESULTS>(write_lap<R, SIZE * SIZE>(job, windows, target, first, column.rows), first, column.rows);
    // One by one: nvcc 12.0 and 13.0 drop part of a memcpy between rows of several structs.
    UNROLLED for (int row = 0; row < KEPT; row++) {
      UNROLLED for (int result = 0; result < RESULTS; result++) states[row][result] = states[LAP * STEP + row][result];
    }
  }
}

template <Branch BRANCH, template <class, int, int> class FormOf, int SIZE, int STEP>
DEVICE bool reduce_if_planned(const StencilParams &params, const Column &column, LeftOver &left_over) {
  if constexpr (HAS_BRANCH<BRANCH>) {
    if (params.branch == u32(BRANCH)) {
      reduce<FormOf, SIZE, STEP>(params, column, left_over);
      return true;
    }
  }
  return false;
}

DEVICE void reduce_as_planned(const StencilParams &params, const Column &column, LeftOver &left_over) {
#ifdef SIFTED
  reduce<SiftedRunForm, 2, 2>(params, column, left_over);
#else
  const bool is_done = reduce_if_planned<Branch::Centred3, CentredForm, 3, 1>(params, column, left_over) ||
                       reduce_if_planned<Branch::Channels3By2, ChannelsForm, 3, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Run3By2, RunForm, 3, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Channels2By2, ChannelsForm, 2, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Run2By2, RunForm, 2, 2>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By3, ElementForm, 3, 3>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By1, ElementForm, 3, 1>(params, column, left_over) ||
                       reduce_if_planned<Branch::Elements3By2, ElementForm, 3, 2>(params, column, left_over);
  if (!is_done)
    reduce<ElementForm, 2, 2>(params, column, left_over);
#endif
}

KERNEL(const __grid_constant__ StencilParams params, char *, NoMembers, const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Column column(params, thread_in_grid());
  LeftOver::Masks masks;
  LeftOver left_over(masks);
  if (column.rows > 0)
    reduce_as_planned(params, column, left_over);
  left_over.write(params);
}
