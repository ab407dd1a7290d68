// Where the results of a thread of `sliding_sums` go: it has up to RUN windows in each row.
#pragma once
#include "blocks/writer.cuh"
#include "traversals/sliding_sums/prefixes.cuh"

struct alignas(CHUNK_BYTES) Window {
  // In a matrix, a row changes the window's sum by high - low. In a line, the sum is that at the end of the row before,
  // plus high; and low is the whole row's change.
  u32 low, high;
  // Bytes from the row's first value.
  int offset;
  // The inner axis's factor in a mean's divisor; 0 where there is no such window.
  u32 counted;

  Window() = default;

  // Threads take neighbouring results in turn, unless each takes a vector of them.
  DEVICE static u32 number(const Params &params, u32 i) {
    return params.stores_vectors ? RUN * threadIdx.x + i : threadIdx.x + i * blockDim.x;
  }

  // Where the thread keeps its i-th. That leaves the registers to the sums, and lets rare code loop over the windows.
  DEVICE static Window &own(const Params &params, u32 i) {
    return in_shared_memory<Window>(params.windows_offset + i * params.plane_bytes + threadIdx.x * sizeof(Window));
  }

  DEVICE Window(const Params &params, const Tile &tile, u32 i) {
    const Job &job = params.job;
    u32 map = number(params, i);
    const u32 channel = take_digit(map, params.channels), window = take_digit(map, params.windows);
    const u32 lead = is_line(params) ? window : 0;
    const Place by = {channel, window - lead, lead, map};
    offset = weigh<&Axis::values_stride>(job, by);
    const bool exists = map < params.maps && tile.first.batch + map < u64(job.batch.len) &&
                        tile.first.channel + channel < u64(job.channels.len) &&
                        tile.first.inner + by.inner < job.inner.results.value;
    const Taps taps = undilated_taps(job.inner, window_start(job.inner, tile.first.inner + (exists ? by.inner : 0)));
    counted = exists ? taps.counted : 0;
    const int before = exists ? map * RUN * u32(params.map_runs.value) : 0;
    low = offset_of(
        params, is_line(params) ? params.windows.value - 1 : before + tile.column_of(params, taps.first - 1), channel);
    high = offset_of(params, is_line(params) ? window : before + tile.column_of(params, taps.first + taps.count - 1),
                     channel);
  }
};

// All that a thread works out once for its tile. It stays in memory, and each walk takes into registers only what it
// needs at every step.
struct Work {
  const Tile tile;
  const Source source;
  const char *const values;

  DEVICE explicit Work(const Params &params)
      : tile(params), source(params, tile), values(target_of(params.job, tile.first).value) {
    ROLLED for (u32 i = 0; i < RUN; i++) Window::own(params, i) = {params, tile, i};
  }

  // The outer axis's factor in a mean's divisor.
  DEVICE u64 counted(const Params &params, u32 result) const {
    const Axis &axis = params.job.outer;
    return undilated_taps(axis, window_start(axis, tile.first.outer + result)).counted;
  }

  // The positions of counted padding in the i-th window, for one of the band's results.
  DEVICE u64 padding(const Params &params, u32 result, u32 i) const {
    const Job &job = params.job;
    u32 number = Window::number(params, i) / params.channels;
    const u64 inner = tile.first.inner + (is_line(params) ? 0 : take_digit(number, params.windows));
    const Taps across = undilated_taps(job.inner, window_start(job.inner, inner));
    const Taps down = undilated_taps(job.outer, window_start(job.outer, tile.first.outer + result));
    return across.counted * down.counted - across.count * down.count;
  }

  // Calls `use` with the address and the divisor, if the i-th window has a result in the first row of `rows`. In a
  // kernel that sifts, it gets only the divisor's padding.
  template <class Use>
  DEVICE void with_result(const Params &params, Range<u32> rows, u64 counted_in_row, u32 i, Use use) const {
    const Window &window = Window::own(params, i);
    const u32 result = rows.first + (is_line(params) ? Window::number(params, i) / params.channels : 0);
    if (window.counted == 0 || result >= rows.end)
      return;
    const u64 divisor = SIFTS                 ? (shared_sieve().counts_padding ? padding(params, result, i) : 0)
                        : !params.job.divides ? 1
                        : is_line(params)     ? counted(params, result)
                                              : counted_in_row * window.counted;
    use(const_cast<char *>(stepped(values + window.offset, rows.first, params.job.outer.values_stride)), divisor);
  }
};
