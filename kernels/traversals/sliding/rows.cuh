// The second part of `sliding`: the block slides the window along a step's rows, in shared memory.
//
// For a wide window, each thread takes a *run* of neighbouring pixels in one row. A window that starts there is a
// suffix of that run, a middle that is the same for all of them, and a prefix of the pixels that follow. The middle is
// made of whole runs and the *head* of one more. Many runs are taken through levels of totals, each four times as wide.
#pragma once
#include "traversals/sliding/strip.cuh"

struct SlidingRows {
  const Job &job;
  const Strips &strips;
  const Column &column;
  Record *const records;
  const char *const scratch;

  // Turns a column's states into those of the windows that start there. The whole block calls it, and afterwards each
  // thread has its column's rows in shared memory to itself.
  DEVICE void slide(StepStates &states, Starts starts) const {
    if (strips.width == 1)
      return;
    Record &own = records[column.record];
    UNROLLED for (u32 row = 0; row < STEP; row++) own.rows[row] = states[row];
    __syncthreads();
    if (strips.width < STEP) {
      add_neighbours(states, &own);
      __syncthreads();
    } else {
      slide_run(starts);
      __syncthreads();
      UNROLLED for (u32 row = 0; row < STEP; row++) states[row] = own.rows[row];
    }
  }

private:
  DEVICE void add_neighbours(StepStates &states, const Record *record) const {
    ROLLED for (u32 left = column.has_window ? strips.width - 1 : 0; left > 0; left--) {
      record += strips.pixel_records;
      UNROLLED for (u32 row = 0; row < STEP; row++) states[row] = R::merge(states[row], record->rows[row]);
    }
  }

  // The channels lie one after another here, as one long row. Windows that reach from one into the next are never used.
  DEVICE void slide_run(Starts starts) const {
    const u32 row = threadIdx.x % STEP, first = threadIdx.x - row, overhang = strips.width % STEP;
    const bool has_windows = first + strips.width <= blockDim.x;
    Record *const run = records + first;

    StepStates windows;
    UNROLLED for (u32 i = 0; i < STEP; i++) windows[i] = run[i].rows[row];
    if (overhang) {
      State head = windows[0];
      count_to<1, STEP - 1>(overhang, [&](u32 i) { head = R::merge(head, windows[i]); });
      records[threadIdx.x].head = head;
    }
    UNROLLED for (int i = STEP - 2; i >= 0; i--) windows[i] = R::merge(windows[i], windows[i + 1]);
    if (strips.width >= 2 * STEP)
      records[threadIdx.x].totals[0] = windows[0];
    if (has_windows) {
      const Record *const following = run + strips.width;
      State prefix = following[0].rows[row];
      UNROLLED for (u32 i = 1; i < STEP; i++) {
        windows[i] = R::merge(windows[i], prefix);
        if (i + 1 < STEP)
          prefix = R::merge(prefix, following[i].rows[row]);
      }
    }
    __syncthreads();

    State middle = R::identity();
    if (has_windows && overhang)
      middle = records[threadIdx.x + strips.width - overhang].head;
    // Used where it is loaded: a later wait for it would also wait for the next step's rows.
    if (strips.gap && starts.rows & 1 << row)
      middle = R::merge(middle, gap(starts.result + __popc(starts.rows & rows_before(row))));
    if (strips.width >= 2 * STEP)
      add_runs(middle, strips.width / STEP - 1, has_windows);
    if (has_windows) {
      UNROLLED for (u32 i = 0; i < STEP; i++) run[i].rows[row] = R::merge(windows[i], middle);
    }
  }

  // What the strip left out of this run's channel, in one of the band's rows of results. The table fits the scratch
  // memory, and so 32 bits.
  DEVICE State gap(u32 result) const {
    const Column first(job, strips, pinned(blockIdx.x), 0);
    const u32 channels = job.channels.len,
              channel = lesser(u32(first.place.channel) + pinned(threadIdx.x) / strips.pixels, channels - 1);
    const u32 row = u32(first.place.batch) * u32(job.outer.results.value) + u32(first.place.outer) + result;
    const State *const table = reinterpret_cast<const State *>(scratch + strips.gaps_offset);
    return table[(row * u32(strips.count.value) + first.strip) * channels + channel];
  }

  // Adds the `count` runs after this thread's.
  DEVICE void add_runs(State &state, u32 count, bool has_windows) const {
    constexpr u32 RADIX = SLIDING_RADIX;
    ROLLED for (u32 level = 0, apart = STEP, next = threadIdx.x + STEP;; level ^= 1, apart *= RADIX) {
      const u32 taken = count < 3 * RADIX ? count : count % RADIX;
      ROLLED for (u32 left = has_windows ? taken : 0; left > 0; left--, next += apart) state =
          R::merge(state, records[next].totals[level]);
      count = (count - taken) / RADIX;
      if (count == 0)
        return;
      // A total that would reach past the last thread is in no window.
      if (threadIdx.x + (RADIX - 1) * apart < blockDim.x) {
        const Record *const parts = records + threadIdx.x;
        State total = parts->totals[level];
        UNROLLED for (u32 i = 1; i < RADIX; i++) total = R::merge(total, parts[i * apart].totals[level]);
        records[threadIdx.x].totals[level ^ 1] = total;
      }
      __syncthreads();
    }
  }
};
