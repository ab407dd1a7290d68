// The first half of `interleaved`: a thread adds its share of a chunk of channels, in registers.
#pragma once
#include "blocks/sieve.cuh"
#include "core/region.cuh"

template <class R> class Columns {
  using E = typename R::Element;
  static constexpr u32 SLOTS = Chunk<E>::SLOTS;

public:
  typename R::State states[SLOTS];

  // `member` is this thread's place in a team that has `channels` real channels of the region.
  DEVICE Columns(const InterleavedParams &params, const Region &region, u32 member, u32 channels)
      : params(params), job(params.job) {
    UNROLLED for (auto &state : states) state = R::identity();
    column = take_digit(member, params.width) * SLOTS;
    const u32 inner_thread = take_digit(member, params.inner_threads), apart = params.inner_threads.value;
    const int real = channels * params.period - column;
    if (real <= 0 || member >= region.outer)
      return;
    const Runs runs = {region.origin + member * job.outer.tap_stride + column * sizeof(E),
                       region.index + member * job.outer.tap_weight, u32(region.outer) - member};
    // A period is a power of two.
    const u32 rest = region.inner & (params.period - 1), periods = region.inner >> (__ffs(params.period) - 1);
    // The last thread has the fewest periods. Any other might exceed the reducer's capacity.
    if (rest && inner_thread == apart - 1)
      each_run(runs, region.inner - rest, [&](const char *at, i64 index) { add_rest(at, index, rest); });
    const int count = (periods + (apart - 1 - inner_thread)) / params.inner_threads;
    const int bytes = lesser<int>(real, SLOTS) * sizeof(E);
    each_run(runs, inner_thread * params.period, [&](const char *at, i64 index) {
      if constexpr (SIFTS)
        sift_periods(at, index, count, bytes);
      else
        add_periods(at, index, count, bytes);
    });
  }

private:
  const InterleavedParams &params;
  const Job &job;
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
    return params.period > 1 ? (column + slot) / u32(job.channels.len) * job.inner.tap_weight : 0;
  }

  // Adds `left` periods that lie `inner_threads` apart, and of which this thread has `bytes`.
  DEVICE void add_periods(const char *at, i64 index, int left, int bytes) {
    const auto loads_for = [&](int count) {
      return loads_between<E>(job, params.aligned, at, at + (count - 1) * params.step);
    };
    const Loads loads = loads_for(left);
    // The odd periods go first. At the end, the memory would idle while they are waited for.
    ROLLED for (int count = u32(left - 1) % LOADS_IN_FLIGHT + 1; left > 0; left -= count, count = LOADS_IN_FLIGHT) {
      // Single bytes are slow, so only the round that needs them takes them.
      const bool has_bytes = sizeof(E) < 4 && loads == Loads::BYTES;
      Chunk<E> loaded[LOADS_IN_FLIGHT] = {};
      // A round's last period is read again in place of any that it lacks, which keeps checks out of the loads.
      load_spans(loaded, has_bytes ? loads_for(count) : loads, [&](int i) {
        const Span span = {at, bytes};
        at = opaque(i + 1 < count || i + 1 == LOADS_IN_FLIGHT ? at + params.step : at);
        return span;
      });
      if (R::IS_COSTLY && left > count) {
        UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) prefetch(at + i * params.step);
      }
      const LeadingValues<> values = {count};
      if (!values.has(LOADS_IN_FLIGHT - 1)) {
        UNROLLED for (int i = 1; i < int(LOADS_IN_FLIGHT); i++) loaded[i] =
            values.has(i) ? loaded[i] : Chunk<E>::filled(job.filler);
      }
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++)
          R::add(job, states[slot], column_in(loaded, slot, values), {index + index_offset(slot), params.index_step});
      index += count * params.index_step;
    }
  }

  // The same through a sieve.
  DEVICE void sift_periods(const char *at, i64 index, int left, int bytes) {
    ROLLED for (; left > 0; left -= LOADS_IN_FLIGHT) {
      const char *const last = at + (lesser<int>(left, LOADS_IN_FLIGHT) - 1) * params.step;
      Unit<E, SLOTS> units[LOADS_IN_FLIGHT];
      read_spans(units, loads_between<E>(job, params.aligned, at, last), [&](int i) {
        return Span{at + i * params.step, i < left ? bytes : 0};
      });
      add_units(units, index);
      at += i64(LOADS_IN_FLIGHT) * params.step;
      index += i64(LOADS_IN_FLIGHT) * params.index_step;
    }
  }

  template <u32 N> DEVICE void add_units(const Unit<E, SLOTS> (&units)[N], i64 index) {
    UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) R::add(
        job, states[slot], sifted_column<N>(units, slot, job.filler), {index + index_offset(slot), params.index_step});
  }

  // Adds the `taps` taps at the end of a run that make no whole period.
  DEVICE void add_rest(const char *at, i64 index, u32 taps) {
    const LeadingValues<> values = {int(taps * u32(job.channels.len) - column)};
    if constexpr (SIFTS) {
      add_units<1>({read_scattered<E, SLOTS>(at, sizeof(E), bits_of<SLOTS, 1>(values))}, index);
    } else {
      const auto row = read_elements<E, SLOTS>(0, values, [&](int slot) { return at + slot * sizeof(E); });
      UNROLLED for (int slot = 0; slot < int(SLOTS); slot++) {
        if (values.has(slot))
          R::add(job, states[slot], element_in<E>(row.word(slot)), {index + index_offset(slot), 0});
      }
    }
  }
};
