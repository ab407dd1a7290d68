// The walk for elements that no tier holds. A thread can keep only one total of all their bands, so it walks the tile
// once for each of its windows, and takes each step once for each band.
#pragma once
#include "traversals/sliding_sums/work.cuh"

// Only a kernel that sifts counts the values, and its `divisor` lacks them.
template <class Bands>
DEVICE void write_total(const Job &job, NoMembers, Bands &total, char *at, u64 divisor, u32 values) {
  if (SIFTS && is_missing(job, values, values + divisor))
    store_value(job.output, at, shared_sieve().missing.fill);
  else
    store_value(job.output, at, total.finish(job, SIFTS && !job.divides ? 1 : values + divisor));
}

template <class Bands>
DEVICE void write_total(const Job &job, const Members &members, Bands &total, char *at, u64 divisor, u32 values) {
  total.finish(job, members, SIFTS ? values : divisor, values + divisor, [&](const Member &member, u64 bits) {
    store_value(member.format, value_of(member, at), or_fill(member, values, values + divisor, bits));
  });
}

// `needed` has a bit for each band. The whole block calls it.
template <class Bands>
DEVICE void walk_in_bands(const Params &params, const Work &work, Range<u32> results, u64 needed,
                          [[maybe_unused]] const MembersOf<R> &members) {
  using Band = std::conditional_t<SIFTS, SiftedBand<typename Bands::Band>, typename Bands::Band>;
  static_assert(Band::ROWS == 1);
  const Prefixes<Band> prefixes(params);
  ROLLED for (u32 i = 0; i < RUN; i++) {
    const Window window = Window::own(params, i);
    Bands total;
    u32 values = 0;
    Schedule<1> start(params, work.tile, work.source, results);
    ROLLED for (u32 row = results.first; row < results.end;) {
      const bool fills = start.is_filling;
      Schedule<1> schedule = start;
      // A line's result lies within the row's change, so that is added in two parts.
      ROLLED for (u32 part = 0; part < (is_line(params) ? 2 : 1); part++) {
        ROLLED for (u64 left = needed; left; left &= left - 1) {
          const u32 number = __ffsll(left) - 1;
          Band band(number);
          Exchange<1> exchange;
          prefixes.take_step(band, work.source, schedule = start.rewound(), exchange);
          const auto low = prefixes.sum_at(0, window.low), high = prefixes.sum_at(0, window.high);
          const auto change = !is_line(params) ? high - low : part == 0 ? high : low - high;
          if constexpr (SIFTS) {
            total.add(number, change.base);
            values += left == needed ? change.values : 0;
          } else {
            total.add(number, change);
          }
        }
        if (part == 0 && !fills)
          work.with_result(params, {row, results.end}, work.counted(params, row), i, [&](char *at, u64 divisor) {
            write_total(params.job, members, total, at, divisor, values);
          });
      }
      start = schedule;
      row += fills ? 0 : params.row_results;
    }
  }
}
