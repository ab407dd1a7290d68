// Where a block of `filter` works, and what it keeps in shared memory.
#pragma once
#include "reducer.cuh"

using R = REDUCER;
using State = R::State;
constexpr bool IS_SUM = std::is_same_v<State, Bracket>;

// A state in shared memory. Of a bracket, that is the lower end alone: see `Slack`.
using Cell = std::conditional_t<IS_SUM, double, State>;

// A step has two *groups* of rows. One instruction moves a column's cells of a group.
constexpr u32 GROUP = CHUNK_BYTES / sizeof(Cell), GROUPS = FILTER_RUN / FILTER_COLUMNS, STEP = GROUPS * GROUP;

struct alignas(CHUNK_BYTES) Cells {
  Cell rows[GROUP];
};

// A run of columns, in one group of rows. With an odd number of vectors, neighbouring records share no bank.
struct Record {
  Cells columns[FILTER_RUN], totals[FILTER_LEVELS];
};
static_assert(sizeof(Record) == FILTER_RECORD_BYTES && sizeof(Record) / CHUNK_BYTES % 2 == 1);

// A word for each of a thread's columns.
struct alignas(FILTER_COLUMNS * sizeof(u32)) Words {
  u32 columns[FILTER_COLUMNS];
};
static_assert(sizeof(Words) == FILTER_WORDS_BYTES);

// The block's results.
struct Tile {
  Place first;
  u32 windows, rows;

  DEVICE Tile(const FilterParams &params, u32 block) {
    const FilterGrid &grid = params.grid;
    const u32 left = take_digit(block, grid.strips) * u32(grid.windows.value);
    const u32 top = take_digit(block, grid.bands) * u32(grid.rows.value);
    first = {0, left, top, block};
    windows = lesser<u32>(params.job.inner.results.value - left, grid.windows.value);
    rows = lesser<u32>(params.job.outer.results.value - top, grid.rows.value);
  }
};

// Bounds what a block has lost by keeping only the lower ends of brackets. Ordinary data loses nothing. Widths are
// kept as the upper halves of their doubles, which order as integers, with infinities and NaNs on top.
class Slack {
public:
  // `widest` is the block's, and starts at 0.
  DEVICE explicit Slack(u32 &widest) : widest(widest) {}

  DEVICE Cell narrow(State state) {
    note(state);
    return cell_of(state);
  }

  DEVICE void note(u32) {}
  DEVICE void note(Bracket sum) { noted = greater<u32>(noted, __double2hiint(sum.high - sum.low)); }

  // Barriers separate `publish` from `learn`.
  DEVICE void publish() {
    if (IS_SUM && noted > known)
      atomicMax(&widest, noted);
  }
  DEVICE void learn() { known = IS_SUM ? widest : 0; }

  DEVICE bool is_finite() const { return known < 0x7ff00000; }

  // A state that adds all that so many cells can have lost. The count leaves room for the widths' lower halves.
  template <class S = State> DEVICE S allowance(double cells) const {
    if constexpr (IS_SUM)
      return S{0, __hiloint2double(known, 0) * cells};
    else
      return R::identity();
  }

private:
  u32 &widest;
  u32 noted = 0, known = 0;

  DEVICE static u32 cell_of(u32 key) { return key; }
  DEVICE static double cell_of(Bracket sum) { return sum.low; }
};
