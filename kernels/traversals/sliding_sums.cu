// Sums and moments of windows that overlap, as exact running sums, at a cost that does not follow the window's area.
//
// A block works down a tile, a few rows at each step. Each thread finds what enters its columns less what leaves them.
// The block takes the prefix sums of that along each row, and the difference of two is the change of a window's sum.
//
// The reducer is reversible, and may need to know the elements' range. The block guesses that from a sample, and checks
// it while summing. After a wrong guess it surveys a *stint* of rows from where it stopped, takes those in a tier that
// holds them, and guesses again. So one odd element slows only the windows around it.
#include "traversals/sliding_sums/banded.cuh"
#include "traversals/sliding_sums/member_windows.cuh"
#include "traversals/sliding_sums/survey.cuh"
#include "traversals/sliding_sums/windows.cuh"

// Takes some of the band's results, and returns the first that it left because of a misfit, or else their end.
template <class Tier>
DEVICE u32 walk(const Params &params, const Work &work, Tier tier, Range<u32> results, const MembersOf<R> &members) {
  auto schedule = Schedule<Tier::ROWS>(params, work.tile, work.source, results).rewound();
  Exchange<Tier::ROWS> exchange;
  const Prefixes<Tier> prefixes(params);
  std::conditional_t<R::HAS_MEMBERS, MemberWindows<Tier>, Windows<Tier>> windows(params, work, prefixes, tier, results,
                                                                                 members);
  // The step before the first results fills the windows.
  const int step = Tier::ROWS * params.row_results;
  ROLLED for (int first = results.first - step; first < int(results.end); first += step) {
    if (!prefixes.take_step(tier, work.source, schedule, exchange))
      return greater<int>(first, results.first);
    windows.take_step(first);
  }
  return results.end;
}

template <class Reducer> DEVICE void reduce_tile(const Params &params, const MembersOf<R> &members) {
  const Work work(params);
  const Capacity capacity = {int(params.capacity_log2)};
  Range<u32> results = {0, work.tile.results};
  const auto walk_in = [&](auto tier) {
    results.first = walk(params, in_memory(work), behind_any_sieve<R::HAS_MEMBERS>(tier), results, members);
  };
  if constexpr (std::is_void_v<typename Reducer::Survey>) {
    Reducer::with_tier(params.job, capacity, walk_in);
  } else {
    u32 stint = params.first_stint;
    ROLLED for (bool guesses = true; results.first < work.tile.results; guesses = !guesses) {
      results.end = guesses ? work.tile.results : lesser(results.first + stint, work.tile.results);
      const auto found = survey<typename Reducer::Survey>(params, in_memory(work), results,
                                                          guesses ? Coverage::SAMPLE : Coverage::ALL);
      Reducer::with_tier(params.job, found, capacity, walk_in);
      if (!guesses) {
        if (results.first < results.end)
          walk_in_bands<typename Reducer::Bands>(params, in_memory(work), results, Reducer::Bands::needed(found),
                                                 members);
        results.first = results.end;
        stint = lesser<u64>(u64(stint) * SLIDING_SUM_STINT_GROWTH, params.band);
      }
    }
  }
}

KERNEL(const __grid_constant__ Params params, char *, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  reduce_tile<R>(params, members);
}
