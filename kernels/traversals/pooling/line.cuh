// The walk of `pooling` that takes one line of any windows.
#pragma once
#include "blocks/merge.cuh"
#include "blocks/unsettled.cuh"
#include "traversals/pooling/columns.cuh"
#include "traversals/pooling/segment.cuh"

// A segment's windows, over its columns' states in shared memory.
template <class R, class Shared> struct Windows {
  using State = typename R::State;
  static constexpr u32 BATCH = greater<u32>(POOLING_BATCH_BYTES / greater<u32>(sizeof(State), 8), 1);

  const PoolingParams &params;
  Shared &shared;
  u32 member, team, first_state, results;
  Target first_target;

  // For full windows whose values lie side by side, a thread finishes several at a time. Returns false if `write_each`
  // must follow.
  DEVICE bool write_batches(bool are_clipped) const {
    if (R::USES_COUNTS && are_clipped)
      return false;
    return with_run_writer<R>(params.job, [&](const auto &writer) {
      bool are_settled = true;
      ROLLED for (u32 first = member; first < results; first += BATCH * team) {
        u32 result[BATCH], columns[BATCH];
        UNROLLED for (u32 i = 0; i < BATCH; i++) {
          // Past the end, the last result is done again.
          result[i] = lesser(first + i * team, results - 1);
          columns[i] = first_state + first_column(params, result[i]);
        }
        State states[BATCH];
        merge_windows<R>(params, states, [&](u32 i, u32 offset) { return shared.at(columns[i] + offset); });
        UNROLLED for (State &state : states) state = Shared::state_of(state);
        const char *const values = opaque(first_target.value);
        are_settled &= writer.template write<Caching::KEEP>(
            states, AllValues(), [&](u32 i) { return values + u64(result[i]) * writer.VALUE_BYTES; });
      }
      return are_settled;
    });
  }

  // The general way. The whole warp makes every turn, since it shuffles.
  DEVICE Unsettled<R> write_each(const Place &place, const Taps &rows, bool has_padding) const {
    const Job &job = params.job;
    const u32 channels = job.channels.len, group = 1 << params.group_log2, own_tap = (member & (group - 1)) * channels;
    Unsettled<R> unsettled;
    ROLLED for (u32 done = 0, turn = 0; done < params.results; done += team >> params.group_log2, turn++) {
      const u32 result = done + (member >> params.group_log2);
      const u32 window = whole_pixels(result, params.channels_reciprocal), channel = result - window * channels;
      const u32 left = first_state + window * params.state_step;
      State state = R::identity();
      Target target = moved(job, first_target, {channel, window, 0, 0});
      if (result < results) {
        u32 at = left + channel + own_tap;
        state = shared.at(at);
        ROLLED while ((at += group * channels) < left + params.state_size) state = R::merge(state, shared.at(at));
        if (R::USES_COUNTS && has_padding)
          target.counts = counts_of(job, taps_of(job.inner, place.inner + window), rows);
      }
      state = merge_over_lanes<R>(Shared::state_of(state), group);
      if (result < results && own_tap == 0)
        unsettled.write(job, state, target, turn);
    }
    return unsettled;
  }
};

// Each thread holds the columns of CHUNKS chunks.
template <class R, int CHUNKS> DEVICE void pool_line(const PoolingParams &params) {
  using Own = Columns<R, CHUNKS>;
  __shared__ typename Own::Shared shared;
  const Job &job = params.job;
  const u32 team = 1 << params.team_log2, member = threadIdx.x & (team - 1);
  const u32 number = (blockIdx.x * u32(NARROW_BLOCK >> params.team_log2)) + (threadIdx.x >> params.team_log2);
  const bool live = number < params.teams;
  const Segment segment(params, live ? number : 0, 1);
  const Place &place = segment.place;
  const Taps rows = taps_of(job.outer, place.outer);

  // Loads begin `lead` elements before the segment, at a whole number of chunks into the row.
  const i64 start = params.row_start + i64(u64(segment.number) * (params.windows * params.step));
  const i64 base = start & -Own::SLOTS;
  const int lead = start - base, reach = lead + (segment.windows - 1) * params.step + params.size;
  const Range<> real = Range<>{-base, params.row_len - base}.within(0, reach);
  Own columns;
  columns.member = member;
  columns.team = team;
  columns.real = {int(real.first), int(real.end)};
  const bool has_padding = base < 0 || columns.real.end < reach;
  const Region region = region_of(job, place, {0, 0, 0}, rows);
  columns.reduce(params, region.origin + base * Own::SIZE, live ? rows.count : 0, [&](int element) {
    const i64 position =
        window_start(job.inner, place.inner) + whole_pixels(element - lead, params.channels_reciprocal);
    return region.index + i64(u64(position) * job.inner.index_weight);
  });
  if (has_padding)
    columns.clear_padding();
  const u32 first_chunk = (threadIdx.x - member) * CHUNKS;
  columns.share(shared, first_chunk, params.fold_log2);
  if (team > WARP)
    __syncthreads();
  else
    __syncwarp();

  const u32 width = job.inner.size;
  const Windows<R, typename Own::Shared> windows = {params,
                                                    shared,
                                                    member,
                                                    team,
                                                    (first_chunk * Own::SLOTS + lead) >> params.fold_log2,
                                                    live ? segment.windows * u32(job.channels.len) : 0,
                                                    target_of(job, place, counts_of(job, {0, width, width}, rows))};
  const bool are_clipped = has_padding || rows.count != u64(job.outer.size);
  if (params.batches && __all_sync(ALL_LANES, windows.write_batches(are_clipped)))
    return;
  windows.write_each(place, rows, has_padding)
      .redo(
          job, [&] { return result_at(job, place) + (member >> params.group_log2); }, team >> params.group_log2);
}
