// Looks at the elements that a block is about to read, so that the reducer can choose its tier.
#pragma once
#include "blocks/merge.cuh"
#include "traversals/sliding_sums/work.cuh"

// The sample is the first rows, which are about to be read anyway.
enum class Coverage { SAMPLE, ALL };

// For some of the band's results. The whole block calls it.
template <class Survey>
DEVICE Survey survey(const Params &params, const Work &work, Range<u32> results, Coverage coverage) {
  constexpr u32 ROWS = SLIDING_SUM_SURVEY_ROWS;
  Schedule<ROWS> schedule(params, work.tile, work.source, results);
  schedule.fill_to_the_end();
  Survey found;
  Exchange<ROWS> exchange;
  ROLLED for (bool continues = true; continues; continues = coverage == Coverage::ALL && schedule.advance(params)) {
    exchange.request(params, work.source, schedule);
    exchange.template take_both<false>([&](u32, u32, auto element, auto) { found.add(element); });
  }

  found = merge_over_lanes<Survey>(found, WARP);
  __shared__ uint4 of_warps[MOST_THREADS / WARP];
  if (lane_in_warp() == 0)
    of_warps[threadIdx.x / WARP] = bit_cast<uint4>(found);
  __syncthreads();
  ROLLED for (u32 warp = 0; warp < blockDim.x / WARP; warp++) found =
      Survey::merge(found, bit_cast<Survey>(of_warps[warp]));
  __syncthreads();
  return found;
}
