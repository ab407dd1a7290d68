// Reads the columns down which a thread slides the window. In each step, some rows *enter* the window, and those that
// entered a window's height less one before them *leave* it.
#pragma once
#include "blocks/reader.cuh"
#include "traversals/filter/strip.cuh"

// The first of this thread's columns in the strip; the others follow a warp apart. A warp's loads are coalesced in any
// order, and in this one, the lanes that shared memory serves together write to different records.
DEVICE u32 own_column() {
  constexpr u32 RUNS = WARP / FILTER_RUN;
  const u32 lane = lane_in_warp();
  return (threadIdx.x - lane) * FILTER_COLUMNS + lane % RUNS * FILTER_RUN + lane / RUNS;
}

// As keys.
struct Rows {
  Words entering[STEP], leaving[STEP];
};

// Rows count from the band's first. Whatever lies outside the matrix or the band's windows is the filler.
class ColumnReader {
public:
  // `line` has `params.delayed_rows` words for each of the block's threads.
  DEVICE ColumnReader(const FilterParams &params, const Band &band, Words *line)
      : params(params), line(line + threadIdx.x) {
    const Job &job = params.job;
    const int left = job.inner.start + band.first.inner + own_column(), top = job.outer.start + band.first.outer;
    origin = opaque(region_of(job, band.first, {left, 0, 0}, {top, 0, 0}).origin);
    first_real = greater(-top, 0);
    end_real = lesser<int>(job.outer.len - top, band.rows + job.outer.size - 1);
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) is_real[i] = u32(left) + i * WARP < u32(job.inner.len);
    UNROLLED for (u32 row = 0; row < STEP; row++) loaded.entering[row] = loaded.leaving[row] = fillers();
    ROLLED for (u32 row = 0; row < params.delayed_rows; row++) this->line[row * blockDim.x] = {};
  }

  // Starts the loads for the step whose first window has this top.
  DEVICE void request(int top) {
    read<Caching::KEEP>(loaded.entering, top + int(params.job.outer.size) - 1);
    if (!params.delayed_rows)
      read<Caching::STREAM>(loaded.leaving, top);
  }

  DEVICE Rows receive() {
    Rows rows;
    UNROLLED for (u32 row = 0; row < STEP; row++) rows.entering[row] = keys_of(loaded.entering[row]);
    if (params.delayed_rows) {
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        Words &slot = *reinterpret_cast<Words *>(reinterpret_cast<char *>(line) + oldest);
        rows.leaving[row] = slot;
        slot = rows.entering[row];
        oldest += blockDim.x * sizeof(Words);
        oldest = lesser<u32>(oldest, oldest - params.delayed_rows * blockDim.x * sizeof(Words));
      }
    } else {
      UNROLLED for (u32 row = 0; row < STEP; row++) rows.leaving[row] = keys_of(loaded.leaving[row]);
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

  DEVICE Words keys_of(Words words) const {
    UNROLLED for (u32 &word : words.columns) word = R::of(params.job, element_in<u32>(word));
    return words;
  }

  DEVICE Words fillers() const {
    Words words;
    UNROLLED for (u32 &word : words.columns) word = params.job.filler;
    return words;
  }

  // A column outside the matrix is never loaded, and so keeps the filler.
  template <Caching CACHING> DEVICE void read_row(Words &words, const char *at, bool is_wanted) const {
    UNROLLED for (u32 i = 0; i < FILTER_COLUMNS; i++) {
      if (is_wanted && is_real[i])
        words.columns[i] = load<u32, CACHING>(at + i * WARP * sizeof(u32));
    }
  }

  template <Caching CACHING> DEVICE void read(Words (&rows)[STEP], int first) const {
    const int stride = params.job.outer.stride;
    if (first >= first_real && first + int(STEP) <= end_real) {
      UNROLLED for (int i = 0; i < int(STEP); i++) read_row<CACHING>(rows[i], stepped(origin, first + i, stride), true);
    } else {
      UNROLLED for (int i = 0; i < int(STEP); i++) {
        rows[i] = fillers();
        read_row<CACHING>(rows[i], stepped(origin, first + i, stride), first + i >= first_real && first + i < end_real);
      }
    }
  }
};
