// For rows that are tiny, or have several lanes, and whose values lie side by side. Finishing is much of the work
// there, so a thread takes a *batch* of results at a time, which share the loops and the addressing.
#pragma once
#include "rows_stretch.cuh"
#include "team.cuh"

template <class R, bool HAS_LANES> class Batches {
public:
  // `lead` is the offset of the stretch's first element, and `first` the target of its first result.
  DEVICE Batches(const RowsParams &params, Stretch<typename R::Element> &stretch, u32 lead, u32 rows,
                 const Target &first)
      : params(params), job(params.job), stretch(stretch), lead(lead),
        results(HAS_LANES ? rows * u32(job.lanes.len) : rows), first(first) {}

  // Returns a bit for each of this thread's results that is unsettled. The whole warp calls it.
  DEVICE u64 reduce() const {
    u64 unsettled = 0;
    // Sharers shuffle, so then the whole warp makes every round.
    ROLLED for (u32 next = own; (HAS_LANES ? next - own : next) < results; next += BATCH * apart) {
      States states;
      UNROLLED for (State &state : states) state = R::identity();
      if constexpr (HAS_LANES)
        add_taps(states, next);
      else
        add_words(states, next);
      // The other sharers have no results.
      const u32 result = member == 0 ? next : results;
      if (finish_together(states, result))
        continue;
      [[maybe_unused]] const u64 bits = finish_each(states, result);
      if constexpr (!R::ALWAYS_SETTLES)
        unsettled |= bits << (next << sharers_log2) / WARP;
    }
    return unsettled;
  }

private:
  using Element = typename R::Element;
  using State = typename R::State;
  static constexpr u32 BATCH = ROWS_BATCH, SIZE = sizeof(Element);
  using States = State[BATCH];

  const RowsParams &params;
  const Job &job;
  Stretch<Element> &stretch;
  const u32 lead, results;
  const Target &first;
  const char *const values = opaque(first.value);
  const u32 sharers_log2 = HAS_LANES ? params.sharers_log2 : 0, member = threadIdx.x & ((1 << sharers_log2) - 1);
  // This thread's first result in the stretch, and the distance to each next one.
  const u32 own = threadIdx.x % WARP >> sharers_log2, apart = WARP >> sharers_log2;

  DEVICE void add_element(State &state, u32 offset) const {
    add_term<R>(job, state, R::term(job, stretch.template at<Element>(offset), 0), 0);
  }

  // Past the end, this and `add_taps` take the last result again.
  DEVICE void add_words(States &states, u32 row) const {
    constexpr u32 PER_WORD = sizeof(u32) / SIZE;
    const u32 last = lead + (results - 1) * params.step;
    u32 starts[BATCH];
    UNROLLED for (u32 i = 0; i < BATCH; i++) starts[i] =
        i ? lesser(starts[i - 1] + WARP * params.step, last) : lead + row * params.step;
    ROLLED for (u32 left = params.word_bytes; left > 0; left -= sizeof(u32)) {
      UNROLLED for (u32 i = 0; i < BATCH; starts[i++] += sizeof(u32)) {
        const u32 *const words = &stretch.template at<u32>(starts[i] & -sizeof(u32));
        add_word<R>(job, states[i], __funnelshift_r(words[0], words[1], 8 * starts[i]), 0);
      }
    }
    count_to<0, PER_WORD - 1>(u32(job.inner.size) % PER_WORD, [&](u32 tap) {
      UNROLLED for (u32 i = 0; i < BATCH; i++) add_element(states[i], starts[i] + tap * SIZE);
    });
  }

  DEVICE void add_taps(States &states, u32 result) const {
    const u32 pixel = job.inner.stride, end = u32(job.inner.size) * pixel;
    u32 starts[BATCH];
    UNROLLED for (u32 i = 0; i < BATCH; i++) {
      const u32 number = lesser(result + i * apart, results - 1);
      starts[i] = lead + number * SIZE + whole_pixels(number, params.lanes_reciprocal) * (params.step - pixel);
    }
    ROLLED for (u32 tap = member * pixel; tap < end; tap += pixel << sharers_log2) {
      UNROLLED for (u32 i = 0; i < BATCH; i++) add_element(states[i], starts[i] + tap);
    }
    ROLLED for (u32 distance = 1; distance < 1u << sharers_log2; distance *= 2) {
      UNROLLED for (State &state : states) state = R::merge(state, shuffle_xor(state, distance));
    }
  }

  template <class Value, class BitsOf> DEVICE void store_all(const States &states, u32 result, BitsOf bits_of) const {
    const char *const at = opaque(values + result * sizeof(Value));
    UNROLLED for (u32 i = 0; i < BATCH; i++)
        store_if<Value>(result + i * apart < results, at + i * apart * sizeof(Value), afresh(bits_of(states[i])));
  }

  // Returns false if `finish_each` must follow.
  DEVICE bool finish_together(const States &states, u32 result) const {
    if (has_plain_results<R>(job)) {
      bool are_plain = true;
      UNROLLED for (const State &state : states) are_plain &= R::is_plain(state);
      store_all<Element>(states, result, [&](State state) { return R::plain_bits(job, state); });
      return are_plain;
    }
    if constexpr (std::is_same_v<R, SmallSum<u8>>) {
      if (R::fits_floats(job, first)) {
        store_all<u32>(states, result, [&](u32 total) { return __float_as_uint(R::float_of(job, total, first)); });
        return true;
      }
    }
    return false;
  }

  // Returns a bit for each that is unsettled.
  DEVICE u32 finish_each(States &states, u32 result) const {
    u32 unsettled = 0;
    ROLLED for (u32 bit = 1; bit < 1 << BATCH && result < results; bit *= 2, result += apart) {
      Target target = first;
      target.value += result * job.output.bytes;
      unsettled |= R::finish(job, states[0], target) ? 0 : bit;
      // Registers cannot be picked at run time.
      UNROLLED for (u32 i = 1; i < BATCH; i++) states[i - 1] = states[i];
    }
    return unsettled;
  }
};
