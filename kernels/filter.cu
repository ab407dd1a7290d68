// For the windows of an image filter: one for each element of a single channel of 32-bit elements, with results of the
// same type. A block works down a strip of the matrix, a few rows at each step: first down the columns, in registers,
// and then along the rows, in shared memory.
//
// Its sums are quick where data is ordinary. A block gives up if it meets a NaN or an infinity, or has many unsettled
// sums, and a launch of `slide` follows that takes over.
#include "filter_finish.cuh"

extern __shared__ uint4 shared_memory[];

// Returns false if the block gave up.
DEVICE bool filter(const FilterParams &params, Record *records, Words *line, Words *slots, u32 &widest,
                   Unsettled unsettled) {
  const Job &job = params.job;
  const Tile tile(params, blockIdx.x);
  ColumnReader reader(params, tile, line);
  SlidingColumns<R> down(job, slots);
  const SlidingRows along(params, records);
  const Finisher finisher(params, tile, along.run, unsettled);
  Slack slack(widest);

  bool gives_up = false;
  // The steps above the band only fill the window.
  int top = -int((u32(job.outer.size) + STEP - 2) / STEP * STEP);
  ROLLED for (reader.request(top); top < int(tile.rows); top += STEP) {
    ColumnCells cells;
    down.slide(job, reader.receive(), cells, slack);
    if (top >= 0)
      along.share(cells);
    reader.request(top + STEP);
    if (top < 0)
      continue;
    if (!IS_SUM)
      __syncthreads();
    else if (__syncthreads_or(gives_up))
      return false;

    Windows windows;
    along.slide(windows, finisher.windows > 0, slack);
    gives_up = !slack.is_finite() || (finisher.windows > 0 && !finisher.finish(windows, top + along.group * GROUP));
  }
  return !IS_SUM || !__syncthreads_or(gives_up);
}

template <class R> DEVICE void conclude(const FilterParams &params, char *scratch, bool is_done, Unsettled unsettled) {
  if constexpr (!R::ALWAYS_SETTLES) {
    if (threadIdx.x == 0)
      reinterpret_cast<u32 *>(scratch + params.grid.flags_offset)[blockIdx.x] = !is_done;
    if (is_done)
      redo_listed<R>(params, unsettled);
  }
}

extern "C" __global__ void __launch_bounds__(FILTER_BLOCK, 1)
    KERNEL_NAME(const __grid_constant__ FilterParams params, char *scratch) {
  __shared__ u32 widest, unsettled_count;
  if (IS_SUM && threadIdx.x == 0)
    widest = unsettled_count = 0;
  Record *const records = reinterpret_cast<Record *>(shared_memory);
  Words *const line = reinterpret_cast<Words *>(records + blockDim.x);
  // What follows the line holds an extreme's slots, or a sum's list.
  Words *const rest = line + params.delayed_rows * blockDim.x;
  const Unsettled unsettled = {unsettled_count, rest->columns};
  conclude<R>(params, scratch, filter(params, records, line, rest, widest, unsettled), unsettled);
}
