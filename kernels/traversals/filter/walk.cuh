// The walk of an image filter: a window for each element of a single channel of 32-bit elements, with results of the
// same type. A block works down a strip of the matrix, a few rows at each step: first down the columns, in registers,
// and then along the rows, in shared memory.
//
// How a window moves down a column differs between `filter_extremes` and `filter_sums`. Each gives a *method*:
//
//   Cell, prepared(job, word)   a state in shared memory, and an element as the columns take it
//   columns(job)                an object that has slide(job, rows, cells, losses)
//   Losses, losses()            what bounds the difference between states and their cells
//   rounder(params, run)        an object that has round(states, top, bits), which returns false to give up
//   TOTALS_AT_ONCE              how many totals a thread waits for together
//   barrier(gives_up)           a barrier, which returns whether any thread gives up
#pragma once
#include "traversals/filter/finish.cuh"
#include "traversals/filter/rows.cuh"

extern __shared__ uint4 shared_memory[];

// The shared memory holds a record for each thread, the delayed rows, and then words that are the method's.
DEVICE Words *delay_line() {
  return reinterpret_cast<Words *>(shared_memory + blockDim.x * (FILTER_RECORD_BYTES / CHUNK_BYTES));
}
DEVICE Words *words_of_method(const FilterParams &params) { return delay_line() + params.delayed_rows * blockDim.x; }

// Returns false if the block gave up.
template <class Method> DEVICE bool walk(const FilterParams &params, const Method &method) {
  const Job &job = params.job;
  const Band band(params, blockIdx.x);
  ColumnReader<Method> reader(params, band, delay_line());
  auto down = method.columns(job);
  const SlidingRows<Method> along(params, reinterpret_cast<Record<typename Method::Cell> *>(shared_memory));
  const Run run(band, along.run);
  const RunStore results(params, run);
  const auto rounder = method.rounder(params, run);
  auto losses = method.losses();

  bool gives_up = false;
  // The steps above the band only fill the window.
  int top = -int((u32(job.outer.size) + STEP - 2) / STEP * STEP);
  ROLLED for (reader.request(top); top < int(band.rows); top += STEP) {
    ColumnCells<typename Method::Cell> cells;
    down.slide(job, reader.receive(), cells, losses);
    if (top >= 0)
      along.share(cells);
    reader.request(top + STEP);
    if (top < 0)
      continue;
    if (Method::barrier(gives_up))
      return false;

    OfRun<R::State> windows;
    along.slide(windows, run.windows > 0, losses);
    gives_up = !losses.are_finite();
    if (!gives_up && run.windows > 0) {
      OfRun<u32> bits;
      gives_up = !rounder.round(windows, top + along.group * GROUP, bits);
      results.store(bits, top + along.group * GROUP);
    }
  }
  return !Method::barrier(gives_up);
}
