// For contiguous lanes, such as columns or channels. A thread takes one chunk of neighbouring results through its share
// of their taps, with a state for each slot; then its team folds those states in shared memory.
//
// Lanes too few to fill whole chunks, such as three channels, are taken `period` taps at a time.
#include "parts.cuh"
#include "shared_states.cuh"

using R = REDUCER;

template <class R> struct Slots {
  using Vector = Chunk<typename R::Element>;
  static constexpr u32 COUNT = Vector::SLOTS;
  typename R::State states[COUNT];
  // This thread's first element among its team's, and how many from there on are real.
  u32 column;
  int real;

  // What a slot adds to the index of its period's first tap.
  DEVICE i64 index_offset(const AcrossParams &params, u32 slot) const {
    return params.period > 1 ? (column + slot) / u32(params.job.lanes.len) * params.job.inner.tap_weight : 0;
  }

  // Adds every `inner_threads`-th period of a run, from the period `first` on.
  DEVICE void add_periods(const AcrossParams &params, const char *run, i64 index, u64 first, u64 periods) {
    const Job &job = params.job;
    const u32 apart = params.inner_threads.value;
    const i64 stride = params.period * job.inner.tap_stride, weight = params.period * job.inner.tap_weight;
    const char *at = opaque(run + i64(first) * stride);
    ROLLED for (; first < periods;
                first += LOADS_IN_FLIGHT * apart, at = opaque(at + LOADS_IN_FLIGHT * apart * stride)) {
      const u32 left = lesser<u64>(periods - first, LOADS_IN_FLIGHT * apart);
      const Loads loads = loads_between<typename R::Element>(job, u32(params.aligned), at, at + (left - 1) * stride);
      Vector loaded[LOADS_IN_FLIGHT];
      UNROLLED for (Vector &chunk : loaded) chunk = Vector::neutral(job);
      load_chunks(loaded, loads, [&](u32 i) {
        return Span{at + i * apart * stride, i * apart < left ? real * int(sizeof(typename R::Element)) : 0};
      });
      UNROLLED for (u32 slot = 0; slot < COUNT; slot++) {
        typename R::Term terms[LOADS_IN_FLIGHT];
        UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) terms[i] = term_in<R>(job, loaded[i], slot);
        R::add(job, states[slot], terms, index + i64(first) * weight + index_offset(params, slot), apart * weight);
      }
    }
  }

  // Adds the `taps` taps at the end of a run that make no whole period.
  DEVICE void add_rest(const AcrossParams &params, const char *at, i64 index, u32 taps) {
    const Job &job = params.job;
    UNROLLED for (u32 slot = 0; slot < COUNT; slot++) {
      if (column + slot < taps * u32(job.lanes.len))
        add_term<R>(job, states[slot], term_at<R>(job, at + slot * sizeof(typename R::Element)),
                    index + index_offset(params, slot));
    }
  }
};

// Folds a team's `rows` rows of `row_len` states, from `first` on, into the first row. The whole block calls it.
template <class R, class Shared>
DEVICE void fold_rows(Shared &shared, u32 first, u32 rows, u32 row_len, bool live, u32 member, u32 team) {
  __syncthreads();
  ROLLED while (rows > 1) {
    const u32 kept = (rows + 1) / 2;
    ROLLED for (u32 i = member; live && i < (rows - kept) * row_len; i += team)
        shared.set(first + i, R::merge(shared.get(first + i), shared.get(first + i + kept * row_len)));
    rows = kept;
    __syncthreads();
  }
}

constexpr u32 STATE_BYTES = sizeof(Slots<R>::states);
constexpr u32 RESIDENT_BLOCKS = STATE_BYTES <= 32   ? ACROSS_BLOCKS_32
                                : STATE_BYTES <= 64 ? ACROSS_BLOCKS_64
                                                    : ACROSS_BLOCKS_MORE;

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, RESIDENT_BLOCKS)
    KERNEL_NAME(const __grid_constant__ AcrossParams params, char *scratch) {
  constexpr u32 SLOTS = Slots<R>::COUNT;
  __shared__ SharedStates<R, NARROW_BLOCK> shared;
  const Job &job = params.job;
  const u32 width = params.width.value, team = params.team.value;
  u32 team_in_block = threadIdx.x;
  const u32 member = take_digit(team_in_block, params.team);
  u32 number = blockIdx.x * params.teams_per_block + team_in_block;
  const bool live = team_in_block < params.teams_per_block && number < params.teams;
  number = live ? number : 0;
  const u64 first_lane = u64(take_digit(number, params.tiles)) * (width * SLOTS);
  const u32 part = take_digit(number, params.split.parts);
  const u64 first_result = number * job.lanes.len + first_lane;
  const u32 inner = take_digit(number, job.inner.results), outer = take_digit(number, job.outer.results);
  const Result result = result_of(job, {first_lane, inner, outer, number});
  const Region region = part_of(job, params.split, result.region, part);
  const u32 lanes = lesser<u64>(job.lanes.len - first_lane, width * SLOTS);

  Slots<R> slots;
  UNROLLED for (R::State &state : slots.states) state = R::identity();
  u32 outer_thread = member;
  slots.column = take_digit(outer_thread, params.width) * SLOTS;
  slots.real = live ? lanes * params.period - slots.column : 0;
  const u32 inner_thread = take_digit(outer_thread, params.inner_threads);
  // A period is a power of two.
  const u32 rest = region.inner & (params.period - 1);
  const u64 periods = region.inner >> (__ffs(params.period) - 1);
  ROLLED for (u64 tap = outer_thread; slots.real > 0 && tap < region.outer; tap += params.outer_threads) {
    const char *run = region.origin + i64(tap) * job.outer.tap_stride + slots.column * sizeof(R::Element);
    const i64 index = region.index + i64(tap) * job.outer.tap_weight, whole = region.inner - rest;
    slots.add_periods(params, run, index, inner_thread, periods);
    if (rest && inner_thread == 0)
      slots.add_rest(params, run + whole * job.inner.tap_stride, index + whole * job.inner.tap_weight, rest);
  }

  const u32 first_state = (threadIdx.x - member) * SLOTS;
  const u32 row_len = params.period > 1 ? lanes : width * SLOTS;
  shared.set_run<SLOTS>(threadIdx.x * SLOTS, slots.states);
  fold_rows<R>(shared, first_state, team / params.width * params.period, row_len, live, member, team);
  const u32 parts = params.split.parts.value;
  u32 unsettled = 0;
  ROLLED for (u32 lane = member, round = 1; live && lane < lanes; lane += team, round *= 2) {
    const R::State state = shared.get(first_state + lane);
    if (parts > 1)
      states_of<R>(scratch, first_result + lane, parts)[part] = state;
    else if (!R::finish(job, state, moved(job, result.target, lane, 0)))
      unsettled |= round;
  }
  redo_masked<R>(job, unsettled, first_result + member, team);
}
