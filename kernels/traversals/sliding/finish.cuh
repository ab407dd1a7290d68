// The last part of `sliding`: a thread writes the results that start in its column. Neighbouring threads have
// neighbouring results, so their stores are coalesced whatever the alignment.
#pragma once
#include "blocks/writer.cuh"
#include "traversals/sliding/strip.cuh"

static_assert(ALWAYS_SETTLES<R> && !R::USES_COUNTS, "sliding_sums takes the others");

class Finisher {
public:
  DEVICE Finisher(const Job &job, const Strips &strips, const Column &column)
      : job(job), strips(strips), column(column), values(target_of(job, column.place).value) {}

  DEVICE void finish(const StepStates &states, Starts starts, Record &spare) const {
    if (!column.has_window || (starts.rows == ALL_ROWS && write_directly(states, starts.result)))
      return;
    // Registers cannot be picked at run time.
    UNROLLED for (u32 i = 0; i < STEP; i++) spare.rows[i] = states[i];
    ROLLED for (u32 rows = starts.rows, result = starts.result; rows; rows &= rows - 1, result++) {
      const State state[] = {spare.rows[__ffs(rows) - 1]};
      if (!write_directly(state, result))
        write_any(state[0], result);
    }
  }

private:
  const Job &job;
  const Strips &strips;
  const Column &column;
  char *const values;

  // Writes ROWS results from this one on, unless they need the general way.
  template <u32 ROWS, class Reducer = R> DEVICE bool write_directly(const State (&states)[ROWS], u32 result) const {
    if constexpr (EXISTS<typename Reducer::ToElement>) {
      if (strips.may_round_directly) {
        const i64 stride = job.outer.values_stride;
        const char *const first = stepped(values, result, stride);
        RunWriter<Reducer>{job, {}}.template write<Caching::STREAM>(
            states, AllValues(), [&](u32 i) { return i > 1 ? stepped(first, i, stride) : first + i * stride; });
        return true;
      }
    } else if constexpr (ROWS > 1) {
      Target target = moved(job, target_of(job, column.place), {0, 0, result, 0});
      UNROLLED for (const State &state : states) {
        write<R>(job, state, target);
        target = moved(job, target, {0, 0, 1, 0});
      }
      return true;
    }
    return false;
  }

  DEVICE void write_any(State state, u32 result) const {
    // Where this is the rare way, the place is worked out again rather than kept in registers.
    Place place =
        EXISTS<R::ToElement> ? Column(job, strips, pinned(blockIdx.x), pinned(threadIdx.x)).place : column.place;
    place.outer += result;
    write<R>(job, state, target_of(job, place));
  }
};
