// The first part of `filter`: a thread slides the window down its columns. In each step, some rows *enter* the window,
// and those that entered a window's height less one before them *leave* it.
#pragma once
#include "filter_strip.cuh"

// The first of this thread's columns in the strip; the others follow a warp apart. A warp's loads are coalesced in any
// order, and in this one, the lanes that shared memory serves together write to different records.
DEVICE u32 own_column() {
  constexpr u32 RUNS = WARP / FILTER_RUN;
  const u32 lane = threadIdx.x % WARP;
  return (threadIdx.x - lane) * FILTER_COLUMNS + lane % RUNS * FILTER_RUN + lane / RUNS;
}

// An extreme's are keys, and a sum's the elements as they are. Either way, 0 changes no result.
struct Rows {
  Words entering[STEP], leaving[STEP];
};

// Rows count from the band's first. Whatever lies outside the matrix or the band's windows is neutral.
class ColumnReader {
public:
  // `line` has `params.delayed_rows` words for each of the block's threads.
  DEVICE ColumnReader(const FilterParams &params, const Tile &tile, Words *line)
      : params(params), line(line + threadIdx.x) {
    const Job &job = params.job;
    const int left = job.inner.start + tile.first.inner + own_column(), top = job.outer.start + tile.first.outer;
    origin = opaque(region_of(job, tile.first, {left, 0, 0}, {top, 0, 0}).origin);
    first_real = greater(-top, 0);
    end_real = lesser<int>(job.outer.len - top, tile.rows + job.outer.size - 1);
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) is_real[i] = u32(left) + i * WARP < u32(job.inner.len);
    UNROLLED for (u32 row = 0; row < STEP; row++) loaded.entering[row] = loaded.leaving[row] = neutral();
    ROLLED for (u32 row = 0; row < delayed_rows(); row++) this->line[row * blockDim.x] = {};
  }

  // Starts the loads for the step whose first window has this top.
  DEVICE void request(int top) {
    load<false>(loaded.entering, top + int(params.job.outer.size) - 1);
    if (!delayed_rows())
      load<true>(loaded.leaving, top);
  }

  DEVICE Rows receive() {
    Rows rows;
    UNROLLED for (u32 row = 0; row < STEP; row++) rows.entering[row] = prepared(loaded.entering[row]);
    if (delayed_rows()) {
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        Words &slot = *reinterpret_cast<Words *>(reinterpret_cast<char *>(line) + oldest);
        rows.leaving[row] = slot;
        slot = rows.entering[row];
        oldest += blockDim.x * sizeof(Words);
        oldest = lesser<u32>(oldest, oldest - delayed_rows() * blockDim.x * sizeof(Words));
      }
    } else {
      UNROLLED for (u32 row = 0; row < STEP; row++) rows.leaving[row] = prepared(loaded.leaving[row]);
    }
    return rows;
  }

private:
  const FilterParams &params;
  Words *const line;
  // In bytes along the line.
  u32 oldest = 0;
  const char *origin;
  int first_real, end_real;
  bool is_real[FILTER_COLUMNS];
  Rows loaded;

  DEVICE Words prepared(Words words) const {
    UNROLLED for (u32 &word : words.columns) word = IS_SUM ? word : Extreme<u32>::term(params.job, word, 0);
    return words;
  }

  DEVICE u32 delayed_rows() const { return IS_SUM ? 0 : params.delayed_rows; }

  DEVICE Words neutral() const {
    Words words;
    UNROLLED for (u32 &word : words.columns) word = params.job.keys.neutral;
    return words;
  }

  // A column outside the matrix is never loaded, and so stays neutral.
  template <bool IS_LAST_USE> DEVICE void load_row(Words &words, const char *at, bool is_wanted) const {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      const u32 *const element = reinterpret_cast<const u32 *>(at) + i * WARP;
      if (is_wanted && is_real[i])
        words.columns[i] = IS_LAST_USE ? __ldcs(element) : __ldg(element);
    }
  }

  template <bool IS_LAST_USE> DEVICE void load(Words (&rows)[STEP], int first) const {
    const int stride = params.job.outer.stride;
    if (first >= first_real && first + int(STEP) <= end_real) {
      UNROLLED for (int i = 0; i < int(STEP); i++)
          load_row<IS_LAST_USE>(rows[i], stepped(origin, first + i, stride), true);
    } else {
      UNROLLED for (int i = 0; i < int(STEP); i++) {
        rows[i] = neutral();
        load_row<IS_LAST_USE>(rows[i], stepped(origin, first + i, stride),
                              first + i >= first_real && first + i < end_real);
      }
    }
  }
};

// Each column's part of the windows that start in a step's rows.
using ColumnCells = Cells[FILTER_COLUMNS][GROUPS];

template <class Reducer> class SlidingColumns;

// A running sum. A NaN, an infinity or a rounding stays in it after its element has left, as the slack then shows.
template <class Float> class SlidingColumns<QuickSum<Float>> {
public:
  DEVICE SlidingColumns(const Job &, Words *) {}

  DEVICE void slide(const Job &job, const Rows &rows, ColumnCells &cells, Slack &slack) {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        add_term<Sum>(job, sums[i], Sum::term(job, rows.entering[row].columns[i], 0), 0);
        cells[i][row / GROUP].rows[row % GROUP] = sums[i].low;
        add_term<Sum>(job, sums[i], -Sum::term(job, rows.leaving[row].columns[i], 0), 0);
      }
      // A bracket never narrows, so this covers the whole step.
      slack.note(sums[i]);
    }
  }

private:
  using Sum = QuickSum<Float>;
  Bracket sums[FILTER_COLUMNS] = {};
};

// A window is a suffix of the leaving rows, a middle, and a prefix of the entering rows. The middle is the same for a
// step's windows: the rows that entered in the last `period` steps, and the *tail* of the step before those.
template <class E> class SlidingColumns<Extreme<E>> {
public:
  // `slots` has `period` words for each of the block's threads.
  DEVICE SlidingColumns(const Job &job, Words *slots) : slots(slots + threadIdx.x) {
    ROLLED for (u32 i = 0; i < period(job); i++) slot(i) = {};
  }

  DEVICE void slide(const Job &job, const Rows &rows, ColumnCells &cells, Slack &) {
    const Words older = period(job) ? slot(step) : Words{};
    Words total;
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      const auto cell = [&](u32 row) -> Cell & { return cells[i][row / GROUP].rows[row % GROUP]; };
      cell(STEP - 1) = greater(greater(older.columns[i], newer.columns[i]), tail.columns[i]);
      UNROLLED for (int row = STEP - 2; row >= 0; row--) cell(row) =
          greater<u32>(cell(row + 1), rows.leaving[row].columns[i]);

      // The tail before lies in each of the step's windows, so it does the prefix no harm.
      u32 prefix = tail.columns[i];
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        prefix = greater(prefix, rows.entering[row].columns[i]);
        cell(row) = greater<u32>(cell(row), prefix);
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
  Words *const slots;
  u32 step = 0;
  // Of this period's totals, and of the last step's tail.
  Words newer = {}, tail = {};

  DEVICE static u32 period(const Job &job) { return u32(job.outer.size) / STEP - 1; }
  DEVICE Words &slot(u32 i) const { return slots[i * blockDim.x]; }

  DEVICE static void merge(Words &into, Words other) {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) into.columns[i] = greater(into.columns[i], other.columns[i]);
  }

  DEVICE void push(const Job &job, Words total) {
    merge(newer, slot(step) = total);
    if (++step < period(job))
      return;
    ROLLED for (step--; step > 0; step--) {
      merge(total, slot(step - 1));
      slot(step - 1) = total;
    }
    newer = {};
  }
};
