// Where a thread of `sliding` works, and what it holds.
#pragma once
#include "blocks/entry.cuh"
#include "core/region.cuh"
#include "core/threads.cuh"

using State = R::State;
using E = R::Element;

// The rows of a step, and the pixels of a run.
constexpr u32 STEP = ROWS_PER_STEP;
constexpr u32 ALL_ROWS = (1 << STEP) - 1;

// A state for each row of a step, or for each pixel of a run.
using StepStates = State[STEP];

// A column's shared memory. With an odd number of states, the banks serve both columns and runs without conflicts.
struct Record {
  StepStates rows;
  State head, totals[SLIDING_SPARE_STATES - 1];
};

// The rows of a step where windows start.
struct Starts {
  // A bit for each.
  u32 rows;
  // The first one's row of results, within the band.
  u32 result;
};

// A bit for each of a step's rows that lies before `row`.
template <class Number> DEVICE u32 rows_before(Number row) {
  return (1 << lesser<Number>(greater<Number>(row, 0), STEP)) - 1;
}

// One channel of one pixel of a strip, through the rows of a band. Threads take the channels fastest, as memory has
// them.
struct Column {
  // The first result that starts here, if `has_window`.
  Place place;
  i64 position;
  // The band's first row, and how many lie from there to the last where a window starts.
  i64 top;
  u32 rows;
  u32 strip, record;
  bool is_real, has_window;

  DEVICE Column(const Job &job, const Strips &strips, u32 block = blockIdx.x, u32 pixel = threadIdx.x) {
    const u32 group = take_digit(block, strips.channel_groups), channel = take_digit(pixel, strips.channels);
    strip = take_digit(block, strips.count);
    const u32 band = take_digit(block, strips.bands);
    u32 window = pixel;
    const bool is_start = take_digit(window, strips.step) == 0 && window < strips.windows;
    place = {group * strips.channels.value + channel, u64(strip) * strips.windows + window, u64(band) * strips.band,
             block};

    position = job.inner.start + strip * strips.pitch + pixel + (pixel < strips.split ? 0 : strips.gap);
    top = window_start(job.outer, place.outer);
    rows = (lesser<u64>(job.outer.results.value - place.outer, strips.band) - 1) * strips.row_step + 1;
    record = pixel < u32(strips.pixels.value) ? channel * strips.channel_records + pixel * strips.pixel_records
                                              : threadIdx.x;
    const bool is_used = pixel < u32(strips.pixels.value) && place.channel < u64(job.channels.len);
    is_real = is_used && u64(position) < u64(job.inner.len);
    has_window = is_used && is_start && place.inner < job.inner.results.value;
  }
};
