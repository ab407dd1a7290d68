// Image filters: a window for each element, with results of the elements' type. A block works down a strip of the
// matrix, a few rows at each step: first down the columns, in registers, and then along the rows, in shared memory.
//
// A row's channels count as columns, and each thread takes one word of them, whose states are packed. So narrow
// elements cost about as much for each byte as wide ones, in any number of channels.
#include "traversals/filter/columns.cuh"
#include "traversals/filter/finish.cuh"
#include "traversals/filter/source.cuh"

KERNEL(const __grid_constant__ FilterParams params, char *, NoMembers, const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Job &job = params.job;
  const Column column(params);
  // The delayed rows follow the board's records, and the checkpoints follow those.
  Prepared *const delay_line = reinterpret_cast<Prepared *>(reinterpret_cast<Record *>(shared_memory) + blockDim.x);
  ColumnReader reader(params, column, delay_line);
  SlidingColumns<P> down(job, reinterpret_cast<States *>(delay_line + params.delayed_rows * blockDim.x));
  Board board;
  const Finisher finisher(params, column);

  // The first step only starts the loads, and the others above the band only fill the window.
  const int first_top = -int((u32(job.outer.size) + 2 * STEP - 2) / STEP * STEP);
  ROLLED for (int top = first_top; top < int(column.rows); top += STEP) {
    const Rows rows = reader.receive(top);
    reader.request(top + STEP);
    States states[STEP];
    down.slide(job, rows, states);
    if (top < 0)
      continue;
    Windows<P> windows(states);
    windows.widen(params, board);
    finisher.write(windows, top, board);
  }
}
