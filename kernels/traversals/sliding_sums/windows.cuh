// The windows whose results a thread of `sliding_sums` writes: up to RUN in each row.
#pragma once
#include "blocks/writer.cuh"
#include "traversals/sliding_sums/prefixes.cuh"

struct Window {
  // In a matrix, a row changes the window's sum by high - low. In a line, the sum is that at the end of the row before,
  // plus high; and low is the whole row's change.
  u32 low, high;
  // Bytes from the row's first value.
  int offset;
  // The inner axis's factor in a mean's divisor; 0 where there is no such window.
  u32 counted;
  // Results from the row's first, along the outer axis.
  u32 lead;

  Window() = default;

  // Threads take neighbouring results in turn, unless each takes a vector of them.
  DEVICE Window(const Params &params, const Tile &tile, u32 i) {
    const Job &job = params.job;
    u32 map = params.stores_vectors ? RUN * threadIdx.x + i : threadIdx.x + i * blockDim.x;
    const u32 channel = take_digit(map, params.channels), window = take_digit(map, params.windows);
    lead = is_line(params) ? window : 0;
    const Place by = {channel, window - lead, lead, map};
    offset = weigh<&Axis::values_stride>(job, by);
    const bool exists = map < params.maps && tile.first.batch + map < u64(job.batch.len) &&
                        tile.first.channel + channel < u64(job.channels.len) &&
                        tile.first.inner + by.inner < job.inner.results.value;
    const Taps taps = undilated_taps(job.inner, window_start(job.inner, tile.first.inner + (exists ? by.inner : 0)));
    counted = exists ? taps.counted : 0;
    const int before = exists ? map * RUN * u32(params.map_runs.value) : 0;
    low = cell_of(params, is_line(params) ? params.windows.value - 1 : before + tile.column_of(params, taps.first - 1),
                  channel);
    high = cell_of(params, is_line(params) ? window : before + tile.column_of(params, taps.first + taps.count - 1),
                   channel);
  }
};

// The band's rows of results.
struct Rows {
  const Params &params;
  u64 first;
  u32 results;
  const char *values;

  DEVICE Rows(const Params &params, const Tile &tile)
      : params(params), first(tile.first.outer), results(tile.results),
        values(opaque(target_of(params.job, tile.first).value)) {}

  DEVICE char *address(u32 row, const Window &window) const {
    return const_cast<char *>(values + row * params.job.outer.values_stride + window.offset);
  }

  // The outer axis's factor in a mean's divisor.
  DEVICE u64 counted(u32 result) const {
    const Axis &axis = params.job.outer;
    return undilated_taps(axis, window_start(axis, first + result)).counted;
  }

  // Writes the bits that `finish(divisor)` gives, if the result exists.
  template <class Finish> DEVICE void write(u32 row, u64 counted_in_row, const Window &window, Finish finish) const {
    if (window.counted == 0 || row + window.lead >= results)
      return;
    const u64 divisor = !params.job.divides ? 1
                        : is_line(params)   ? counted(row + window.lead)
                                            : counted_in_row * window.counted;
    store_value(params.job, address(row, window), finish(divisor));
  }
};

// All that a thread works out once for its tile. `windows` stays in memory, so that rare code can loop over them.
struct Work {
  const Tile tile;
  const Source source;
  const Rows rows;
  Window (&windows)[RUN];

  DEVICE Work(const Params &params, Window (&windows)[RUN])
      : tile(params), source(params, tile), rows(params, tile), windows(windows) {
    ROLLED for (u32 i = 0; i < RUN; i++) windows[i] = {params, tile, i};
  }
};

// Keeps each window's running sum, and writes the results.
template <class Tier> class Windows {
  using Sum = typename Tier::Sum;
  using Prefixes = ::Prefixes<Tier>;
  using Group = typename Prefixes::Group;
  static constexpr u32 GROUP = Tier::GROUP;

public:
  DEVICE Windows(const Params &params, const Work &work, const Tier &tier)
      : params(params), tier(tier), rows(work.rows), work(work) {
    UNROLLED for (u32 i = 0; i < RUN; i++) windows[i] = work.windows[i];
    full = {u32(lesser<u64>(params.full_first - lesser(params.full_first, rows.first), rows.results)),
            u32(lesser<u64>(params.full_end - lesser(params.full_end, rows.first), rows.results))};
  }

  // For the step whose first result in the band is `first`; or for the one that fills the windows.
  DEVICE void take_step(u32 first, bool fills) {
    ROLLED for (u32 group = 0; group < Tier::ROWS / GROUP; group++, first += GROUP * params.row_results) {
      const bool is_full = !fills && first >= full.first && first + GROUP * params.row_results <= full.end;
      if (!is_full || !(write_directly<typename Tier::ToElement>(group, first) ||
                        write_directly<typename Tier::ToFloat>(group, first)))
        write_each(group, first, fills);
    }
  }

private:
  const Params &params;
  const Tier &tier;
  const Rows &rows;
  const Work &work;
  // The band's results that have the outer axis's whole size in their divisor.
  Range<u32> full;
  Window windows[RUN];
  Sum sums[RUN] = {};

  // Moves a window on by one row, and returns its sum there.
  DEVICE static Sum slid(bool is_line, Sum &sum, Sum low, Sum high) {
    const Sum ahead = sum + high;
    sum = is_line ? sum + low : ahead - low;
    return is_line ? ahead : sum;
  }

  template <bool IS_LINE> DEVICE void slide(u32 group, Sum (&of_rows)[GROUP][RUN]) {
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const Group low = Prefixes::at(group, windows[i].low), high = Prefixes::at(group, windows[i].high);
      UNROLLED for (u32 row = 0; row < GROUP; row++) of_rows[row][i] =
          slid(IS_LINE, sums[i], low.rows[row], high.rows[row]);
    }
  }

  template <class Rounding> DEVICE bool write_directly(u32 group, u32 first) {
    if constexpr (EXISTS<Rounding>) {
      const Job &job = params.job;
      if (!Rounding::applies(job))
        return false;
      Sum of_rows[GROUP][RUN];
      is_line(params) ? slide<true>(group, of_rows) : slide<false>(group, of_rows);
      typename Rounding::Value values[GROUP][RUN];
      UNROLLED for (u32 i = 0; i < RUN; i++) {
        const FloatDivisor divisor = job.divides ? greater(windows[i].counted, 1u) * u32(job.outer.size) : 1;
        UNROLLED for (u32 row = 0; row < GROUP; row++) values[row][i] =
            Rounding::round(job, tier, of_rows[row][i], divisor);
      }
      const char *row_values = opaque(rows.values + first * job.outer.values_stride);
      if (params.stores_vectors && windows[RUN - 1].counted) {
        row_values += windows[0].offset;
        UNROLLED for (const auto &row : values) store_run(advance(row_values, params.row_values_bytes), row);
      } else {
        UNROLLED for (const auto &row : values) {
          const char *const at = advance(row_values, params.row_values_bytes);
          UNROLLED for (u32 i = 0; i < RUN; i++)
              store_if<Caching::STREAM>(windows[i].counted, opaque(stepped(at, opaque(1u), windows[i].offset)), row[i]);
        }
      }
      return true;
    } else {
      return false;
    }
  }

  DEVICE void write_each(u32 group, u32 first, bool fills) {
    ROLLED for (u32 row = 0; row < GROUP; row++, first += params.row_results) {
      const u64 counted = rows.counted(first);
      ROLLED for (u32 i = 0; i < RUN; i++) {
        const Window &window = work.windows[i];
        Sum sum = sums[0];
        const Sum own = slid(is_line(params), sum, Prefixes::at(group, window.low).rows[row],
                             Prefixes::at(group, window.high).rows[row]);
        // Registers cannot be picked at run time.
        UNROLLED for (u32 j = 0; j < RUN; j++) sums[j] = j + 1 < RUN ? sums[j + 1] : sum;
        if (!fills)
          rows.write(first, counted, window, [&](u64 divisor) { return tier.finish(params.job, own, divisor); });
      }
    }
  }
};
