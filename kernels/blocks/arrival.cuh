// Lets the last of some blocks finish their work, which saves a launch.
#pragma once
#include "core/base.cuh"

// Whether all the other blocks that share the counter have arrived. What they wrote can then be read, and the counter
// is 0 again. The whole block calls it.
DEVICE bool is_last_to_arrive(u32 *counter, u32 blocks) {
  __syncthreads();
  u32 before = ~0u;
  if (threadIdx.x == 0) {
#ifdef __CUDACC__
    // This orders all that is needed, and sooner than two __threadfence() would.
    asm volatile("atom.acq_rel.gpu.inc.u32 %0,[%1],%2;" : "=r"(before) : "l"(counter), "r"(blocks - 1) : "memory");
#else
    before = atomicInc(counter, blocks - 1);
#endif
  }
  return __syncthreads_or(before == blocks - 1);
}
