// Sums large results without rounding, many warps to each. It follows every large float sum, since the host must not
// wait to learn whether one is unsettled, and usually finds nothing to do. It also totals input that arrives in pieces.
// A warp takes one part of a group of results.
#include "blocks/entry.cuh"
#include "blocks/share.cuh"
#include "blocks/writer.cuh"

// One of `count` even shares of a region.
struct ShareSum {
  static constexpr u32 TERMS = LOADS_IN_FLIGHT;
  const Job &job;
  R::Memory &memory;
  Region region;
  u32 share, count;
  R::State state;

  // Returns how many elements a sieve left out.
  DEVICE u64 add_all() {
    if constexpr (R::BYTES == 0 && !SIFTS) {
      add_rounds<F32>();
      add_rounds<F64>();
    }
    return read_share<R::BYTES>(region, {job.inner.tap_stride, job.outer.tap_stride},
                                R::BYTES ? R::BYTES : job.input.bytes, share, count,
                                [&](const auto &fragment) { R::add(job.input, state, memory, fragment); });
  }

  // The fast way through one run of a common type, with two fragments in flight. It leaves the region what fills no
  // whole round.
  template <class Float> DEVICE void add_rounds() {
    using E = typename Float::Bits;
    constexpr u32 SLOTS = Chunk<E>::SLOTS;
    if (region.outer != 1 || job.input.fraction_bits != Float::FRACTION_BITS)
      return;
    if (job.inner.tap_stride == sizeof(E) && reinterpret_cast<u64>(region.origin) % CHUNK_BYTES == 0)
      add_rounds<Float>(CHUNK_BYTES, [](auto next) { return read_chunks<E, TERMS / SLOTS>(0, AllValues(), next); });
    else
      add_rounds<Float>(job.inner.tap_stride, [](auto next) { return read_elements<E, TERMS>(0, AllValues(), next); });
  }

  // `read` gives a fragment of TERMS elements, from loads that lie `unit` bytes apart in the run.
  template <class Float, class Read> DEVICE void add_rounds(i64 unit, Read read) {
    Format format = job.input;
    format.fraction_bits = Float::FRACTION_BITS;
    const u32 round = 2 * TERMS * count;
    const i64 step = pinned<u64>(count * unit);
    const char *at = region.origin + share * unit;
    const auto next = [&](int) { return advance(at, step); };
    ROLLED for (; region.inner >= round; region.inner -= round, region.origin += round * job.inner.tap_stride) {
      const auto first = read(next), second = read(next);
      R::add(format, state, memory, first);
      R::add(format, state, memory, second);
    }
  }
};

// Whether this part is the last of the result's to arrive. It then sees what all the others have added.
DEVICE bool is_last_part(ExactSum &total, u32 parts) {
  __threadfence();
  if (atomicAdd(&total.arrivals, 1u) != parts - 1)
    return false;
  __threadfence();
  return true;
}

// The group of results that a warp works on, and which part of them.
struct Task {
  u64 first;
  u32 part;

  DEVICE Task(const ExactParams &params, u64 thread) : first(thread / WARP) {
    part = take_digit(first, params.parts);
    first *= params.group;
  }
};

template <class R>
DEVICE void finish(const Job &job, const MembersOf<R> &members, const typename R::Total &total,
                   typename R::Memory &memory, Target target) {
  if constexpr (R::HAS_MEMBERS) {
    R::load(total, memory);
    if constexpr (SIFTS) {
      target.counts = target.counts.with_values(job, target.counts.elements - memory.nans);
      memory.nans = 0;
    }
    write_exactly(job, members, memory, target);
  } else {
    store_value(job.output, target.value, R::finish(job, total, memory, target.counts));
  }
}

KERNEL(const __grid_constant__ ExactParams params, char *scratch, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Job &job = params.job;
  const u32 lane = lane_in_warp(), parts = params.parts.value;
  const u32 *unsettled = reinterpret_cast<const u32 *>(scratch + params.deferred.flags_offset);
  const Task task(params, thread_in_grid());
  const u64 own = task.first + lane;
  const bool exists = lane < params.group && own < job.results;
  const u32 wanted = __ballot_sync(ALL_LANES, exists && (params.running_sums || unsettled[own]));
  if (!wanted)
    return;

  const Share share(wanted);
  R::Memory memory;
  ShareSum sum = {
      job, memory, share.result(job, own).region, task.part * share.lanes + share.member, parts * share.lanes, {}};
  u64 left_out = sum.add_all();
  if constexpr (SIFTS)
    left_out = count_over_lanes(left_out, share.lanes);
  R::gather(sum.state, memory, share.lanes);
  if (!share.leads())
    return;

  // Worked out again, since the registers cannot keep it meanwhile.
  const u64 number = Task(params, u64(pinned(blockIdx.x)) * WIDE_BLOCK + pinned(threadIdx.x)).first + share.owner;
  R::Total *totals = params.running_sums ? reinterpret_cast<R::Total *>(params.running_sums)
                                         : reinterpret_cast<R::Total *>(scratch + params.deferred.sums_offset);
  // They count as skipped NaNs do.
  if (SIFTS && left_out)
    atomicAdd(reinterpret_cast<unsigned long long *>(&R::sum_in(totals[number]).skipped), left_out);
  R::add_atomically(job, totals[number], memory);
  if (!params.running_sums && is_last_part(R::sum_in(totals[number]), parts))
    finish<R>(job, members, totals[number], memory, result_of(job, place_of(job, number)).target);
}
