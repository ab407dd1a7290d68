// A thread slides the window down its columns, in registers.
#pragma once
#include "traversals/filter/source.cuh"

// A window is a suffix of the leaving rows, a middle, and a prefix of the entering rows. The middle is the same for a
// step's windows: the rows that entered in the last `period` steps, and the *tail* of the step before those.
class SlidingColumns {
public:
  // `checkpoints` has `period` words for each of the block's threads.
  DEVICE SlidingColumns(const Job &job, Words *checkpoints) : checkpoints(checkpoints + threadIdx.x) {
    ROLLED for (u32 i = 0; i < period(job); i++) checkpoint(i) = {};
  }

  DEVICE void slide(const Job &job, const Rows &rows, ColumnCells &cells) {
    const Words older = period(job) ? checkpoint(step) : Words{};
    Words total;
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      const auto cell = [&](u32 row) -> Key & { return cells[i][row / GROUP].rows[row % GROUP]; };
      cell(STEP - 1) = R::merge(R::merge(older.columns[i], newer.columns[i]), tail.columns[i]);
      UNROLLED for (int row = STEP - 2; row >= 0; row--) cell(row) =
          R::merge(cell(row + 1), rows.leaving[row].columns[i]);

      // The tail before lies in each of the step's windows, so it does the prefix no harm.
      Key prefix = tail.columns[i];
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        prefix = R::merge(prefix, rows.entering[row].columns[i]);
        cell(row) = R::merge(cell(row), prefix);
      }
      total.columns[i] = prefix;
    }
    tail = {};
    count_to<0, STEP - 1>(u32(job.outer.size) % STEP, [&](u32 i) { merge(tail, rows.entering[STEP - 1 - i]); });
    if (period(job))
      push(job, total);
  }

private:
  // Those before `step` hold this period's totals. Each of the others covers the period before, from its own step on.
  Words *const checkpoints;
  u32 step = 0;
  // Of this period's totals, and of the last step's tail.
  Words newer = {}, tail = {};

  DEVICE static u32 period(const Job &job) { return u32(job.outer.size) / STEP - 1; }
  DEVICE Words &checkpoint(u32 i) const { return checkpoints[i * blockDim.x]; }

  DEVICE static void merge(Words &into, Words other) {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) into.columns[i] = R::merge(into.columns[i], other.columns[i]);
  }

  DEVICE void push(const Job &job, Words total) {
    merge(newer, checkpoint(step) = total);
    if (++step < period(job))
      return;
    ROLLED for (step--; step > 0; step--) {
      merge(total, checkpoint(step - 1));
      checkpoint(step - 1) = total;
    }
    newer = {};
  }
};
