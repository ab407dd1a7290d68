// For rows that are tiny, or have several results, and whose values lie side by side. Finishing is much of the work
// there, so a thread takes a *batch* of results at a time, which share the loops and the addressing.
#pragma once
#include "blocks/merge.cuh"
#include "blocks/unsettled.cuh"
#include "traversals/short_rows/stretch.cuh"

template <class R, bool HAS_SEVERAL> class Batches {
  using E = typename R::Element;

public:
  // `lead` is the offset of the stretch's first element, and `first` the target of its first result.
  DEVICE Batches(const ShortRowsParams &params, Stretch<E> &stretch, u32 lead, u32 rows, const Target &first)
      : params(params), job(params.job), stretch(stretch), lead(lead),
        results(HAS_SEVERAL ? rows * params.row_results : rows), first(first) {}

  // The whole warp calls it.
  DEVICE Unsettled<R, u64> reduce() const {
    Unsettled<R, u64> unsettled;
    // A group shuffles, so then the whole warp makes every round.
    ROLLED for (u32 next = own; (HAS_SEVERAL ? next - own : next) < results; next += BATCH * apart) {
      States states;
      UNROLLED for (State &state : states) state = R::identity();
      if constexpr (HAS_SEVERAL)
        add_taps(states, next);
      else
        add_words(states, next);
      // The group's other members have no results.
      const u32 result = member == 0 ? next : results;
      if (!write_together(states, result))
        write_each(states, result, unsettled);
    }
    return unsettled;
  }

private:
  using State = typename R::State;
  static constexpr u32 BATCH = SHORT_ROWS_BATCH, SIZE = sizeof(E);
  using States = State[BATCH];

  const ShortRowsParams &params;
  const Job &job;
  Stretch<E> &stretch;
  const u32 lead, results;
  const Target &first;
  const char *const values = opaque(first.value);
  const u32 group_log2 = HAS_SEVERAL ? params.group_log2 : 0, member = threadIdx.x & ((1 << group_log2) - 1);
  // This thread's first result in the stretch, and the distance to each next one.
  const u32 own = lane_in_warp() >> group_log2, apart = WARP >> group_log2;

  DEVICE void add_element(State &state, u32 offset) const {
    R::add(job, state, element_in<E>(stretch.template at<E>(offset)), {});
  }

  // Past the end, this and `add_taps` take the last result again.
  DEVICE void add_words(States &states, u32 row) const {
    constexpr u32 PER_WORD = SLOTS_PER_WORD<E>;
    const u32 last = lead + (results - 1) * params.step;
    u32 starts[BATCH];
    UNROLLED for (u32 i = 0; i < BATCH; i++) starts[i] =
        i ? lesser(starts[i - 1] + WARP * params.step, last) : lead + row * params.step;
    ROLLED for (u32 left = params.word_bytes; left > 0; left -= sizeof(u32)) {
      UNROLLED for (u32 i = 0; i < BATCH; starts[i++] += sizeof(u32)) {
        const u32 *const words = &stretch.template at<u32>(starts[i] & -sizeof(u32));
        R::add(job, states[i], OneWord<E>{{__funnelshift_r(words[0], words[1], 8 * starts[i])}, {}, 0}, {});
      }
    }
    count_to<0, PER_WORD - 1>(u32(job.inner.size) % PER_WORD, [&](u32 tap) {
      UNROLLED for (u32 i = 0; i < BATCH; i++) add_element(states[i], starts[i] + tap * SIZE);
    });
  }

  DEVICE void add_taps(States &states, u32 result) const {
    const u32 pixel = job.inner.stride, end = u32(job.inner.size) * pixel;
    const auto number = [&](u32 i) { return lesser(result + i * apart, results - 1); };
    u32 starts[BATCH];
    UNROLLED for (u32 i = 0; i < BATCH; i++) starts[i] =
        lead + number(i) * SIZE + whole_pixels(number(i), params.row_results_reciprocal) * params.row_skip;
    if (params.window_skip) {
      UNROLLED for (u32 i = 0; i < BATCH; i++) starts[i] =
          pinned(starts[i]) + whole_pixels(number(i), params.channels_reciprocal) * params.window_skip;
    }
    ROLLED for (u32 left = job.outer.size;;) {
      ROLLED for (u32 tap = member * pixel; tap < end; tap += pixel << group_log2) {
        UNROLLED for (u32 i = 0; i < BATCH; i++) add_element(states[i], starts[i] + tap);
      }
      if (--left == 0)
        break;
      UNROLLED for (u32 &start : starts) start += u32(job.outer.stride);
    }
    ROLLED for (u32 distance = 1; distance < 1u << group_log2; distance *= 2) {
      UNROLLED for (State &state : states) state = R::merge(state, shuffle_xor(state, distance));
    }
  }

  // Returns false if `write_each` must follow.
  DEVICE bool write_together(const States &states, u32 result) const {
    return with_run_writer<R>(job, [&](const auto &writer) {
      const char *const at = opaque(values + result * writer.VALUE_BYTES);
      return writer.template write<Caching::STREAM>(states, LeadingValues<>{int(results - result), int(apart)},
                                                    [&](u32 i) { return at + i * apart * writer.VALUE_BYTES; });
    });
  }

  DEVICE void write_each(States &states, u32 result, Unsettled<R, u64> &unsettled) const {
    ROLLED for (u32 left = BATCH; left > 0 && result < results; left--, result += apart) {
      Target target = first;
      target.value += result * job.output.bytes;
      unsettled.write(job, states[0], target, (result << group_log2) / WARP);
      // Registers cannot be picked at run time.
      UNROLLED for (u32 i = 1; i < BATCH; i++) states[i - 1] = states[i];
    }
  }
};
