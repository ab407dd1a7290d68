// A team reduces one result, or one part of it, reading along its inner axis: in vectors where that is contiguous, and
// an element at a time otherwise. It takes any problem.
#include "blocks/arrival.cuh"
#include "blocks/entry.cuh"
#include "blocks/partials.cuh"
#include "blocks/unsettled.cuh"

using E = R::Element;

// The threads that read a run together, and this thread's place among them.
struct Group {
  u32 member, size;
};

// Adds `len` contiguous elements: aligned chunks, and the loose elements at both ends.
DEVICE void add_run(const Job &job, R::State &state, const char *run, u64 len, i64 index, u32 alignment, Group group) {
  constexpr u32 SIZE = sizeof(E), SLOTS = Chunk<E>::SLOTS;
  const i64 weight = job.inner.tap_weight;
  const u32 head = lesser<u64>((-reinterpret_cast<u64>(run) & (alignment - 1)) / SIZE, len);
  const u64 chunks = (len - head) / SLOTS;
  const u32 loose = len - chunks * SLOTS;
  const auto loose_position = [&](u32 i) { return i < head ? i : i + chunks * SLOTS; };
  const auto read_loose = [&](u32 i) {
    if constexpr (SIFTS)
      return read_values<E, 1>(job, MaskedValues{i < loose}, [&](u32) { return run + loose_position(i) * SIZE; });
    else
      return i < loose ? read_element<E>(run + loose_position(i) * SIZE) : element_in<E>(0);
  };
  // In flight during the chunks, so that a short run waits for memory only once.
  auto loose_element = read_loose(group.member);

  const char *at = opaque(run + head * SIZE + group.member * CHUNK_BYTES);
  const u32 stride = group.size * CHUNK_BYTES;
  i64 left = chunks - group.member;
  const auto read_round = [&] {
    const LeadingValues<SLOTS> values = {int(lesser<i64>(left, LOADS_IN_FLIGHT * WIDE_BLOCK)), int(group.size)};
    return read_chunks_of_values<E, LOADS_IN_FLIGHT>(job, values, [&](int i) { return stepped(at, i, stride); });
  };
  // With the loads at the loop's end, ptxas cannot save registers by waiting for some before it starts the others.
  R::Sequence sequence(job);
  ROLLED for (auto round = read_round(); left > 0; round = read_round()) {
    // With more blocks, other warps hide the wait. Requests that lie apart cost more than they save.
    if (R::IS_COSTLY && RESIDENT_BLOCKS <= 2 && group.size >= WARP &&
        left > i64(2 * LOADS_IN_FLIGHT - 1) * group.size) {
      UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) prefetch(stepped(at, LOADS_IN_FLIGHT + i, stride));
    }
    sequence.add(job, state, round);
    at = stepped(at, LOADS_IN_FLIGHT, stride);
    left -= LOADS_IN_FLIGHT * group.size;
  }
  const auto index_of = [&](u64 chunk) {
    return index + i64(head + (group.member + chunk * group.size) * SLOTS) * weight;
  };
  sequence.end(job, state, index_of, weight);

  ROLLED for (u32 i = group.member; i < loose; loose_element = read_loose(i += group.size))
      R::add(job, state, loose_element, {index + i64(loose_position(i)) * weight, 0});
}

// Adds `len` elements that lie any stride apart.
DEVICE void add_strided(const Job &job, R::State &state, const char *run, u64 len, i64 index, Group group) {
  const i64 weight = job.inner.tap_weight, apart = group.size * job.inner.tap_stride;
  u64 first = group.member;
  if constexpr (sizeof(E) < sizeof(u32) && !SIFTS) {
    // Narrow elements need more loads in flight for the same bytes.
    constexpr u32 LOADS = LOADS_IN_FLIGHT * SLOTS_PER_WORD<E>;
    const char *at = run + i64(first) * job.inner.tap_stride;
    ROLLED for (; first + (LOADS - 1) * group.size < len; first += LOADS * group.size)
        R::add(job, state, read_values<E, LOADS>(job, AllValues(), [&](u32) { return advance(at, apart); }),
               {index + i64(first) * weight, group.size * weight});
  }
  ROLLED for (; first < len; first += LOADS_IN_FLIGHT * group.size) {
    const LeadingValues<> values = {int(lesser<u64>(len - first, LOADS_IN_FLIGHT * WIDE_BLOCK)), int(group.size)};
    const char *at = run + i64(first) * job.inner.tap_stride;
    R::add(job, state, read_values<E, LOADS_IN_FLIGHT>(job, values, [&](u32) { return advance(at, apart); }),
           {index + i64(first) * weight, group.size * weight});
  }
}

// The result that a thread works on, and which part of it.
struct Task {
  u64 number;
  u32 part;
  bool live;

  DEVICE Task(const ContiguousParams &params, u64 thread) : number(thread >> params.team_log2) {
    part = take_digit(number, params.split.parts);
    live = number < params.job.results;
  }

  DEVICE Result result(const Job &job) const { return result_of(job, place_of(job, live ? number : 0)); }
};

DEVICE R::State add_share(const ContiguousParams &params, const Task &task, u32 member) {
  const Job &job = params.job;
  const Region region = part_of(job, params.split, task.result(job).region, task.part);
  const Group group = {member & ((1 << params.group_log2) - 1), 1u << params.group_log2};
  const u32 first_run = member >> params.group_log2, runs_at_once = 1 << (params.team_log2 - params.group_log2);
  const char *run = opaque(region.origin + first_run * job.outer.tap_stride);
  i64 index = region.index + first_run * job.outer.tap_weight;
  R::State state = R::identity();
  ROLLED for (i64 left = task.live ? region.outer - first_run : 0; left > 0; left -= runs_at_once) {
    if (params.alignment)
      add_run(job, state, run, region.inner, index, params.alignment, group);
    else
      add_strided(job, state, run, region.inner, index, group);
    run = opaque(run + runs_at_once * job.outer.tap_stride);
    index += runs_at_once * job.outer.tap_weight;
  }
  return state;
}

KERNEL(const __grid_constant__ ContiguousParams params, char *scratch, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Job &job = params.job;
  const u32 member = threadIdx.x & ((1 << params.team_log2) - 1);
  R::State state = merge_over_team<R>(add_share(params, Task(params, thread_in_grid()), member), params.team_log2);

  // Worked out again, since what the registers cannot keep meanwhile would go all the way to memory.
  const Task task(params, u64(pinned(blockIdx.x)) * WIDE_BLOCK + pinned(threadIdx.x));
  const bool leads = task.live && member == 0;
  if (const u32 parts = params.split.parts.value; parts > 1) {
    R::State *partials = partials_of<R>(scratch, task.number, parts);
    if (leads)
      partials[task.part] = state;
    if (!params.merges || !is_last_to_arrive(reinterpret_cast<u32 *>(scratch) + task.number, parts))
      return;
    state = merge_partials<R>(partials, parts, params.team_log2);
  }
  if (member >= WARP)
    return;
  Unsettled<R, bool> unsettled(members);
  if (leads)
    unsettled.write(job, state, task.result(job).target);
  if (!params.deferred.flags_offset)
    unsettled.redo(job, [&] { return task.number; });
  else if (leads)
    unsettled.defer(job, params.deferred, scratch, task.number);
}
