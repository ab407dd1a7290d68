// The extremes of an image filter: a window for each element of a single channel of 32-bit elements, with results of
// the same type. A block works down a strip of the matrix, a few rows at each step, by the van Herk-Gil-Werman scheme:
// first down the columns, in registers, and then along the rows, in shared memory.
#include "traversals/filter/columns.cuh"
#include "traversals/filter/finish.cuh"
#include "traversals/filter/rows.cuh"

// A record for each thread, the delayed rows, and then the checkpoints.
extern __shared__ uint4 shared_memory[];

KERNEL(const __grid_constant__ FilterParams params, char *) {
  const Job &job = params.job;
  const Band band(params, blockIdx.x);
  Record *const records = reinterpret_cast<Record *>(shared_memory);
  Words *const delay_line = reinterpret_cast<Words *>(records + blockDim.x);
  ColumnReader reader(params, band, delay_line);
  SlidingColumns down(job, delay_line + params.delayed_rows * blockDim.x);
  const SlidingRows along(params, records);
  const Run run(band, along.run);
  const RunStore results(params, run);

  // The steps above the band only fill the window.
  int top = -int((u32(job.outer.size) + STEP - 2) / STEP * STEP);
  ROLLED for (reader.request(top); top < int(band.rows); top += STEP) {
    ColumnCells cells;
    down.slide(job, reader.receive(), cells);
    if (top >= 0)
      along.share(cells);
    reader.request(top + STEP);
    if (top < 0)
      continue;
    __syncthreads();

    OfRun<Key> windows;
    along.slide(windows, run.windows > 0);
    if (run.windows > 0)
      results.write(windows, top + along.group * GROUP);
  }
}
