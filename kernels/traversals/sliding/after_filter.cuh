// A launch of `sliding` that follows one of `filter_sums` has work only where that gave up.
#pragma once
#include "traversals/sliding/strip.cuh"

// Whether a block of `filter_sums` that shares results with this one gave up. The whole block calls it.
DEVICE bool is_given_up(const Job &job, const Strips &strips, const FilterGrid &grid, const char *scratch) {
  const Place first = Column(job, strips, blockIdx.x, 0).place;
  const u32 last_column = lesser<u64>(first.inner + strips.windows, job.inner.results.value) - 1;
  const u32 last_row = lesser<u64>(first.outer + strips.band, job.outer.results.value) - 1;
  const u32 *const flags = reinterpret_cast<const u32 *>(scratch + grid.flags_offset);
  bool found = false;
  ROLLED for (u32 band = u32(first.outer) / grid.rows + threadIdx.x / WARP; band <= last_row / grid.rows;
              band += blockDim.x / WARP) {
    const u32 row = (u32(first.batch) * u32(grid.bands.value) + band) * u32(grid.strips.value);
    ROLLED for (u32 strip = u32(first.inner) / grid.windows + threadIdx.x % WARP; strip <= last_column / grid.windows;
                strip += WARP) found |= flags[row + strip] != 0;
  }
  return __syncthreads_or(found);
}
