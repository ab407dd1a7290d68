// Where a block of `filter` works, and what it keeps in shared memory.
#pragma once
#include "blocks/entry.cuh"
#include "core/region.cuh"
#include "core/threads.cuh"

// The identity is all zero.
using Key = R::State;

// A step has two *groups* of rows, and one instruction moves a column's keys of a group: its *cells*.
constexpr u32 GROUPS = FILTER_RUN / FILTER_COLUMNS, STEP = FILTER_STEP, GROUP = STEP / GROUPS;

struct alignas(CHUNK_BYTES) Cells {
  static_assert(GROUP * sizeof(Key) == CHUNK_BYTES);
  Key rows[GROUP];

  DEVICE void add(Cells other) {
    UNROLLED for (u32 row = 0; row < GROUP; row++) rows[row] = R::merge(rows[row], other.rows[row]);
  }
};

// Each of a thread's columns' part of the windows that start in a step's rows.
using ColumnCells = Cells[FILTER_COLUMNS][GROUPS];

// A run of columns, in one group of rows. With an odd number of vectors, neighbouring records share no bank.
struct Record {
  Cells columns[FILTER_RUN], totals[FILTER_LEVELS];
};
static_assert(FILTER_RECORD_BYTES == sizeof(Record) && FILTER_RECORD_BYTES / CHUNK_BYTES % 2 == 1);

// A word for each of a thread's columns.
struct alignas(FILTER_COLUMNS * sizeof(u32)) Words {
  u32 columns[FILTER_COLUMNS];
};
static_assert(sizeof(Words) == FILTER_WORDS_BYTES);

// The block's results: one band of one strip.
struct Band {
  Place first;
  u32 windows, rows;

  DEVICE Band(const FilterParams &params, u32 block) {
    const FilterGrid &grid = params.grid;
    const u32 left = take_digit(block, grid.strips) * u32(grid.windows.value);
    const u32 top = take_digit(block, grid.bands) * u32(grid.rows.value);
    first = {0, left, top, block};
    windows = lesser<u32>(params.job.inner.results.value - left, grid.windows.value);
    rows = lesser<u32>(params.job.outer.results.value - top, grid.rows.value);
  }
};

// A thread's results in one step: a run of neighbouring windows, in each row of a group.
struct Run {
  const Band &band;
  // The first one's column in the band, and how many from there on exist.
  u32 left;
  int windows;

  DEVICE Run(const Band &band, u32 number) : band(band), left(number * FILTER_RUN), windows(band.windows - left) {}
  DEVICE bool exists(u32 row, u32 i) const { return row < band.rows && int(i) < windows; }
};

// Something for each of those results, row by row.
template <class T> using OfRun = T[GROUP * FILTER_RUN];
