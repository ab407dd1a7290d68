// Where a block of `sliding_sums` works. `SlidingSumsParams` explains the terms.
#pragma once
#include "blocks/entry.cuh"
#include "core/region.cuh"
#include "core/threads.cuh"

using E = R::Element;
using Params = SlidingSumsParams;
constexpr u32 RUN = SLIDING_SUM_RUN;

DEVICE bool is_line(const Params &params) { return params.spacing != 0; }

struct Tile {
  Place first;
  // Along the outer axis.
  u32 results;
  // The first pixels of the left runs and of the right ones, and the end of the last window's last run.
  i64 left, right, end;

  DEVICE explicit Tile(const Params &params) {
    const Job &job = params.job;
    u32 block = blockIdx.x;
    const u32 group = take_digit(block, params.channel_groups), strip = take_digit(block, params.strips);
    const u32 band = take_digit(block, params.bands), windows = is_line(params) ? 1 : params.windows.value;
    first = {group * params.channels.value, u64(strip) * windows, u64(band) * params.band, u64(block) * params.maps};
    results = lesser<u64>(job.outer.results.value - first.outer, params.band);
    const i64 start = window_start(job.inner, first.inner);
    left = is_line(params) ? start : greater<i64>(start, 0) & -i64(RUN);
    right = greater((lesser(start + job.inner.size, job.inner.len) - 1) & -i64(RUN), left + RUN * params.left_runs);
    const u64 last = lesser(first.inner + windows, job.inner.results.value) - 1;
    end = lesser((window_start(job.inner, last) + job.inner.size + RUN - 1) & -i64(RUN), job.inner.len);
  }

  // Which of a map's columns holds a pixel. The gap's pixels have none of their own.
  DEVICE int column_of(const Params &params, i64 pixel) const {
    const u32 left_columns = RUN * params.left_runs;
    return pixel - left < left_columns ? pixel - left : pixel - right + left_columns + RUN * params.gap_runs;
  }
};

// What a thread holds: one channel of a run. A warp's last lanes may have none.
struct Seat {
  u32 channel, run;
  bool exists;

  DEVICE explicit Seat(const Params &params) {
    u32 in_warp = threadIdx.x % WARP;
    channel = take_digit(in_warp, params.channels);
    exists = in_warp < u32(params.warp_runs.value);
    run = threadIdx.x / WARP * u32(params.warp_runs.value) + in_warp;
  }

  DEVICE static u32 thread_of(const Params &params, u32 run, u32 channel) {
    const u32 in_warp = take_digit(run, params.warp_runs);
    return run * WARP + in_warp * u32(params.channels.value) + channel;
  }
};
