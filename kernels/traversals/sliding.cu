// For the extremes of windows that overlap, at a cost that hardly depends on their size: the van Herk-Gil-Werman
// scheme, in which each window is a suffix merged with a prefix. States are only ever merged, never taken apart, so an
// element reaches no window but its own.
//
// A block works down a strip of the matrix, a few rows at each step. Each thread slides the window down its own column;
// the block slides it along the rows, in shared memory; and each thread finishes the windows that start in its column.
//
// Where a window is far higher or wider than a block's share, earlier launches of this kernel fold its middle.
#include "traversals/sliding/columns.cuh"
#include "traversals/sliding/finish.cuh"
#include "traversals/sliding/fold.cuh"
#include "traversals/sliding/rows.cuh"

extern __shared__ uint4 shared_memory[];

DEVICE void slide(const Job &job, const Strips &strips, const char *scratch) {
  const Column column(job, strips);
  Record *const records = reinterpret_cast<Record *>(shared_memory);
  SlidingColumn down(job, strips, column, reinterpret_cast<State *>(records + blockDim.x + STEP));
  const SlidingRows along = {job, strips, column, records, scratch};
  const Finisher finisher(job, strips, column);
  if (column.is_real)
    down.begin(scratch);

  StepStates states;
  Starts starts = {0, 0};
  // `next` is the next row where a window starts, counted from the step's first.
  ROLLED for (u32 row = 0, next = 0;; row += STEP) {
    // A step's loads are in flight while the one before is finished.
    if (column.is_real && row < column.rows)
      down.read(row);
    if (starts.rows) {
      along.slide(states, starts);
      finisher.finish(states, starts, records[column.record]);
      starts.result += __popc(starts.rows);
    }
    if (row >= column.rows)
      return;
    if (column.is_real) {
      down.slide(states);
    } else {
      UNROLLED for (State &state : states) state = R::identity();
    }
    starts.rows = strips.starts << lesser(next, STEP) & rows_before(column.rows - row);
    next += __popc(starts.rows) * strips.row_step - STEP;
  }
}

KERNEL(const __grid_constant__ SlidingParams params, char *scratch, NoMembers,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  if (params.fold.entries)
    fold(params.job, params.fold, scratch);
  else
    slide(params.job, params.strips, scratch);
}
