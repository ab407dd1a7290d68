// The running sums of a thread's windows, whichever way their results are written.
#pragma once
#include "traversals/sliding_sums/work.cuh"

// What a walk's results need at each step. It is the same for the whole block, and lies in shared memory: the registers
// are full, and a spilled one comes back only after the next step's loads.
struct alignas(CHUNK_BYTES) Output {
  // The positions along the outer axis that count, from the start of the band's first window.
  Range<int> counted;
  const char *values;
  // The walk's results in the band.
  u32 first, end;
  u32 rounds_directly;
};

DEVICE Output &shared_output() {
  __shared__ Output output;
  return output;
}

// A band's windows start within half of this, so those that are no higher lie within it.
constexpr i64 BAND_LIMIT = 1 << 30;

template <class Tier> class RunningWindows {
protected:
  using Sum = typename Tier::Sum;
  const Params &params;
  const Job &job;
  const Work &work;
  const Prefixes<Tier> &prefixes;
  const Tier &tier;
  Output &output = shared_output();
  Sum sums[RUN] = {};

  DEVICE RunningWindows(const Params &params, const Work &work, const Prefixes<Tier> &prefixes, const Tier &tier,
                        Range<u32> results, bool rounds_directly)
      : params(params), job(params.job), work(work), prefixes(prefixes), tier(tier) {
    const auto in_band = [&](i64 position) {
      return int(greater(lesser(position - window_start(job.outer, work.tile.first.outer), BAND_LIMIT), -BAND_LIMIT));
    };
    if (threadIdx.x == 0)
      output = {{in_band(job.outer.counted_start), in_band(job.outer.counted_end)},
                work.values,
                results.first,
                results.end,
                rounds_directly};
  }

  // The outer axis's factor in a divisor, for windows that are at most BAND_LIMIT / 2 high.
  DEVICE u32 factor_of(u32 result) const {
    const int start = result * u32(job.outer.step);
    return greater(
        Range<int>{start, start + int(params.divisor_factor)}.within(output.counted.first, output.counted.end).size(),
        1);
  }

  // Whether all the results of a step exist, and have the full factor. Windows are at most BAND_LIMIT / 2 high.
  DEVICE bool is_whole_step(u32 first) const {
    const u32 last = first + Tier::ROWS * params.row_results - 1;
    return last < output.end && lesser(factor_of(first), factor_of(last)) == params.divisor_factor;
  }

  // Moves a window on by one row, and returns its sum there.
  DEVICE static Sum slid(bool is_line, Sum &sum, Sum low, Sum high) {
    const Sum ahead = sum + high;
    sum = is_line ? sum + low : ahead - low;
    return is_line ? ahead : sum;
  }

  template <bool IS_LINE> DEVICE void slide(const Window (&windows)[RUN], u32 group, Sum (&of_rows)[Tier::GROUP][RUN]) {
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const auto low = prefixes.group_at(group, windows[i].low), high = prefixes.group_at(group, windows[i].high);
      UNROLLED for (u32 row = 0; row < Tier::GROUP; row++) of_rows[row][i] =
          slid(IS_LINE, sums[i], low.rows[row], high.rows[row]);
    }
  }
};
