// The last part of `sliding`: a thread writes the results that start in its column. Neighbouring threads have
// neighbouring results, so their stores are coalesced whatever the alignment.
#pragma once
#include "blocks/unsettled.cuh"
#include "traversals/sliding/strip.cuh"

// Rows of results within a band. None, as long as `end` is 0.
struct ResultRows {
  u32 first = ~0u / 2, end = 0;
};

// A band has more results than a thread has bits for, so an unsettled one is marked in the output instead. No float
// result has its top 16 bits set, as UNSETTLED has.
DEVICE bool is_marked(const char *value, u32 bytes) {
  return *reinterpret_cast<const u16 *>(value + bytes - 2) == 0xffff;
}

class Finisher {
public:
  // Those that hold all of this thread's unsettled sums.
  ResultRows unsettled;

  DEVICE Finisher(const Job &job, const Strips &strips, const Column &column)
      : job(job), strips(strips), column(column),
        denominator(denominator_of(job, counts_of(job, taps_at(job.inner, column.place.inner), full_taps(job.outer)))),
        rounds_directly(can_round_directly()), values(target_of(job, column.place).value) {}

  // For the step from the row `top` on. The whole warp calls it.
  DEVICE void finish(const StepStates &states, Starts starts, i64 top, Record &spare) {
    if (starts.rows == ALL_ROWS && write_directly(states, starts.result, top))
      return;
    // Registers cannot be picked at run time.
    UNROLLED for (u32 i = 0; i < STEP; i++) spare.rows[i] = states[i];
    ROLLED for (u32 rows = starts.rows, result = starts.result; rows; rows &= rows - 1, result++) {
      const u32 row = __ffs(rows) - 1;
      const State state[] = {spare.rows[row]};
      if (!write_directly(state, result, top + row))
        write_any(state[0], result);
    }
  }

private:
  const Job &job;
  const Strips &strips;
  const Column &column;
  // The column's windows all have these counts, unless the top or the bottom clips them.
  const Denominator<SlimDivisor> denominator;
  const bool rounds_directly;
  char *const values;

  template <class Reducer> using Writer = RunWriter<Reducer, typename Reducer::ToElement, Denominator<SlimDivisor>>;
  static constexpr bool HAS_DIRECT_ROUNDING = EXISTS<R::ToElement>;

  DEVICE static Taps taps_at(const Axis &axis, u64 result) { return undilated_taps(axis, window_start(axis, result)); }

  template <class Reducer = R> DEVICE bool can_round_directly() const {
    if constexpr (EXISTS<typename Reducer::ToElement>)
      return Writer<Reducer>{job, denominator}.applies();
    else
      return false;
  }

  // Writes the results of the windows that start in the ROWS rows from `top` on, unless any lane has one that needs the
  // general way.
  template <u32 ROWS, class Reducer = R>
  DEVICE bool write_directly(const State (&states)[ROWS], u32 result, i64 top) const {
    if constexpr (EXISTS<typename Reducer::ToElement>) {
      const Writer<Reducer> writer = {job, denominator};
      bool is_direct = strips.may_round_directly && (!R::USES_COUNTS || rounds_directly);
      if constexpr (R::USES_COUNTS) {
        if (top < 0 || u64(top + ROWS) > job.outer.unclipped_starts)
          return false;
        is_direct = __all_sync(ALL_LANES, (is_direct & writer.settles(states)) || !column.has_window);
      }
      if (is_direct && column.has_window) {
        const i64 stride = job.outer.values_stride;
        const char *const first = stepped(values, result, stride);
        writer.template write<Caching::STREAM>(
            states, AllValues(), [&](u32 i) { return i > 1 ? stepped(first, i, stride) : first + i * stride; });
      }
      return is_direct;
    } else {
      return false;
    }
  }

  DEVICE void write_any(State state, u32 result) {
    // Where this is the rare way, the place is worked out again rather than kept in registers.
    Place place =
        HAS_DIRECT_ROUNDING ? Column(job, strips, pinned(blockIdx.x), pinned(threadIdx.x)).place : column.place;
    place.outer += result;
    const Counts counts = counts_of(job, taps_at(job.inner, place.inner), taps_at(job.outer, place.outer));
    const Target target = target_of(job, place, counts);
    if (column.has_window && !write<R>(job, state, target)) {
      store_value(job, target.value, UNSETTLED);
      unsettled.first = lesser(unsettled.first, result);
      unsettled.end = result + 1;
    }
  }
};

// Redoes the sums in a band's rows that hold UNSETTLED. That waits until the band is done, and its registers are free.
// The whole warp calls it.
template <class R> DEVICE void redo_marked(const Job &job, const Strips &strips, ResultRows rows) {
  if constexpr (!ALWAYS_SETTLES<R>) {
    const Place first = Column(job, strips, pinned(blockIdx.x), pinned(threadIdx.x)).place;
    const auto place_in = [&](u32 row) { return Place{first.channel, first.inner, first.outer + row, first.batch}; };
    ROLLED for (u32 row = rows.first;; row++) {
      ROLLED while (row < rows.end && !is_marked(target_of(job, place_in(row)).value, job.output.bytes)) row++;
      const u32 lanes = __ballot_sync(ALL_LANES, row < rows.end);
      if (!lanes)
        return;
      redo_in_warp<R>(job, lanes, result_at(job, place_in(row)));
    }
  }
}
