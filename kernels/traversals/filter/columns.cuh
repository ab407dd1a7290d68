// A thread slides the window down its column, in registers. Each step gives the states of the windows that end in its
// entering rows.
#pragma once
#include "traversals/filter/column.cuh"

template <class P, bool = P::IS_IDEMPOTENT> class SlidingColumns;

// A running sum gains the row that enters, and then loses the one that entered a window's height less one before.
template <class P> class SlidingColumns<P, false> {
public:
  DEVICE SlidingColumns(const Job &job, States *) {
    UNROLLED for (u32 i = 0; i < P::REGISTERS; i++) sums.registers[i] =
        P::spread(prepared_blank(job), i) * u32(job.outer.size - 1);
  }

  DEVICE void slide(const Job &, const Rows &rows, States (&states)[STEP]) {
    UNROLLED for (u32 row = 0; row < STEP; row++) {
      UNROLLED for (u32 i = 0; i < P::REGISTERS; i++) {
        states[row].registers[i] = P::merge(sums.registers[i], P::spread(rows.entering[row], i));
        sums.registers[i] = states[row].registers[i] - P::spread(rows.leaving[row], i);
      }
    }
  }

private:
  States sums;
};

// By the van Herk-Gil-Werman scheme, a window is a suffix of the leaving rows, a middle, and a prefix of the entering
// rows. The middle is the same for a step's windows: the rows that entered in the last `period` steps, and the *tail*
// of the step before those.
//
// A window lower than a step is merged row by row instead. Its leaving rows are those of the step before.
template <class P> class SlidingColumns<P, true> {
public:
  // `checkpoints` has `period` states for each of the block's threads.
  DEVICE SlidingColumns(const Job &job, States *checkpoints) : checkpoints(checkpoints + threadIdx.x) {
    ROLLED for (int i = 0; i < period(job); i++) checkpoint(i) = {};
  }

  DEVICE void slide(const Job &job, const Rows &rows, States (&states)[STEP]) {
    States all[2 * STEP];
    UNROLLED for (u32 row = 0; row < 2 * STEP; row++) {
      UNROLLED for (u32 i = 0; i < P::REGISTERS; i++) all[row].registers[i] =
          P::spread(row < STEP ? rows.leaving[row] : rows.entering[row - STEP], i);
    }
    if (period(job) < 0)
      merge_taps(job.outer.size, all, states);
    else
      join_suffix_and_prefix(job, all, all + STEP, states);
  }

private:
  // Those before `step` hold this period's totals. Each of the others covers the period before, from its own step on.
  States *const checkpoints;
  int step = 0;
  // Of this period's totals, and of the last step's tail.
  States newer = {}, tail = {};

  DEVICE static int period(const Job &job) { return int(u32(job.outer.size) / STEP) - 1; }
  DEVICE States &checkpoint(u32 i) const { return checkpoints[i * blockDim.x]; }

  template <class... Others> DEVICE static States merged(States states, Others... others) {
    UNROLLED for (u32 i = 0; i < P::REGISTERS; i++) states.registers[i] =
        P::merge(states.registers[i], others.registers[i]...);
    return states;
  }

  // Each height has its own code, in which the compiler shares the triples among the windows.
  template <u32 HEIGHT = STEP - 1>
  DEVICE static void merge_taps(u32 height, const States (&all)[2 * STEP], States (&states)[STEP]) {
    if constexpr (HEIGHT > 1) {
      if (height < HEIGHT)
        return merge_taps<HEIGHT - 1>(height, all, states);
    }
    const auto triple = [&](u32 last) { return merged(all[last], all[last - 1], all[last - 2]); };
    UNROLLED for (u32 row = 0; row < STEP; row++) {
      const u32 last = STEP + row, first = last + 1 - HEIGHT;
      static_assert(STEP <= 8, "two triples and a row make the highest");
      states[row] = HEIGHT == 1   ? all[last]
                    : HEIGHT == 2 ? merged(all[last], all[first])
                    : HEIGHT == 3 ? triple(last)
                    : HEIGHT == 4 ? merged(triple(last), all[first])
                    : HEIGHT == 5 ? merged(triple(last), all[first + 1], all[first])
                    : HEIGHT == 6 ? merged(triple(last), triple(last - 3))
                                  : merged(triple(last), triple(last - 3), all[first]);
    }
  }

  DEVICE void join_suffix_and_prefix(const Job &job, const States *leaving, const States *entering,
                                     States (&states)[STEP]) {
    states[STEP - 1] = merged(period(job) ? checkpoint(step) : States{}, newer, tail);
    UNROLLED for (int row = STEP - 2; row >= 0; row--) states[row] = merged(states[row + 1], leaving[row]);

    // The tail before lies in each of the step's windows, so it does the prefix no harm.
    States prefix = tail;
    UNROLLED for (u32 row = 0; row < STEP; row += 2) {
      states[row] = merged(states[row], prefix, entering[row]);
      prefix = merged(prefix, entering[row], entering[row + 1]);
      states[row + 1] = merged(states[row + 1], prefix);
    }
    tail = {};
    count_to<0, STEP - 1>(u32(job.outer.size) % STEP, [&](u32 i) { tail = merged(tail, entering[STEP - 1 - i]); });
    if (period(job))
      push(job, prefix);
  }

  DEVICE void push(const Job &job, States total) {
    newer = merged(newer, checkpoint(step) = total);
    if (++step < period(job))
      return;
    ROLLED for (step--; step > 0; step--) checkpoint(step - 1) = total = merged(total, checkpoint(step - 1));
    newer = {};
  }
};
