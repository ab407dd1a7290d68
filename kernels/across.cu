// For contiguous lanes, such as columns or channels. A thread takes one chunk of neighbouring results through its share
// of their taps, with a state for each slot; then its team folds those states in shared memory.
//
// Lanes too few to fill whole chunks, such as three channels, are taken `period` taps at a time.
#include "parts.cuh"
#include "shared_states.cuh"

using R = REDUCER;

// What a thread adds its own share with.
using Own = std::conditional_t<std::is_same_v<R, IntegerSum<u8>>, SmallSum<u8>, R>;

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
  DEVICE void add_periods(const AcrossParams &params, const char *run, i64 index, u32 first, u32 periods) {
    using Element = typename R::Element;
    const Job &job = params.job;
    const u32 apart = params.inner_threads.value;
    const i64 stride = params.period * job.inner.tap_stride, weight = params.period * job.inner.tap_weight;
    const i64 step = apart * stride;
    const int bytes = lesser<int>(real, COUNT) * int(sizeof(Element));
    __builtin_assume(bytes > 0);
    int left = (periods + (apart - 1 - first)) / params.inner_threads;
    const char *at = opaque(run + first * stride);
    index += first * weight;
    const auto loads_for = [&](int count) {
      return loads_between<Element>(job, params.aligned, at, at + (count - 1) * step);
    };
    const Loads loads = loads_for(left);

    ROLLED for (; left > 0; left -= LOADS_IN_FLIGHT, index += LOADS_IN_FLIGHT * apart * weight) {
      // Single bytes are slow, so only the round that needs them takes them.
      const bool has_bytes = sizeof(Element) < 4 && loads == Loads::BYTES;
      Vector loaded[LOADS_IN_FLIGHT] = {};
      // The last period is read again in place of those beyond it, which keeps their checks out of the loads.
      load_chunks(loaded, has_bytes ? loads_for(lesser<int>(left, LOADS_IN_FLIGHT)) : loads, [&](int i) {
        const Span span = {at, bytes};
        at = opaque(i + 1 < left ? at + step : at);
        return span;
      });
      if (params.lookahead && left > int(params.lookahead + LOADS_IN_FLIGHT)) {
        UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) prefetch(at + (params.lookahead - 1 + i) * step);
      }
      if (left < int(LOADS_IN_FLIGHT)) {
        UNROLLED for (int i = 1; i < int(LOADS_IN_FLIGHT); i++) loaded[i] = i < left ? loaded[i] : Vector::neutral(job);
      }
      UNROLLED for (u32 slot = 0; slot < COUNT; slot++)
          add(job, loaded, slot, index + index_offset(params, slot), apart * weight);
    }
  }

  DEVICE void add(const Job &job, const Vector (&chunks)[LOADS_IN_FLIGHT], u32 slot, i64 index, i64 index_step) {
    if constexpr (std::is_same_v<R, SmallSum<u8>>) {
      UNROLLED for (const Vector &chunk : chunks) states[slot] =
          R::add_bytes(job, states[slot], chunk.words[slot / 4], 1u << slot % 4 * 8);
    } else {
      typename R::Term terms[LOADS_IN_FLIGHT];
      UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) terms[i] = term_in<R>(job, chunks[i], slot);
      R::add(job, states[slot], terms, index, index_step);
    }
  }

  // Adds the `taps` taps at the end of a run that make no whole period.
  DEVICE void add_rest(const AcrossParams &params, const char *at, i64 index, u32 taps) {
    const Job &job = params.job;
    const int count = taps * u32(job.lanes.len) - column;
    WordOf<typename R::Element> words[COUNT];
    UNROLLED for (int slot = 0; slot < int(COUNT); slot++) words[slot] =
        slot < count ? load_element<typename R::Element>(at + slot * sizeof(typename R::Element)) : 0;
    UNROLLED for (int slot = 0; slot < int(COUNT); slot++) {
      if (slot < count)
        add_term<R>(job, states[slot], R::term(job, words[slot], 0), index + index_offset(params, slot));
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

constexpr u32 RESIDENT_BLOCKS =
    sizeof(Slots<Own>::states) <= ACROSS_LIGHT_BYTES ? ACROSS_LIGHT_BLOCKS : ACROSS_HEAVY_BLOCKS;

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

  Slots<Own> slots;
  UNROLLED for (Own::State &state : slots.states) state = Own::identity();
  u32 outer_thread = member;
  slots.column = take_digit(outer_thread, params.width) * SLOTS;
  slots.real = live ? lanes * params.period - slots.column : 0;
  const u32 inner_thread = take_digit(outer_thread, params.inner_threads);
  // A period is a power of two.
  const u32 rest = region.inner & (params.period - 1);
  const u32 periods = region.inner >> (__ffs(params.period) - 1);
  ROLLED for (u64 tap = outer_thread; slots.real > 0 && tap < region.outer; tap += params.outer_threads) {
    const char *run = region.origin + i64(tap) * job.outer.tap_stride + slots.column * sizeof(R::Element);
    const i64 index = region.index + i64(tap) * job.outer.tap_weight, whole = region.inner - rest;
    slots.add_periods(params, run, index, inner_thread, periods);
    if (rest && inner_thread == 0)
      slots.add_rest(params, run + whole * job.inner.tap_stride, index + whole * job.inner.tap_weight, rest);
  }

  const u32 first_state = (threadIdx.x - member) * SLOTS;
  const u32 row_len = params.period > 1 ? lanes : width * SLOTS;
  R::State states[SLOTS];
  UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) states[slot] = slots.states[slot];
  shared.set_run<SLOTS>(threadIdx.x * SLOTS, states);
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
