// For small windows, where one result's elements are too few to fill vectors. A team takes a segment of a row of
// windows. It reduces the segment's columns in registers, with vector loads, leaves their states in shared memory, and
// finishes the windows from there.
#include "team.cuh"
#include "tile_columns.cuh"

using R = REDUCER;

// A segment's windows, over its columns' states in shared memory.
template <class R> struct Windows {
  using State = typename R::State;
  static constexpr u32 BATCH = sizeof(State) <= 8 ? 4 : 2;

  const TileParams &params;
  typename Columns<R>::Shared &shared;
  u32 member, team, first_state, results;
  Target first_target;

  // The quick way, for whole windows whose values lie side by side: a thread finishes several at a time, which share
  // the loop and the addressing. Returns false if the general way must follow.
  DEVICE bool finish_batches(bool are_clipped) const {
    if constexpr (FINISHES_PLAINLY<R>)
      return !(R::USES_COUNTS && are_clipped) && finish_plainly();
    else
      return false;
  }

  DEVICE bool finish_plainly() const {
    const u32 lanes = params.job.lanes.len, skip = params.state_step - lanes;
    bool settled = true;
    ROLLED for (u32 first = member; first < results; first += BATCH * team) {
      u32 result[BATCH], at[BATCH];
      State states[BATCH];
      UNROLLED for (u32 i = 0; i < BATCH; i++) {
        // Past the end, the last result is done again.
        result[i] = lesser(first + i * team, results - 1);
        at[i] = first_state + result[i] + whole_pixels(result[i], params.lanes_reciprocal) * skip;
        states[i] = shared.get(at[i]);
      }
      ROLLED for (u32 tap = lanes; tap < params.state_size; tap += lanes) {
        UNROLLED for (u32 i = 0; i < BATCH; i++) states[i] = R::merge(states[i], shared.get(at[i] + tap));
      }
      char *values = const_cast<char *>(opaque(first_target.value));
      UNROLLED for (u32 i = 0; i < BATCH; i++) settled &=
          ::finish_plainly<R>(params.job, states[i], values + u64(result[i]) * sizeof(typename R::Element));
    }
    return settled;
  }

  // The general way. The whole warp makes every round, since it shuffles. Returns a bit for each unsettled round.
  DEVICE u32 finish_each(const Place &place, const Taps &rows, bool has_padding) const {
    const Job &job = params.job;
    const u32 lanes = job.lanes.len, sharers = 1 << params.sharers_log2, own_tap = (member & (sharers - 1)) * lanes;
    u32 unsettled = 0;
    ROLLED for (u32 done = 0, round = 1; done < params.results; done += team >> params.sharers_log2, round *= 2) {
      const u32 result = done + (member >> params.sharers_log2);
      const u32 window = whole_pixels(result, params.lanes_reciprocal), lane = result - window * lanes;
      const u32 left = first_state + window * params.state_step;
      State state = R::identity();
      Target target = moved(job, first_target, lane, window);
      if (result < results) {
        u32 at = left + lane + own_tap;
        state = shared.get(at);
        ROLLED while ((at += sharers * lanes) < left + params.state_size) state = R::merge(state, shared.get(at));
        if (R::USES_COUNTS && has_padding) {
          const Target clipped = target_of(job, place, taps_of(job.inner, place.inner + window), rows);
          target.elements = clipped.elements;
          target.divisor = clipped.divisor;
        }
      }
      state = merge_over_lanes<R>(state, sharers);
      if (result < results && own_tap == 0 && !R::finish(job, state, target))
        unsettled |= round;
    }
    return unsettled;
  }
};

// The most blocks on a multiprocessor that leave each thread enough registers.
constexpr int STATE_BYTES = sizeof(Columns<R>::states);
constexpr bool IS_LEAN = FINISHES_PLAINLY<R> && sizeof(R::Element) >= sizeof(u32);
constexpr int RESIDENT_BLOCKS = STATE_BYTES <= 64 ? 8 : STATE_BYTES > 128 ? 3 : IS_LEAN ? 6 : 5;

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, RESIDENT_BLOCKS)
    KERNEL_NAME(const __grid_constant__ TileParams params, char *) {
  using Tile = Columns<R>;
  __shared__ Tile::Shared shared;
  const Job &job = params.job;
  const u32 team = 1 << params.team_log2, member = threadIdx.x & (team - 1);
  u32 number = (blockIdx.x * u32(NARROW_BLOCK >> params.team_log2)) + (threadIdx.x >> params.team_log2);
  const bool live = number < u32(params.teams);
  number = live ? number : 0;
  const u32 segment = take_digit(number, params.segments), row = take_digit(number, job.outer.results);
  const Place place = {0, u64(segment) * params.windows, row, number};
  const Taps rows = taps_of(job.outer, row);

  // Loads begin `lead` elements before the segment, at a whole number of chunks into the row.
  const i64 start = params.row_start + i64(u64(segment) * (params.windows * params.step)), base = start & -Tile::SLOTS;
  const u32 windows_here = lesser<u64>(job.inner.results.value - place.inner, params.windows);
  const int lead = start - base, reach = lead + (windows_here - 1) * params.step + params.size;
  Tile columns;
  columns.member = member;
  columns.team = team;
  columns.first = base < 0 ? -int(base) : 0;
  columns.end = lesser<i64>(params.row_len - base, reach);
  const bool has_padding = base < 0 || columns.end < reach;
  const Region region = region_of(job, place, {0, 0, 0}, rows);
  columns.reduce(params, region.origin + base * Tile::SIZE, live ? rows.count : 0, [&](int element) {
    const i64 position =
        job.inner.start + i64(place.inner) * job.inner.step + whole_pixels(element - lead, params.lanes_reciprocal);
    return region.index + i64(u64(position) * job.inner.index_weight);
  });
  if (has_padding)
    columns.clear_padding();
  const u32 first_chunk = (threadIdx.x - member) * Tile::CHUNKS;
  columns.share(shared, first_chunk, params.fold_log2);
  if (team > WARP)
    __syncthreads();
  else
    __syncwarp();

  const u32 first_state = (first_chunk * Tile::SLOTS + lead) >> params.fold_log2, width = job.inner.size;

  const Windows<R> windows = {params,
                              shared,
                              member,
                              team,
                              first_state,
                              live ? windows_here * u32(job.lanes.len) : 0,
                              target_of(job, place, {0, width, width}, rows)};
  const bool are_clipped = has_padding || rows.count != u64(job.outer.size);
  if (params.batches && __all_sync(ALL_LANES, windows.finish_batches(are_clipped)))
    return;
  const u32 unsettled = windows.finish_each(place, rows, has_padding);
  redo_masked<R>(job, unsettled, result_at(job, place) + (member >> params.sharers_log2), team >> params.sharers_log2);
}
