// For contiguous lanes, such as columns or channels. A thread takes one chunk of neighbouring results through its share
// of their taps, with a state for each slot; then its team folds those states in shared memory.
//
// Lanes too few to fill whole chunks, such as three channels, are taken `period` taps at a time.
#include "across_slots.cuh"
#include "parts.cuh"
#include "shared_states.cuh"

using R = REDUCER;
constexpr u32 SLOTS = Slots<R>::COUNT;

// What a thread's team works on: `lanes` neighbouring results, or one part of them.
struct Team {
  u32 member, part, lanes;
  Place place;
  u64 first_result;

  DEVICE Team(const AcrossParams &params, u32 block, u32 thread) {
    const Job &job = params.job;
    const u32 tile_lanes = u32(params.width.value) * SLOTS;
    member = take_digit(thread, params.team);
    u32 number = block * params.teams_per_block + thread;
    const bool live = thread < params.teams_per_block && number < params.teams;
    number = live ? number : 0;
    place.lane = u64(take_digit(number, params.tiles)) * tile_lanes;
    part = take_digit(number, params.split.parts);
    first_result = number * job.lanes.len + place.lane;
    place.inner = take_digit(number, job.inner.results);
    place.outer = take_digit(number, job.outer.results);
    place.batch = number;
    lanes = live ? lesser<u64>(job.lanes.len - place.lane, tile_lanes) : 0;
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

constexpr u32 RESIDENT_BLOCKS = Slots<R>::BYTES > ACROSS_LIGHT_BYTES ? ACROSS_HEAVY_BLOCKS
                                : sizeof(R::Element) == 1            ? ACROSS_BYTE_BLOCKS
                                                                     : ACROSS_LIGHT_BLOCKS;

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, RESIDENT_BLOCKS)
    KERNEL_NAME(const __grid_constant__ AcrossParams params, char *scratch) {
  __shared__ SharedStates<R, NARROW_BLOCK> shared;
  const Job &job = params.job;
  {
    const Team team(params, blockIdx.x, threadIdx.x);
    const Region region = part_of(job, params.split, result_of(job, team.place).region, team.part);
    const Slots<R> slots(params, region, team.member, team.lanes);
    R::State states[SLOTS];
    UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) states[slot] = slots.state(slot);
    shared.set_run<SLOTS>(threadIdx.x * SLOTS, states);
  }

  // Worked out again, since what the registers cannot keep meanwhile would go all the way to memory.
  const Team team(params, afresh(blockIdx.x), afresh(threadIdx.x));
  const u32 threads = params.team.value, first_state = (threadIdx.x - team.member) * SLOTS;
  const u32 row_len = params.period > 1 ? team.lanes : params.width.value * SLOTS;
  fold_rows<R>(shared, first_state, threads / params.width * params.period, row_len, team.lanes > 0, team.member,
               threads);
  if (const u32 parts = params.split.parts.value; parts > 1) {
    ROLLED for (u32 lane = team.member; lane < team.lanes; lane += threads)
        states_of<R>(scratch, team.first_result + lane, parts)[team.part] = shared.get(first_state + lane);
    return;
  }
  const Target target = result_of(job, team.place).target;
  u32 unsettled = 0;
  ROLLED for (u32 lane = team.member, round = 1; lane < team.lanes; lane += threads, round *= 2) {
    if (!finish_quickly<R>(job, shared.get(first_state + lane), moved(job, target, lane, 0)))
      unsettled |= round;
  }
  redo_masked<R>(job, unsettled, team.first_result + team.member, threads);
}
