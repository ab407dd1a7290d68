// The windows whose results a thread of `sliding_sums` writes: up to RUN in each row.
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

  // Writes the bits that `finish(divisor)` gives, if the i-th window has a result in the first row of `rows`.
  template <class Finish>
  DEVICE void write(const Params &params, Range<u32> rows, u64 counted_in_row, u32 i, Finish finish) const {
    const Window &window = Window::own(params, i);
    const u32 result = rows.first + (is_line(params) ? Window::number(params, i) / params.channels : 0);
    if (window.counted == 0 || result >= rows.end)
      return;
    const u64 divisor = !params.job.divides ? 1
                        : is_line(params)   ? counted(params, result)
                                            : counted_in_row * window.counted;
    store_value(params.job,
                const_cast<char *>(stepped(values + window.offset, rows.first, params.job.outer.values_stride)),
                finish(divisor));
  }
};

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

// Keeps each window's running sum, and writes some of the band's results.
template <class Tier> class Windows {
  using Sum = typename Tier::Sum;
  using Prefixes = ::Prefixes<Tier>;
  using Group = typename Prefixes::Group;
  static constexpr u32 GROUP = Tier::GROUP;

public:
  // The whole block calls it, with a barrier between it and any step.
  DEVICE Windows(const Params &params, const Work &work, const Prefixes &prefixes, const Tier &tier, Range<u32> results)
      : params(params), job(params.job), work(work), prefixes(prefixes), tier(tier) {
    // A band's windows start within half of this, so those that are no higher lie within it.
    constexpr i64 LIMIT = 1 << 30;
    const auto in_band = [&](i64 position) {
      return int(greater(lesser(position - window_start(job.outer, work.tile.first.outer), LIMIT), -LIMIT));
    };
    const bool rounds_directly =
        job.outer.size <= LIMIT / 2 && (applies<typename Tier::ToElement>() || applies<typename Tier::ToFloat>());
    if (threadIdx.x == 0)
      output = {{in_band(job.outer.counted_start), in_band(job.outer.counted_end)},
                work.values,
                results.first,
                results.end,
                rounds_directly};
  }

  // For the step whose first result in the band is `first`. One before the walk's first fills the windows.
  DEVICE void take_step(int first) {
    const bool fills = first < int(output.first);
    // In a line, the results of a row share their divisor only if none is clipped.
    const u32 last = first + Tier::ROWS * params.row_results - 1;
    const bool is_direct =
        !fills && output.rounds_directly &&
        (!is_line(params) || (last < output.end && lesser(factor_of(first), factor_of(last)) == params.divisor_factor));
    if (!is_direct)
      write_each(first, fills);
    else if (!EXISTS<typename Tier::ToFloat> || !job.converts)
      write_directly<typename Tier::ToElement>(first);
    else
      write_directly<typename Tier::ToFloat>(first);
  }

private:
  const Params &params;
  const Job &job;
  const Work &work;
  const Prefixes &prefixes;
  const Tier &tier;
  Output &output = shared_output();
  Sum sums[RUN] = {};

  // The outer axis's factor in a divisor.
  DEVICE u32 factor_of(u32 result) const {
    const int start = result * u32(job.outer.step);
    return greater(
        Range<int>{start, start + int(params.divisor_factor)}.within(output.counted.first, output.counted.end).size(),
        1);
  }

  template <class Rounding> DEVICE bool applies() const {
    if constexpr (EXISTS<Rounding>)
      return Rounding::applies(job);
    else
      return false;
  }

  // Moves a window on by one row, and returns its sum there.
  DEVICE static Sum slid(bool is_line, Sum &sum, Sum low, Sum high) {
    const Sum ahead = sum + high;
    sum = is_line ? sum + low : ahead - low;
    return is_line ? ahead : sum;
  }

  template <bool IS_LINE> DEVICE void slide(const Window (&windows)[RUN], u32 group, Sum (&of_rows)[GROUP][RUN]) {
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const Group low = prefixes.group_at(group, windows[i].low), high = prefixes.group_at(group, windows[i].high);
      UNROLLED for (u32 row = 0; row < GROUP; row++) of_rows[row][i] =
          slid(IS_LINE, sums[i], low.rows[row], high.rows[row]);
    }
  }

  template <class Rounding> DEVICE void write_directly(u32 first) {
    if constexpr (EXISTS<Rounding>) {
      Window windows[RUN];
      u32 any = 0;
      UNROLLED for (u32 i = 0; i < RUN; i++) any |= (windows[i] = Window::own(params, i)).counted;
      if (!any)
        return;
      u32 inner_factors[RUN];
      UNROLLED for (u32 i = 0; i < RUN; i++) inner_factors[i] = greater(windows[i].counted * job.divides, 1u);
      ROLLED for (u32 group = 0; group < Tier::ROWS / GROUP; group++, first += GROUP * params.row_results) {
        Sum of_rows[GROUP][RUN];
        is_line(params) ? slide<true>(windows, group, of_rows) : slide<false>(windows, group, of_rows);
        typename Rounding::Value rounded[GROUP][RUN];
        const auto result = [&](u32 row) { return first + row * params.row_results; };
        UNROLLED for (u32 row = 0; row < GROUP; row++) {
          const u32 factor = factor_of(result(row));
          UNROLLED for (u32 i = 0; i < RUN; i++) rounded[row][i] =
              Rounding::round(job, tier, of_rows[row][i], inner_factors[i] * factor);
        }
        const auto address = [&](u32 row, u32 i) {
          return stepped(output.values + windows[i].offset, result(row), job.outer.values_stride);
        };
        if constexpr (sizeof rounded[0] <= CHUNK_BYTES) {
          if (params.stores_vectors && windows[RUN - 1].counted) {
            UNROLLED for (u32 row = 0; row < GROUP; row++) store_if<Caching::STREAM>(
                result(row) < output.end, address(row, 0), bit_cast<Vector<sizeof rounded[0]>>(rounded[row]));
            continue;
          }
        }
        UNROLLED for (u32 i = 0; i < RUN; i++) {
          if (windows[i].counted) {
            UNROLLED for (u32 row = 0; row < GROUP; row++)
                store_if<Caching::STREAM>(result(row) < output.end, address(row, i), rounded[row][i]);
          }
        }
      }
    }
  }

  DEVICE void write_each(u32 first, bool fills) {
    ROLLED for (u32 row = 0; row < Tier::ROWS; row++, first += params.row_results) {
      const u64 counted = work.counted(params, first);
      ROLLED for (u32 i = 0; i < RUN; i++) {
        const Window &window = Window::own(params, i);
        Sum sum = sums[0];
        const Sum own = slid(is_line(params), sum, prefixes.sum_at(row, window.low), prefixes.sum_at(row, window.high));
        // Registers cannot be picked at run time.
        UNROLLED for (u32 j = 0; j < RUN; j++) sums[j] = j + 1 < RUN ? sums[j + 1] : sum;
        if (!fills)
          work.write(params, {first, output.end}, counted, i,
                     [&](u64 divisor) { return tier.finish(job, own, divisor); });
      }
    }
  }
};
