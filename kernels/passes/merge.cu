// Finishes split results from their partial results.
#include "blocks/entry.cuh"
#include "blocks/partials.cuh"
#include "blocks/unsettled.cuh"

KERNEL(const __grid_constant__ MergeParams params, char *scratch, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Job &job = params.job;
  const u64 result = thread_in_grid() >> params.team_log2;
  const u32 parts = result < job.results ? params.parts : 0;
  const R::State state = merge_partials<R>(partials_of<R>(scratch, result, parts), parts, params.team_log2);
  if (parts > 0 && (threadIdx.x & ((1 << params.team_log2) - 1)) == 0) {
    Unsettled<R, bool> unsettled(members);
    unsettled.write(job, state, result_of(job, place_of(job, result)).target);
    unsettled.defer(job, params.deferred, scratch, result);
  }
}
