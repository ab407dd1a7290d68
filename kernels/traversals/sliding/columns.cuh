// The first part of `sliding`: a thread slides the window down its column.
//
// A step reads the rows that *leave* its windows, and those that *enter* them. A *period* has as many steps as fit in a
// window's height. Each of its windows is a suffix of the first window, and a prefix of the rows below that. The prefix
// grows in a register. Suffixes grow upwards, so each step starts from a checkpoint, and those are made from the totals
// that the period before took of its entering rows.
#pragma once
#include "blocks/sieve.cuh"
#include "traversals/sliding/strip.cuh"
#include "traversals/sliding/totals.cuh"

// A step's worth of a column, from the row `first` on. Rows outside the input are no values.
struct Rows {
  Fragment<E, STEP, 1, MaskedValues> elements;
  i64 first;
};

class SlidingColumn {
public:
  // `checkpoints` has period - 1 states for each of the block's threads.
  DEVICE SlidingColumn(const Job &job, const Strips &strips, const Column &column, State *checkpoints)
      : job(job), strips(strips), column(column), checkpoints(checkpoints + threadIdx.x),
        origin(job.data + weigh<&Axis::stride>(job, {column.place.channel, u64(column.position), u64(column.top),
                                                     column.place.batch})) {}

  // Takes the totals of the first window.
  DEVICE void begin(const char *scratch) {
    if (is_low())
      return;
    const Range<> below = {column.top + strips.period * STEP, column.top + job.outer.size};
    const Cover cover = cover_of(strips.totals, below.within(0, job.outer.len));
    // The two loose ends of the rows below the period, then each step but the first.
    ROLLED for (u32 step = strips.period + 1; step > 0; step--) {
      const Range<> own = Range<>{column.top + step * STEP, column.top + (step + 1) * STEP}.within(0, job.outer.len);
      const State total = add_up(step > strips.period ? cover.tail : step == strips.period ? cover.head : own);
      if (step < strips.period)
        checkpoint(step) = total;
      else
        open = R::merge(open, total);
    }
    add_totals(scratch, cover.groups);
  }

  // For the step that starts at this row of the band.
  DEVICE void read(u32 row) {
    const i64 first = column.top + row;
    const bool reads_both = !is_low() || row == 0;
    if (u64(first) < strips.inside_starts) {
      const char *const at = reinterpret_cast<const char *>(origin + row * job.outer.stride);
      if (reads_both)
        leaving = read_inside(at, first);
      entering = read_inside(at + strips.reach_bytes, first + strips.reach);
    } else {
      if (reads_both)
        leaving = read_clipped(first, job.outer.len);
      entering = read_clipped(first + strips.reach, job.outer.len);
    }
  }

  // Gives `states` this column of the windows that start in the rows that were read last.
  DEVICE void slide(StepStates &states) {
    if (is_low())
      add_taps(states);
    else
      join_suffix_and_prefix(states);
  }

private:
  const Job &job;
  const Strips &strips;
  const Column &column;
  State *const checkpoints;
  // The address in the band's first row.
  const u64 origin;
  Rows leaving = {}, entering = {};
  // Within the period.
  u32 step = 0;
  // Of the rows that have entered: all in this period, and those that are in no checkpoint's total yet.
  State prefix = R::identity(), open = R::identity();

  // A window lower than a step has no period, and is added up row by row.
  DEVICE bool is_low() const { return strips.period == 0; }
  // A step's checkpoint, and once that is used, its total in the next period. The first step needs neither.
  DEVICE State &checkpoint(u32 step) const { return checkpoints[(step - 1) * blockDim.x]; }

  DEVICE Rows read_inside(const char *at, i64 first) const {
    const auto address_of = [&](u32 row) {
      return row > 1 ? stepped(at, row, job.outer.stride) : at + row * job.outer.stride;
    };
    return {read_values<E, STEP>(job, MaskedValues{ALL_ROWS}, address_of), first};
  }

  DEVICE Rows read_clipped(i64 first, i64 end) const {
    const MaskedValues values = {rows_before(end - first) & ~rows_before(-first)};
    const char *at = reinterpret_cast<const char *>(origin + u64(first - column.top) * job.outer.stride);
    return {read_values<E, STEP>(job, values, [&](u32) { return advance(at, job.outer.stride); }), first};
  }

  DEVICE void add(State &state, const Rows &rows, u32 row) const {
    const i64 index = column.position * job.inner.index_weight + u64(rows.first + row) * job.outer.index_weight;
    R::add(job, state, rows.elements.element(row), {index, 0});
  }

  DEVICE State add_up(Range<> range) const {
    State total = R::identity();
    ROLLED for (i64 first = range.first; first < range.end; first += STEP) {
      const Rows rows = read_clipped(first, range.end);
      UNROLLED for (u32 row = 0; row < STEP; row++) add(total, rows, row);
    }
    return total;
  }

  // The table fits the scratch memory, and so 32 bits.
  DEVICE void add_totals(const char *scratch, Range<> groups) {
    const u32 channels = job.channels.len, row_len = u32(job.inner.len) * channels;
    const u32 row = u32(column.place.batch) * u32(strips.totals.groups) + u32(groups.first);
    const State *at = reinterpret_cast<const State *>(scratch + strips.totals.offset) +
                      (row * row_len + u32(column.position) * channels + u32(column.place.channel));
    ROLLED for (u32 left = groups.size(); left > 0; left--, at += row_len) open = R::merge(open, *at);
  }

  DEVICE void add_taps(StepStates &states) {
    UNROLLED for (u32 row = 0; row < STEP; row++) add(states[row] = R::identity(), leaving, row);
    count_to<1, STEP - 1>(job.outer.size, [&](u32 tap) {
      UNROLLED for (u32 row = 0; row < STEP; row++)
          add(states[row], row + tap < STEP ? leaving : entering, (row + tap) % STEP);
    });
    leaving = entering;
  }

  // Turns the totals into checkpoints, and returns the first step's.
  DEVICE State start_period() {
    State suffix = open;
    ROLLED for (u32 later = strips.period - 1; later > 0; later--) {
      const State total = checkpoint(later);
      checkpoint(later) = suffix;
      suffix = R::merge(suffix, total);
    }
    prefix = R::identity();
    return suffix;
  }

  DEVICE void join_suffix_and_prefix(StepStates &states) {
    State suffix = step == 0 ? start_period() : checkpoint(step);
    UNROLLED for (int row = STEP - 1; row >= 0; row--) {
      add(suffix, leaving, row);
      states[row] = suffix;
    }
    UNROLLED for (u32 row = 0; row < STEP; row++) {
      states[row] = R::merge(states[row], prefix);
      add(prefix, entering, row);
    }

    // The entering rows straddle two steps of the next period.
    const u32 overhang = u32(job.outer.size) % STEP;
    if (step > 0) {
      count_to<0, STEP>(STEP - overhang, [&](u32 row) { add(open, entering, row); });
      checkpoint(step) = open;
    }
    open = R::identity();
    count_to<0, STEP - 1>(overhang, [&](u32 below) { add(open, entering, STEP - 1 - below); });
    step = step + 1 == strips.period ? 0 : step + 1;
  }
};
