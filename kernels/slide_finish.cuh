// The last part of `slide`: a thread writes the results that start in its column. Neighbouring threads have
// neighbouring results, so their stores are coalesced whatever the alignment.
#pragma once
#include "slide_strip.cuh"
#include "slide_usual.cuh"

// As taps_of, for an axis without dilation.
DEVICE Taps undilated_taps(const Axis &axis, u64 result) {
  const i64 start = axis.start + result * axis.step, end = start + u64(axis.size), first = greater<i64>(start, 0);
  return {first, u64(lesser(end, axis.len)) - first,
          u64(lesser(end, axis.counted_end)) - greater(start, axis.counted_start)};
}

// Rows of results within a band. None, as long as `end` is 0.
struct ResultRows {
  u32 first = ~0u / 2, end = 0;
};

// No float result has its top 16 bits set, as UNSETTLED has.
DEVICE bool is_marked(const char *value, u32 bytes) {
  return *reinterpret_cast<const u16 *>(value + bytes - 2) == 0xffff;
}

class Finisher {
public:
  // Those that hold all of this thread's unsettled sums.
  ResultRows unsettled;

  DEVICE Finisher(const Job &job, const Strips &strips, const Column &column)
      : job(job), strips(strips), column(column),
        usual(job, target_at(column.place, {0, u64(job.outer.size), u64(job.outer.size)})),
        values(target_at(column.place, {}).value) {}

  // For the step from the row `top` on. The whole warp calls it.
  DEVICE void finish(const Patch &patch, Starts starts, i64 top, Record &spare) {
    if (starts.rows == ALL_ROWS && finish_usual(patch, starts.result, top))
      return;
    // Registers cannot be picked at run time.
    UNROLLED for (u32 i = 0; i < STEP; i++) spare.rows[i] = patch[i];
    ROLLED for (u32 rows = starts.rows, result = starts.result; rows; rows &= rows - 1, result++) {
      const u32 row = __ffs(rows) - 1;
      const State state[] = {spare.rows[row]};
      if (!finish_usual(state, result, top + row))
        finish_any(state[0], result);
    }
  }

private:
  const Job &job;
  const Strips &strips;
  const Column &column;
  const Usual<R> usual;
  char *const values;

  DEVICE Target target_at(const Place &place, const Taps &rows) const {
    return target_of(job, place, undilated_taps(job.inner, place.inner), rows);
  }

  // Writes the results of the windows that start in the ROWS rows from `top` on, unless any lane has an unusual one.
  template <u32 ROWS, class U = Usual<R>>
  DEVICE bool finish_usual(const State (&states)[ROWS], u32 result, i64 top) const {
    if constexpr (U::EXISTS) {
      const U &usual = this->usual;
      bool holds = strips.is_usual && usual.applies;
      if constexpr (R::USES_COUNTS) {
        if (top < 0 || u64(top + ROWS) > job.outer.unclipped_starts)
          return false;
        UNROLLED for (const State &state : states) holds &= U::holds(state);
        holds = __all_sync(ALL_LANES, holds || !column.has_window);
      }
      if (holds && column.has_window) {
        R::Element bits[ROWS];
        usual.bits(job, states, bits);
        const char *const first = stepped(values, result, job.outer.values_stride);
        UNROLLED for (u32 i = 0; i < ROWS; i++) store_if(
            true, i > 1 ? stepped(first, i, job.outer.values_stride) : first + i * job.outer.values_stride, bits[i]);
      }
      return holds;
    } else {
      return false;
    }
  }

  DEVICE void finish_any(State state, u32 result) {
    Place place = Usual<R>::EXISTS ? Column(job, strips, afresh(blockIdx.x), afresh(threadIdx.x)).place : column.place;
    place.outer += result;
    const Target target = target_at(place, undilated_taps(job.outer, place.outer));
    if (column.has_window && !R::finish(job, state, target)) {
      store(target.value, UNSETTLED, job.output.bytes);
      unsettled.first = lesser(unsettled.first, result);
      unsettled.end = result + 1;
    }
  }
};

// Redoes the sums in a band's rows that hold UNSETTLED. That waits until the band is done, and its registers are free.
// The whole warp calls it.
template <class R> DEVICE void redo_marked(const Job &job, const Strips &strips, ResultRows rows) {
  if constexpr (!R::ALWAYS_SETTLES) {
    const Place first = Column(job, strips, afresh(blockIdx.x), afresh(threadIdx.x)).place;
    const auto place_in = [&](u32 row) { return Place{first.lane, first.inner, first.outer + row, first.batch}; };
    ROLLED for (u32 row = rows.first;; row++) {
      ROLLED while (row < rows.end && !is_marked(target_of(job, place_in(row), {}, {}).value, job.output.bytes)) row++;
      const u32 lanes = __ballot_sync(ALL_LANES, row < rows.end);
      if (!lanes)
        return;
      redo(R(), job, lanes, result_at(job, place_in(row)));
    }
  }
}
