// What both walks of `pooling` share: where a team works, and how it merges a window's columns.
#pragma once
#include "core/region.cuh"

// Teams are numbered by segment, strip of lines and matrix, the fastest first.
struct Segment {
  // Of its first result.
  Place place;
  u32 number, windows;

  DEVICE Segment(const PoolingParams &params, u32 team, u32 lines) : number(take_digit(team, params.segments)) {
    const u64 strip = take_digit(team, params.strips);
    place = {0, u64(number) * params.windows, strip * lines, team};
    windows = lesser<u64>(params.job.inner.results.value - place.inner, params.windows);
  }
};

// Where a result's first column stands among its segment's. Results count the channels fastest.
DEVICE u32 first_column(const PoolingParams &params, u32 result) {
  return result + whole_pixels(result, params.channels_reciprocal) * (params.state_step - u32(params.job.channels.len));
}

// Merges N windows at once, which share the loop. `column(i, offset)` is that far behind the i-th one's first.
template <class R, u32 N, class Column>
DEVICE void merge_windows(const PoolingParams &params, typename R::State (&states)[N], Column column) {
  const u32 channels = params.job.channels.len;
  UNROLLED for (u32 i = 0; i < N; i++) states[i] = column(i, 0);
  ROLLED for (u32 offset = channels; offset < params.state_size; offset += channels) {
    UNROLLED for (u32 i = 0; i < N; i++) states[i] = R::merge(states[i], column(i, offset));
  }
}
