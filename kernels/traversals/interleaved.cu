// For results whose elements are interleaved in memory, such as those of columns or channels. A thread takes one chunk
// of neighbouring results through its share of their taps, with a state for each slot; then its team merges those
// states in shared memory.
//
// Channels too few to fill whole chunks, such as three, are taken a *period* of several taps at a time.
#include "blocks/entry.cuh"
#include "blocks/partials.cuh"
#include "blocks/shared_states.cuh"
#include "blocks/unsettled.cuh"
#include "traversals/interleaved/columns.cuh"
#include THREAD_REDUCER_HEADER

// A thread adds its own share with THREAD_REDUCER. That is R, or a lighter reducer whose states convert to R's.
#ifdef SIFTED
using Own = Sifted<THREAD_REDUCER, u32>;
#else
using Own = THREAD_REDUCER;
#endif
static_assert(sizeof(Own::State) == THREAD_STATE_BYTES && Own::CAPACITY_LOG2 >= THREAD_CAPACITY_LOG2);
constexpr u32 SLOTS = Chunk<R::Element>::SLOTS;

// What a thread's team works on: `channels` neighbouring results, or one part of them.
struct Team {
  u32 member, part, channels;
  Place place;
  u64 first_result;

  DEVICE Team(const InterleavedParams &params, u32 block, u32 thread) {
    const Job &job = params.job;
    const u32 team_channels = u32(params.width.value) * SLOTS;
    member = take_digit(thread, params.team);
    u32 number = block * params.teams_per_block + thread;
    const bool live = thread < params.teams_per_block && number < params.teams;
    number = live ? number : 0;
    place.channel = u64(take_digit(number, params.segments)) * team_channels;
    part = take_digit(number, params.split.parts);
    first_result = number * job.channels.len + place.channel;
    place.inner = take_digit(number, job.inner.results);
    place.outer = take_digit(number, job.outer.results);
    place.batch = number;
    channels = live ? lesser<u64>(job.channels.len - place.channel, team_channels) : 0;
  }
};

// Merges a team's `rows` rows of `row_len` states, from `first` on, into the first row. The whole block calls it.
template <class Shared>
DEVICE void merge_rows(Shared &shared, u32 first, u32 rows, u32 row_len, bool live, u32 member, u32 team) {
  __syncthreads();
  ROLLED while (rows > 1) {
    const u32 kept = (rows + 1) / 2;
    ROLLED for (u32 i = member; live && i < (rows - kept) * row_len; i += team)
        shared.merge(first + i, first + i + kept * row_len);
    rows = kept;
    __syncthreads();
  }
}

KERNEL(const __grid_constant__ InterleavedParams params, char *scratch, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  __shared__ SharedStates<R, NARROW_BLOCK> shared;
  const Job &job = params.job;
  {
    const Team team(params, blockIdx.x, threadIdx.x);
    const Region region = part_of(job, params.split, result_of(job, team.place).region, team.part);
    const Columns<Own> columns(params, region, team.member, team.channels);
    R::State states[SLOTS];
    UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) states[slot] = columns.states[slot];
    shared.set_run<SLOTS>(threadIdx.x * SLOTS, states);
  }

  // Worked out again, since what the registers cannot keep meanwhile would go all the way to memory.
  const Team team(params, pinned(blockIdx.x), pinned(threadIdx.x));
  const u32 threads = params.team.value, first_state = (threadIdx.x - team.member) * SLOTS;
  const u32 row_len = params.period > 1 ? team.channels : params.width.value * SLOTS;
  merge_rows(shared, first_state, threads / params.width * params.period, row_len, team.channels > 0, team.member,
             threads);
  if (const u32 parts = params.split.parts.value; parts > 1) {
    ROLLED for (u32 channel = team.member; channel < team.channels; channel += threads)
        partials_of<R>(scratch, team.first_result + channel, parts)[team.part] = shared.get(first_state + channel);
    return;
  }
  const Target target = result_of(job, team.place).target;
  Unsettled<R> unsettled(members);
  ROLLED for (u32 channel = team.member, turn = 0; channel < team.channels; channel += threads, turn++)
      unsettled.write<Expect::DIRECT_RESULT>(job, shared.get(first_state + channel),
                                             moved(job, target, {channel, 0, 0, 0}), turn);
  unsettled.redo(
      job, [&] { return team.first_result + team.member; }, threads);
}
