// The walk of `pooling` for windows of bytes that lie one below the other and are not clipped, with results that are
// bytes. A warp works down a strip of lines. It reduces their columns several to a word, and finishes a few lines at a
// time while the next rows are in flight.
#pragma once
#include "blocks/writer.cuh"
#include "traversals/pooling/segment.cuh"
#include "traversals/pooling/stack_rows.cuh"

template <class R> using StackedLines = typename R::PackedColumns[STACK_LINES][WARP];

// Writes the first `results` results of the first `count` lines.
template <class R>
DEVICE void write_lines(const PoolingParams &params, const StackedLines<R> &lines, int count, u32 results,
                        const char *values) {
  using Packed = typename R::PackedColumns;
  constexpr u32 CELLS = WARP * Chunk<u8>::SLOTS;
  const Job &job = params.job;
  const RunWriter<R> writer = {job, full_denominator(job)};
  ROLLED for (u32 result = lane_in_warp(); result < results; result += WARP) {
    const auto *const cells = reinterpret_cast<const typename Packed::Cell *>(lines) + first_column(params, result);
    typename R::State states[STACK_LINES];
    merge_windows<R>(params, states, [&](u32 line, u32 offset) { return (cells + offset)[line * CELLS]; });
    UNROLLED for (auto &state : states) state = Packed::state_of(state);
    const char *const first = opaque(values + result);
    writer.template write<Caching::STREAM>(states, LeadingValues<>{count},
                                           [&](u32 line) { return stepped(first, line, job.outer.values_stride); });
  }
}

template <class R> DEVICE void pool_stack(const PoolingParams &params) {
  static_assert(STACK_LINES % LOADS_IN_FLIGHT == 0, "the last line ends with a round of loads");
  __shared__ StackedLines<R> lines_of_warp[NARROW_BLOCK / WARP];
  const u32 warp = warp_in_block(), number = blockIdx.x * u32(NARROW_BLOCK / WARP) + warp;
  auto &lines = lines_of_warp[warp];
  const Job &job = params.job;
  if (number >= params.teams)
    return;
  const Segment segment(params, number, params.lines);
  const Place &place = segment.place;
  const u32 height = job.outer.size;
  int lines_left = lesser<u64>(job.outer.results.value - place.outer, params.lines);
  const Taps left = {i64(place.inner * job.inner.step), 0, 0}, top = {i64(place.outer * height), 0, 0};
  StackRows rows(job, region_of(job, place, left, top).origin, (segment.windows - 1) * params.step + params.size,
                 lines_left * height);
  const char *values = target_of(job, place).value;

  typename R::PackedColumns columns = {};
  u32 line = 0, rows_in_line = 0;
  ROLLED while (true) {
    rows.request();
    if (int(line) >= lesser<int>(lines_left, STACK_LINES)) {
      __syncwarp();
      write_lines<R>(params, lines, lines_left, segment.windows * u32(job.channels.len), values);
      if ((lines_left -= STACK_LINES) <= 0)
        return;
      values = stepped(values, STACK_LINES, job.outer.values_stride);
      line = 0;
      __syncwarp();
    }
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) {
      columns.add(job, rows.row(i));
      if (++rows_in_line == height) {
        lines[line++][lane_in_warp()] = columns;
        columns = {};
        rows_in_line = 0;
      }
    }
  }
}
