// Sums and means of windows that overlap, as exact running sums, at a cost that does not follow the window's area.
//
// A block works down a tile, a few rows at each step. Each thread finds what enters its columns less what leaves them.
// The block takes the prefix sums of that along each row, and the difference of two is the change of a window's sum.
//
// The reducer is reversible, and may need to know the elements' range. The block guesses that from a sample, and checks
// it while summing. After a wrong guess it surveys all that remains, and starts again at the row where it stopped.
#include "traversals/sliding_sums/banded.cuh"
#include "traversals/sliding_sums/survey.cuh"
#include "traversals/sliding_sums/windows.cuh"

// Takes the band's results from `done` on, and counts them there. Returns false if it stopped at a misfit.
template <class Tier> DEVICE bool walk(const Params &params, const Work &work, Tier tier, u32 &done) {
  Schedule<Tier::ROWS> schedule(params, work.tile, work.source, done);
  const Prefixes<Tier> prefixes(params);
  Windows<Tier> windows(params, work, tier);
  Exchange<Tier::ROWS> exchange(params, work.source);
  ROLLED while (done < work.tile.results) {
    const bool fills = schedule.is_filling;
    if (!prefixes.take_step(tier, schedule, exchange))
      return false;
    windows.take_step(done, fills);
    done += fills ? 0 : Tier::ROWS * params.row_results;
  }
  return true;
}

template <class Reducer> DEVICE void reduce_tile(const Params &params) {
  Window windows[RUN];
  const Work work(params, windows);
  u32 done = 0;
  bool is_done = false;
  const auto walk_in = [&](auto tier) { is_done = walk(params, work, tier, done); };
  const Capacity capacity = {int(params.capacity_log2)};
  if constexpr (std::is_void_v<typename Reducer::Survey>) {
    Reducer::with_tier(params.job, capacity, walk_in);
  } else {
    typename Reducer::Survey found;
    ROLLED for (u32 attempt = 0; attempt < 2; attempt++) {
      found = survey<typename Reducer::Survey>(params, work, done, attempt == 0 ? Coverage::SAMPLE : Coverage::ALL);
      Reducer::with_tier(params.job, found, capacity, walk_in);
      if (is_done)
        return;
    }
    walk_in_bands<typename Reducer::Bands>(params, work, done, Reducer::Bands::needed(found));
  }
}

KERNEL(const __grid_constant__ Params params, char *) { reduce_tile<R>(params); }
