// The first part of `slide`: a thread slides the window down its column.
//
// A step reads the rows that *leave* its windows, and those that *enter* them. A *period* has as many steps as fit in a
// window's height. Each of its windows is a suffix of the first window, and a prefix of the rows below that. The prefix
// grows in a register. Suffixes grow upwards, so each step starts from a checkpoint, and those are made from the totals
// that the period before took of its entering rows.
#pragma once
#include "slide_strip.cuh"
#include "slide_totals.cuh"

// A step's worth of a column. Rows outside the input are neutral.
struct Rows {
  Word words[STEP];
  i64 first;
  u32 real;
};

struct Cell {
  R::Term term;
  i64 index;
};

class SlidingColumn {
public:
  // `slots` has period - 1 states for each of the block's threads.
  DEVICE SlidingColumn(const Job &job, const Strips &strips, const Column &column, State *slots)
      : job(job), strips(strips), column(column), slots(slots + threadIdx.x),
        origin(job.data + weigh<&Axis::stride>(
                              job, {column.place.lane, u64(column.position), u64(column.top), column.place.batch})) {}

  // Takes the totals of the first window.
  DEVICE void begin(const char *scratch) {
    if (is_low())
      return;
    const Range below = {column.top + strips.period * STEP, column.top + job.outer.size};
    const Cover cover = cover_of(strips.totals, clipped(below, job.outer.len));
    // The two loose ends of the rows below the period, then each step but the first.
    ROLLED for (u32 step = strips.period + 1; step > 0; step--) {
      const Range own = clipped({column.top + step * STEP, column.top + (step + 1) * STEP}, job.outer.len);
      const State total = add_up(step > strips.period ? cover.tail : step == strips.period ? cover.head : own);
      if (step < strips.period)
        slot(step) = total;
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
        leaving = load_inside(at, first);
      entering = load_inside(at + strips.reach_bytes, first + strips.reach);
    } else {
      if (reads_both)
        leaving = load(first, job.outer.len);
      entering = load(first + strips.reach, job.outer.len);
    }
  }

  // Gives `patch` this column of the windows that start in the rows that were read last.
  DEVICE void slide(Patch &patch) {
    if (is_low())
      add_taps(patch);
    else
      join_halves(patch);
  }

private:
  const Job &job;
  const Strips &strips;
  const Column &column;
  State *const slots;
  // The address in the band's first row.
  const u64 origin;
  Rows leaving = {}, entering = {};
  // Within the period.
  u32 step = 0;
  // Of the rows that have entered: all in this period, and those that are in no slot's total yet.
  State prefix = R::identity(), open = R::identity();

  // A window lower than a step has no period, and is added up row by row.
  DEVICE bool is_low() const { return strips.period == 0; }
  // A step's checkpoint, and once that is used, its total in the next period. The first step needs neither.
  DEVICE State &slot(u32 step) const { return slots[(step - 1) * blockDim.x]; }

  DEVICE Rows load_inside(const char *at, i64 first) const {
    Rows rows = {{}, first, ALL_ROWS};
    UNROLLED for (u32 row = 0; row < STEP; row++) rows.words[row] =
        load_element<R::Element>(row > 1 ? stepped(at, row, job.outer.stride) : at + row * job.outer.stride);
    return rows;
  }

  DEVICE Rows load(i64 first, i64 end) const {
    Rows rows = {{}, first, rows_before(end - first) & ~rows_before(-first)};
    const char *at = reinterpret_cast<const char *>(origin + u64(first - column.top) * job.outer.stride);
    UNROLLED for (u32 row = 0; row < STEP; row++, at = opaque(at + job.outer.stride)) rows.words[row] =
        rows.real & 1 << row ? load_element<R::Element>(at) : Word(job.keys.neutral);
    return rows;
  }

  // A neutral element may tie with a real one, so it gets the index that loses.
  DEVICE Cell cell(const Rows &rows, u32 row) const {
    const i64 index = column.position * job.inner.index_weight + u64(rows.first + row) * job.outer.index_weight;
    return {R::term(job, rows.words[row], 0), rows.real & 1 << row ? index : INT64_MAX};
  }

  DEVICE void add(State &state, Cell cell) const { add_term<R>(job, state, cell.term, cell.index); }

  DEVICE State add_up(Range range) const {
    State total = R::identity();
    ROLLED for (i64 first = range.first; first < range.end; first += STEP) {
      const Rows rows = load(first, range.end);
      UNROLLED for (u32 row = 0; row < STEP; row++) add(total, cell(rows, row));
    }
    return total;
  }

  // The table fits the scratch memory, and so 32 bits.
  DEVICE void add_totals(const char *scratch, Range groups) {
    const u32 lanes = job.lanes.len, row_len = u32(job.inner.len) * lanes;
    const u32 row = u32(column.place.batch) * u32(strips.totals.groups) + u32(groups.first);
    const State *at = reinterpret_cast<const State *>(scratch + strips.totals.offset) +
                      (row * row_len + u32(column.position) * lanes + u32(column.place.lane));
    ROLLED for (u32 left = groups.end - groups.first; left > 0; left--, at += row_len) open = R::merge(open, *at);
  }

  DEVICE void add_taps(Patch &patch) {
    Cell cells[2 * STEP];
    UNROLLED for (u32 row = 0; row < STEP; row++) add(patch[row] = R::identity(), cells[row] = cell(leaving, row));
    count_to<1, STEP - 1>(job.outer.size, [&](u32 tap) {
      cells[STEP + tap - 1] = cell(entering, tap - 1);
      UNROLLED for (u32 row = 0; row < STEP; row++) add(patch[row], cells[row + tap]);
    });
    leaving = entering;
  }

  // Turns the totals into checkpoints, and returns the first step's.
  DEVICE State start_period() {
    State suffix = open;
    ROLLED for (u32 later = strips.period - 1; later > 0; later--) {
      const State total = slot(later);
      slot(later) = suffix;
      suffix = R::merge(suffix, total);
    }
    prefix = R::identity();
    return suffix;
  }

  DEVICE void join_halves(Patch &patch) {
    State suffix = step == 0 ? start_period() : slot(step);
    UNROLLED for (int row = STEP - 1; row >= 0; row--) {
      add(suffix, cell(leaving, row));
      patch[row] = suffix;
    }
    Cell cells[STEP];
    UNROLLED for (u32 row = 0; row < STEP; row++) {
      patch[row] = R::merge(patch[row], prefix);
      add(prefix, cells[row] = cell(entering, row));
    }

    // The entering rows straddle two steps of the next period.
    const u32 overhang = u32(job.outer.size) % STEP;
    if (step > 0) {
      count_to<0, STEP>(STEP - overhang, [&](u32 row) { add(open, cells[row]); });
      slot(step) = open;
    }
    open = R::identity();
    count_to<0, STEP - 1>(overhang, [&](u32 below) { add(open, cells[STEP - 1 - below]); });
    step = step + 1 == strips.period ? 0 : step + 1;
  }
};
