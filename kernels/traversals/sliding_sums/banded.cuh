// The walk for elements that no tier holds. A thread can keep only one total of all their bands, so it walks the tile
// once for each of its windows, and takes each step once for each band.
#pragma once
#include "traversals/sliding_sums/windows.cuh"

// `needed` has a bit for each band. The whole block calls it.
template <class Bands>
DEVICE void walk_in_bands(const Params &params, const Work &work, Range<u32> results, u32 needed) {
  using Band = typename Bands::Band;
  static_assert(Band::ROWS == 1);
  const Prefixes<Band> prefixes(params);
  ROLLED for (u32 i = 0; i < RUN; i++) {
    const Window window = Window::own(params, i);
    Bands total;
    Schedule<1> start(params, work.tile, work.source, results);
    ROLLED for (u32 row = results.first; row < results.end;) {
      const bool fills = start.is_filling;
      Schedule<1> schedule = start;
      // A line's result lies within the row's change, so that is added in two parts.
      ROLLED for (u32 part = 0; part < (is_line(params) ? 2 : 1); part++) {
        ROLLED for (u32 left = needed; left; left &= left - 1) {
          Band band = {{}, u32(__ffs(left) - 1)};
          Exchange<1> exchange;
          prefixes.take_step(band, work.source, schedule = start.rewound(), exchange);
          const auto low = prefixes.sum_at(0, window.low), high = prefixes.sum_at(0, window.high);
          total.add(band.number, !is_line(params) ? high - low : part == 0 ? high : low - high);
        }
        if (part == 0 && !fills)
          work.write(params, {row, results.end}, work.counted(params, row), i,
                     [&](u64 divisor) { return total.finish(params.job, divisor); });
      }
      start = schedule;
      row += fills ? 0 : params.row_results;
    }
  }
}
