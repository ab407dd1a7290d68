// Makes the tables of states that `sliding` takes for very large windows. A team folds one entry: a range along one
// axis, of the input or of an earlier table.
#pragma once
#include "blocks/merge.cuh"
#include "blocks/sieve.cuh"
#include "traversals/sliding/strip.cuh"
#include "traversals/sliding/totals.cuh"

// This thread's share of a range: every `team`-th position from `member` on.
struct FoldShare {
  u32 member, team;
  State state;

  // `at` and `index` are those of the position 0.
  DEVICE void add_elements(const Job &job, const char *at, i64 stride, i64 index, i64 weight, Range<> range) {
    ROLLED for (i64 first = range.first + member; first < range.end; first += STEP * team) {
      const LeadingValues<> values = {int(lesser<i64>(range.end - first, STEP * team)), int(team)};
      const char *element = at + first * stride;
      R::add(job, state, read_values<E, STEP>(job, values, [&](u32) { return advance(element, team * stride); }),
             {index + first * weight, team * weight});
    }
  }

  // A table fits the scratch memory, and so 32 bits.
  DEVICE void add_states(const State *at, u32 stride, Range<> range) {
    ROLLED for (i64 first = range.first + member; first < range.end; first += STEP / 2 * team) {
      State states[STEP / 2];
      UNROLLED for (u32 i = 0, position = first; i < STEP / 2; i++, position += team) states[i] =
          position < u32(range.end) ? at[position * stride] : R::identity();
      UNROLLED for (const State &other : states) state = R::merge(state, other);
    }
  }
};

DEVICE void fold(const Job &job, const Fold &params, char *scratch) {
  const u32 team = 1 << params.team_log2, entry = thread_in_grid() >> params.team_log2;
  const bool live = entry < params.entries;
  u32 number = entry;
  const u32 channel = take_digit(number, params.lens[0]), inner = take_digit(number, params.lens[1]);
  const u32 outer = take_digit(number, params.lens[2]), batch = number;

  // Every table is [above][the axis][below].
  const u32 window = params.is_outer ? outer : inner, below = params.below;
  const u32 above = params.is_outer ? batch : batch * params.lens[2].value + outer;
  const u32 within = params.is_outer ? inner * params.lens[0].value + channel : channel;
  const auto line_of = [&](u64 offset, u32 len) {
    return reinterpret_cast<const State *>(scratch + offset) + (above * len * below + within);
  };
  const Place origin = {channel, params.is_outer ? inner : 0, params.is_outer ? 0 : outer, batch};
  const i64 start = params.start + window * params.step;
  const Cover cover = cover_of(params.totals, Range<>{start, start + params.size}.within(0, live ? params.len : 0));

  FoldShare share = {threadIdx.x & (team - 1), team, R::identity()};
  share.add_states(line_of(params.totals.offset, params.totals.groups), below, cover.groups);
  ROLLED for (u32 side = 0; side < 2; side++) {
    const Range<> range = side == 0 ? cover.head : cover.tail;
    if (params.reads_input) {
      const Region line = region_of(job, origin, {i64(origin.inner), 0, 0}, {i64(origin.outer), 0, 0});
      share.add_elements(job, line.origin, params.is_outer ? job.outer.stride : job.inner.stride, line.index,
                         params.is_outer ? job.outer.index_weight : job.inner.index_weight, range);
    } else {
      share.add_states(line_of(params.source_offset, params.len), below, range);
    }
  }
  const State state = merge_over_team<R>(share.state, params.team_log2);
  if (live && share.member == 0)
    reinterpret_cast<State *>(scratch + params.target_offset)[entry] = state;
}
