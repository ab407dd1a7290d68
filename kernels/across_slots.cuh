// The first half of the `across` kernel: a thread adds its share of a chunk of lanes, in registers.
#pragma once
#include "reducer.cuh"

// What a thread adds its own share with. A lighter state leaves room for more threads.
template <class R>
using OwnReducer = std::conditional_t<std::is_same_v<R, IntegerSum<u8>>, SmallSum<u8>,
                                      std::conditional_t<std::is_same_v<R, QuickSum<F16>>, ShortHalfSum, R>>;

template <class R> class Slots {
  using Own = OwnReducer<R>;
  using Element = typename R::Element;
  using Vector = Chunk<Element>;

public:
  static constexpr u32 COUNT = Vector::SLOTS, BYTES = COUNT * sizeof(typename Own::State);

  // `member` is this thread's place in a team that has `lanes` real lanes of the region.
  DEVICE Slots(const AcrossParams &params, const Region &region, u32 member, u32 lanes)
      : params(params), job(params.job) {
    UNROLLED for (auto &state : states) state = Own::identity();
    column = take_digit(member, params.width) * COUNT;
    const u32 inner_thread = take_digit(member, params.inner_threads), apart = params.inner_threads.value;
    const int real = lanes * params.period - column;
    if (real <= 0 || member >= region.outer)
      return;
    const Runs runs = {region.origin + member * job.outer.tap_stride + column * sizeof(Element),
                       region.index + member * job.outer.tap_weight, u32(region.outer) - member};
    // A period is a power of two.
    const u32 rest = region.inner & (params.period - 1), periods = region.inner >> (__ffs(params.period) - 1);
    // The last thread has the fewest periods. Any other might exceed the plan's limit on a thread's taps.
    if (rest && inner_thread == apart - 1)
      each_run(runs, region.inner - rest, [&](const char *at, i64 index) { add_rest(at, index, rest); });
    const int count = (periods + (apart - 1 - inner_thread)) / params.inner_threads;
    const int bytes = lesser<int>(real, COUNT) * sizeof(Element);
    each_run(runs, inner_thread * params.period,
             [&](const char *at, i64 index) { add_periods(at, index, count, bytes); });
  }

  DEVICE typename R::State state(u32 slot) const {
    if constexpr (std::is_same_v<Own, ShortHalfSum>)
      return R::state_of(states[slot]);
    else
      return states[slot];
  }

private:
  const AcrossParams &params;
  const Job &job;
  typename Own::State states[COUNT];
  // This thread's first element among its team's.
  u32 column;

  // The thread takes every `outer_threads`-th of `count` runs.
  struct Runs {
    const char *first;
    i64 index;
    u32 count;
  };

  // Gives `use` the address and the index of one tap of each.
  template <class Use> DEVICE void each_run(Runs runs, u64 tap, Use use) const {
    const char *at = opaque(runs.first + i64(tap) * job.inner.tap_stride);
    i64 index = runs.index + i64(tap) * job.inner.tap_weight;
    ROLLED for (int left = runs.count; left > 0; left -= params.outer_threads) {
      use(at, index);
      at = opaque(at + params.outer_threads * job.outer.tap_stride);
      index += params.outer_threads * job.outer.tap_weight;
    }
  }

  // What a slot adds to the index of its period's first tap.
  DEVICE i64 index_offset(u32 slot) const {
    return params.period > 1 ? (column + slot) / u32(job.lanes.len) * job.inner.tap_weight : 0;
  }

  // Adds `left` periods that lie `inner_threads` apart, and of which this thread has `bytes`.
  DEVICE void add_periods(const char *at, i64 index, int left, int bytes) {
    const auto loads_for = [&](int count) {
      return loads_between<Element>(job, params.aligned, at, at + (count - 1) * params.step);
    };
    const Loads loads = loads_for(left);
    // The odd periods go first. At the end, the memory would idle while they are waited for.
    ROLLED for (int count = u32(left - 1) % LOADS_IN_FLIGHT + 1; left > 0; left -= count, count = LOADS_IN_FLIGHT) {
      // Single bytes are slow, so only the round that needs them takes them.
      const bool has_bytes = sizeof(Element) < 4 && loads == Loads::BYTES;
      Vector loaded[LOADS_IN_FLIGHT] = {};
      // A round's last period is read again in place of any that it lacks, which keeps checks out of the loads.
      load_chunks(loaded, has_bytes ? loads_for(count) : loads, [&](int i) {
        const Span span = {at, bytes};
        at = opaque(i + 1 < count || i + 1 == LOADS_IN_FLIGHT ? at + params.step : at);
        return span;
      });
      if (count < int(LOADS_IN_FLIGHT)) {
        UNROLLED for (int i = 1; i < int(LOADS_IN_FLIGHT); i++) loaded[i] =
            i < count ? loaded[i] : Vector::neutral(job);
      }
      UNROLLED for (u32 slot = 0; slot < COUNT; slot++) add(loaded, slot, index + index_offset(slot));
      index += count * params.index_step;
    }
  }

  DEVICE void add(const Vector (&chunks)[LOADS_IN_FLIGHT], u32 slot, i64 index) {
    if constexpr (std::is_same_v<Own, SmallSum<u8>>) {
      UNROLLED for (const Vector &chunk : chunks) states[slot] =
          Own::add_bytes(job, states[slot], chunk.words[slot / 4], 1u << slot % 4 * 8);
    } else {
      typename Own::Term terms[LOADS_IN_FLIGHT];
      UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) terms[i] = term_in<Own>(job, chunks[i], slot);
      Own::add(job, states[slot], terms, index, params.index_step);
    }
  }

  // Adds the `taps` taps at the end of a run that make no whole period.
  DEVICE void add_rest(const char *at, i64 index, u32 taps) {
    const int count = taps * u32(job.lanes.len) - column;
    WordOf<Element> words[COUNT];
    UNROLLED for (int slot = 0; slot < int(COUNT); slot++) words[slot] =
        slot < count ? load_element<Element>(at + slot * sizeof(Element)) : 0;
    UNROLLED for (int slot = 0; slot < int(COUNT); slot++) {
      if (slot < count)
        add_term<Own>(job, states[slot], Own::term(job, words[slot], 0), index + index_offset(slot));
    }
  }
};
