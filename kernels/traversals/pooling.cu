// For small windows, where one result's elements are too few to fill vectors. A team takes a *segment* of a *line*, or
// row, of windows. It reduces the segment's columns in registers, with vector loads, leaves their states in shared
// memory, and merges each window's columns from there.
//
// A team takes one line of any windows; or, where bytes would leave it too little to do, a stack of lines.
#include "blocks/entry.cuh"
#include "traversals/pooling/line.cuh"
#include "traversals/pooling/stack.cuh"

template <class R> DEVICE void pool(const PoolingParams &params) {
  if constexpr (HAS_BRANCH<Branch::Stacked>)
    pool_stack<R>(params);
  else
    pool_line<R, CHUNKS_PER_THREAD>(params);
}

KERNEL(const __grid_constant__ PoolingParams params, char *, NoMembers, const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  pool<R>(params);
}
