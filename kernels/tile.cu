// For small windows, where one result's elements are too few to fill vectors. A team takes a segment of a row of
// windows. It reduces the segment's columns in registers, with vector loads, leaves their states in shared memory, and
// finishes the windows from there. Then it makes the next lap, one row of windows further down.
#include "team.cuh"
#include "tile_columns.cuh"

using R = REDUCER;

DEVICE u32 whole_pixels(const TileParams &params, u32 elements) {
  return __umulhi(2 * elements, params.lanes_reciprocal);
}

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
        at[i] = first_state + result[i] + whole_pixels(params, result[i]) * skip;
        states[i] = shared.get(at[i]);
      }
      ROLLED for (u32 tap = lanes; tap < params.state_size; tap += lanes) {
        UNROLLED for (u32 i = 0; i < BATCH; i++) states[i] = R::merge(states[i], shared.get(at[i] + tap));
      }
      char *values = const_cast<char *>(opaque(first_target.value));
      UNROLLED for (u32 i = 0; i < BATCH; i++) settled &=
          R::finish_plainly(params.job, states[i], values + u64(result[i]) * sizeof(typename R::Element));
    }
    return settled;
  }

  // The general way. The whole warp makes every round, since it shuffles and redoes results together.
  DEVICE void finish_each(const Place &place, const Taps &rows, bool has_padding) const {
    const Job &job = params.job;
    const u32 lanes = job.lanes.len, sharers = 1 << params.sharers_log2, own_tap = (member & (sharers - 1)) * lanes;
    ROLLED for (u32 done = 0; done < params.results; done += team >> params.sharers_log2) {
      const u32 result = done + (member >> params.sharers_log2);
      const u32 window = whole_pixels(params, result), lane = result - window * lanes;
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
      finish_warp<R>(job, result < results && own_tap == 0, state, target,
                     [&] { return result_at(job, place) + result; });
    }
  }
};

// The most blocks on a multiprocessor that leave each thread enough registers.
constexpr int STATE_BYTES = sizeof(Columns<R>::states);
constexpr int RESIDENT_BLOCKS = STATE_BYTES <= 64 ? 8 : STATE_BYTES <= 128 ? 6 : 4;

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, RESIDENT_BLOCKS)
    KERNEL_NAME(const __grid_constant__ TileParams launched, char *) {
  const TileParams params = launched;
  using Tile = Columns<R>;
  __shared__ Tile::Shared shared;
  const Job &job = params.job;
  const u32 team = 1 << params.team_log2, member = threadIdx.x & (team - 1);
  u32 number = (blockIdx.x * u32(NARROW_BLOCK >> params.team_log2)) + (threadIdx.x >> params.team_log2);
  const bool live = number < params.teams;
  number = live ? number : 0;
  const u32 segment = take_digit(number, params.segments), first_row = take_digit(number, params.strips) * params.laps;
  Place place = {0, u64(segment) * params.windows, 0, number};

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
  const u32 first_chunk = (threadIdx.x - member) * Tile::CHUNKS, width = job.inner.size;
  const u32 first_state = (first_chunk * Tile::SLOTS + lead) >> params.fold_log2;
  const char *top = opaque(region_of(job, place, {}, {}).origin + base * Tile::SIZE);
  const Target top_target = target_of(job, place, {0, width, width}, {0, 1, 1});
  const auto wait_for_team = [&] { team > WARP ? __syncthreads() : __syncwarp(); };

  ROLLED for (u32 lap = 0; lap < params.laps; lap++, wait_for_team()) {
    const bool exists = live && first_row + lap < job.outer.results.value;
    place.outer = exists ? first_row + lap : 0;
    const Taps rows = taps_of(job.outer, place.outer);
    const i64 row_index = rows.first * job.outer.index_weight;
    const bool continues = lap + 1 < params.laps && rows.first + i64(rows.count) + job.outer.step <= job.outer.len;
    columns.reduce(params, top + rows.first * job.outer.stride, exists ? rows.count : 0, continues, [&](int element) {
      const i64 position = job.inner.start + i64(place.inner) * job.inner.step + whole_pixels(params, element - lead);
      return row_index + i64(u64(position) * job.inner.index_weight);
    });
    if (has_padding)
      columns.clear_padding();
    columns.share(shared, first_chunk, params.fold_log2);
    wait_for_team();

    Target target = top_target;
    target.value += place.outer * job.outer.values_stride;
    target.index += i64(place.outer * job.outer.indices_stride) >> 3;
    target.elements *= u32(rows.count);
    target.divisor *= job.is_mean ? u32(rows.counted) : 1;
    const Windows<R> windows = {
        params, shared, member, team, first_state, exists ? windows_here * u32(job.lanes.len) : 0, target};
    if (params.batches &&
        __all_sync(ALL_LANES, windows.finish_batches(has_padding || rows.count != u64(job.outer.size))))
      continue;
    windows.finish_each(place, rows, has_padding);
  }
}
