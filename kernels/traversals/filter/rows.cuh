// The block slides the window along a step's rows. Each thread takes the windows that
// start in one record. Each of them is a suffix of that run, a middle that they share, and a prefix of the columns that
// follow. The middle is made of the run's last column, the totals of whole runs, and the *head* of one more.
#pragma once
#include "traversals/filter/columns.cuh"

template <class Method> class SlidingRows {
  using State = R::State;
  using Cells = ::Cells<typename Method::Cell>;
  using Record = ::Record<typename Method::Cell>;
  using Losses = typename Method::Losses;

public:
  // The records of each group lie in a row, and this thread's is the `run`-th of its own.
  const u32 runs = blockDim.x / GROUPS, group = threadIdx.x >= runs, run = threadIdx.x - group * runs;
  static_assert(GROUPS == 2);

  DEVICE SlidingRows(const FilterParams &params, Record *records) : params(params), records(records) {}

  // A barrier must follow.
  DEVICE void share(const ColumnCells<typename Method::Cell> &cells) const {
    const u32 column = own_column();
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      UNROLLED for (u32 g = 0; g < GROUPS; g++) records[g * runs + column / FILTER_RUN + i * (WARP / FILTER_RUN)]
          .columns[column % FILTER_RUN] = cells[i][g];
    }
  }

  // The whole block calls it. Afterwards the columns may be shared again, but the totals are still being read.
  DEVICE void slide(OfRun<State> &windows, bool has_windows, Losses &losses) const {
    Record *const own = records + threadIdx.x;
    // Cells take fewer registers than states, so these wait as they are until the middle is known.
    Cells columns[FILTER_RUN], following[FILTER_RUN - 1] = {};
    UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) columns[i] = own->columns[i];
    own->totals[0] = total_of(columns, losses);
    States middle = states_of(columns[FILTER_RUN - 1]);
    if (has_windows) {
      UNROLLED for (u32 i = 0; i < FILTER_RUN - 1; i++) {
        following[i] = cells_at(own, params.following[i]);
        if (i < u32(params.job.inner.size) % FILTER_RUN)
          add(middle, (&cells_at(own, params.head))[i]);
      }
    }
    losses.publish();
    __syncthreads();
    add_totals(middle, own, has_windows, losses);
    losses.learn();

    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      State *const line = windows + row * FILTER_RUN;
      State suffix = line[FILTER_RUN - 1] = R::merge(middle.rows[row], losses.allowance(params.window_cells));
      UNROLLED for (int i = FILTER_RUN - 2; i >= 0; i--) line[i] = suffix =
          R::merge(suffix, State(columns[i].rows[row]));
      State prefix = State(following[0].rows[row]);
      UNROLLED for (u32 i = 1; i < FILTER_RUN; i++) {
        line[i] = R::merge(line[i], prefix);
        if (i + 1 < FILTER_RUN)
          prefix = R::merge(prefix, State(following[i].rows[row]));
      }
    }
  }

private:
  struct States {
    State rows[GROUP];
  };
  const FilterParams &params;
  Record *const records;

  DEVICE static const Cells &cells_at(const Record *record, u32 offset) {
    return *reinterpret_cast<const Cells *>(reinterpret_cast<const char *>(record) + offset);
  }

  DEVICE static States states_of(Cells cells) {
    States states;
    UNROLLED for (u32 row = 0; row < GROUP; row++) states.rows[row] = State(cells.rows[row]);
    return states;
  }

  DEVICE static void add(States &states, Cells cells) {
    UNROLLED for (u32 row = 0; row < GROUP; row++) states.rows[row] =
        R::merge(states.rows[row], State(cells.rows[row]));
  }

  template <u32 N> DEVICE static Cells total_of(const Cells (&parts)[N], Losses &losses) {
    States total = states_of(parts[0]);
    UNROLLED for (u32 i = 1; i < N; i++) add(total, parts[i]);
    Cells cells;
    UNROLLED for (u32 row = 0; row < GROUP; row++) cells.rows[row] = losses.narrow(total.rows[row]);
    return cells;
  }

  DEVICE void add_totals(States &middle, Record *own, bool has_windows, Losses &losses) const {
    constexpr int AT_ONCE = Method::TOTALS_AT_ONCE;
    const Record *next = own + 1;
    UNROLLED for (u32 level = 0, apart = 1; level < FILTER_LEVELS; level++, apart *= FILTER_RADIX) {
      if (has_windows) {
        ROLLED for (int left = params.totals[level]; left > 0; left -= AT_ONCE) {
          Cells totals[AT_ONCE];
          UNROLLED for (int i = 0; i < AT_ONCE; i++) totals[i] = i < left ? next[i * apart].totals[level] : Cells{};
          UNROLLED for (const Cells &total : totals) add(middle, total);
          next += lesser<int>(left, AT_ONCE) * apart;
        }
      }
      if (level + 1 == FILTER_LEVELS || params.levels == level + 1)
        return;
      // A total that would reach past the last run is in no window.
      if (run + u32(FILTER_RADIX * apart) <= runs) {
        Cells parts[FILTER_RADIX];
        UNROLLED for (u32 i = 0; i < FILTER_RADIX; i++) parts[i] = own[i * apart].totals[level];
        own->totals[level + 1] = total_of(parts, losses);
      }
      losses.publish();
      __syncthreads();
    }
  }
};
