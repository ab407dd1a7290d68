// The second part of `filter`: the block slides the window along a step's rows. Each thread takes the windows that
// start in one record. Each of them is a suffix of that run, a middle that they share, and a prefix of the columns that
// follow. The middle is made of the totals of whole runs, and of the *head* of one more.
#pragma once
#include "filter_columns.cuh"

// The states of the windows that start in a record.
using Windows = State[GROUP][FILTER_RUN];

class SlidingRows {
public:
  // The records of each group lie in a row, and this thread's is the `run`-th of its own.
  const u32 runs = blockDim.x / GROUPS, group = threadIdx.x >= runs, run = threadIdx.x - group * runs;
  static_assert(GROUPS == 2);

  DEVICE SlidingRows(const FilterParams &params, Record *records) : params(params), records(records) {}

  // A barrier must follow.
  DEVICE void share(const ColumnCells &cells) const {
    const u32 column = own_column();
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      UNROLLED for (u32 g = 0; g < GROUPS; g++) records[g * runs + column / FILTER_RUN + i * (WARP / FILTER_RUN)]
          .columns[column % FILTER_RUN] = cells[i][g];
    }
  }

  // The whole block calls it. Afterwards the columns may be shared again, but the totals are still being read.
  DEVICE void slide(Windows &windows, bool has_windows, Slack &slack) const {
    Record *const own = records + threadIdx.x;
    Middle middle;
    UNROLLED for (State &state : middle) state = R::identity();

    add_suffixes(windows, *own, slack);
    if (has_windows) {
      add_prefixes(windows, own);
      count_to<0, FILTER_RUN - 1>(u32(params.job.inner.size) % FILTER_RUN,
                                  [&](u32 i) { (i == 0 ? set : add)(middle, (&cells_at(own, params.head))[i]); });
    }
    slack.publish();
    __syncthreads();
    add_totals(middle, own, has_windows, slack);
    slack.learn();
    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      const State shared = R::merge(middle[row], slack.allowance(params.window_cells));
      UNROLLED for (State &window : windows[row]) window = R::merge(window, shared);
    }
  }

private:
  using Middle = State[GROUP];
  const FilterParams &params;
  Record *const records;

  DEVICE static const Cells &cells_at(const Record *record, u32 offset) {
    return *reinterpret_cast<const Cells *>(reinterpret_cast<const char *>(record) + offset);
  }

  DEVICE static void add(Middle &states, Cells cells) {
    UNROLLED for (u32 row = 0; row < GROUP; row++) states[row] = R::merge(states[row], R::state_of(cells.rows[row]));
  }

  DEVICE static void set(Middle &states, Cells cells) {
    UNROLLED for (u32 row = 0; row < GROUP; row++) states[row] = R::state_of(cells.rows[row]);
  }

  DEVICE static Cells narrow(const Middle &states, Slack &slack) {
    Cells cells;
    UNROLLED for (u32 row = 0; row < GROUP; row++) cells.rows[row] = slack.narrow(states[row]);
    return cells;
  }

  // Also leaves the run's total.
  DEVICE static void add_suffixes(Windows &windows, Record &own, Slack &slack) {
    Middle suffix;
    UNROLLED for (int i = FILTER_RUN - 1; i >= 0; i--) {
      (i == FILTER_RUN - 1 ? set : add)(suffix, own.columns[i]);
      UNROLLED for (u32 row = 0; row < GROUP; row++) windows[row][i] = suffix[row];
    }
    own.totals[0] = narrow(suffix, slack);
  }

  DEVICE void add_prefixes(Windows &windows, const Record *own) const {
    Middle prefix;
    UNROLLED for (u32 i = 1; i < FILTER_RUN; i++) {
      (i == 1 ? set : add)(prefix, cells_at(own, params.following[i - 1]));
      UNROLLED for (u32 row = 0; row < GROUP; row++) windows[row][i] = R::merge(windows[row][i], prefix[row]);
    }
  }

  DEVICE void add_totals(Middle &middle, Record *own, bool has_windows, Slack &slack) const {
    const Record *next = own + 1;
    UNROLLED for (u32 level = 0, apart = 1; level < FILTER_LEVELS; level++, apart *= FILTER_RADIX) {
      if (has_windows) {
        ROLLED for (u32 left = params.totals[level]; left > 0; left--, next += apart) add(middle, next->totals[level]);
      }
      if (level + 1 == FILTER_LEVELS || params.levels == level + 1)
        return;
      // A total that would reach past the last run is in no window.
      if (run + u32(FILTER_RADIX * apart) <= runs) {
        Middle total;
        UNROLLED for (u32 i = 0; i < FILTER_RADIX; i++)(i == 0 ? set : add)(total, own[i * apart].totals[level]);
        own->totals[level + 1] = narrow(total, slack);
      }
      slack.publish();
      __syncthreads();
    }
  }
};
