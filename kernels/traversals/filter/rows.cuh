// The block slides the window along a step's rows. Each thread takes the windows that
// start in one record. Each of them is a suffix of that run, a middle that they share, and a prefix of the columns that
// follow. The middle is made of the run's last column, the totals of whole runs, and the *head* of one more.
#pragma once
#include "traversals/filter/source.cuh"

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
  DEVICE void slide(OfRun<Key> &windows, bool has_windows) const {
    Record *const own = records + threadIdx.x;
    Cells columns[FILTER_RUN], following[FILTER_RUN - 1] = {};
    UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) columns[i] = own->columns[i];
    own->totals[0] = total_of(columns);
    Cells middle = columns[FILTER_RUN - 1];
    if (has_windows) {
      UNROLLED for (u32 i = 0; i < FILTER_RUN - 1; i++) {
        following[i] = cells_at(own, params.following[i]);
        if (i < u32(params.job.inner.size) % FILTER_RUN)
          middle.add((&cells_at(own, params.head))[i]);
      }
    }
    __syncthreads();
    add_totals(middle, own, has_windows);

    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      Key *const line = windows + row * FILTER_RUN;
      Key suffix = line[FILTER_RUN - 1] = middle.rows[row];
      UNROLLED for (int i = FILTER_RUN - 2; i >= 0; i--) line[i] = suffix = R::merge(suffix, columns[i].rows[row]);
      Key prefix = following[0].rows[row];
      UNROLLED for (u32 i = 1; i < FILTER_RUN; i++) {
        line[i] = R::merge(line[i], prefix);
        if (i + 1 < FILTER_RUN)
          prefix = R::merge(prefix, following[i].rows[row]);
      }
    }
  }

private:
  const FilterParams &params;
  Record *const records;

  DEVICE static const Cells &cells_at(const Record *record, u32 offset) {
    return *reinterpret_cast<const Cells *>(reinterpret_cast<const char *>(record) + offset);
  }

  template <u32 N> DEVICE static Cells total_of(const Cells (&parts)[N]) {
    Cells total = parts[0];
    UNROLLED for (u32 i = 1; i < N; i++) total.add(parts[i]);
    return total;
  }

  DEVICE void add_totals(Cells &middle, Record *own, bool has_windows) const {
    const Record *next = own + 1;
    UNROLLED for (u32 level = 0, apart = 1; level < FILTER_LEVELS; level++, apart *= FILTER_RADIX) {
      if (has_windows) {
        ROLLED for (int left = params.totals[level]; left > 0; left--, next += apart) middle.add(next->totals[level]);
      }
      if (level + 1 == FILTER_LEVELS || params.levels == level + 1)
        return;
      // A total that would reach past the last run is in no window.
      if (run + u32(FILTER_RADIX * apart) <= runs) {
        Cells parts[FILTER_RADIX];
        UNROLLED for (u32 i = 0; i < FILTER_RADIX; i++) parts[i] = own[i * apart].totals[level];
        own->totals[level + 1] = total_of(parts);
      }
      __syncthreads();
    }
  }
};
