// A max and a min together, from the reducer of one extreme. The job is the max's.
#pragma once
#include "reducers/contract.cuh"

template <class State> struct alignas(lesser<u32>(2 * sizeof(State), CHUNK_BYTES)) MaxAndMin { State max, min; };

template <class One> struct Both : Reducer<Both<One>, typename One::Element, MaxAndMin<typename One::State>> {
  using State = MaxAndMin<typename One::State>;
  static constexpr bool HAS_INDEX = One::HAS_INDEX, HAS_MEMBERS = true;

  DEVICE static State identity() { return {One::identity(), One::identity()}; }
  DEVICE static State merge(State a, State b) { return {One::merge(a.max, b.max), One::merge(a.min, b.min)}; }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices indices) {
    One::add(job, state.max, fragment, indices);
    One::add(for_min(job), state.min, refilled(job, fragment), indices);
  }

  DEVICE static Outcome finish(const Job &job, const State &state, Counts counts, const Member &member) {
    Job own = job;
    own.keys = member.is_min ? for_min(job).keys : job.keys;
    own.output = member.format;
    own.converts = member.converts;
    return One::finish(own, member.is_min ? state.min : state.max, counts);
  }

  struct Sequence {
    typename One::Sequence max, min;

    DEVICE explicit Sequence(const Job &job) : max(job), min(for_min(job)) {}

    template <class F> DEVICE void add(const Job &job, State &state, const F &chunks) {
      max.add(job, state.max, chunks);
      min.add(for_min(job), state.min, refilled(job, chunks));
    }

    template <class IndexOf> DEVICE void end(const Job &job, State &state, IndexOf index_of, i64 index_step) {
      max.end(job, state.max, index_of, index_step);
      min.end(for_min(job), state.min, index_of, index_step);
    }
  };

private:
  // Before its offset, a min's key is the complement of the max's: -x - 1.
  DEVICE static Job for_min(Job job) {
    job.keys.scale = ~u64(0);
    job.keys.result_offset = --job.keys.offset;
    job.filler = job.min_filler;
    return job;
  }

  // No integer is a filler for both. A word of these fragments holds only values, or none.
  template <class F> DEVICE static F refilled(const Job &job, F fragment) {
    UNROLLED for (int i = 0; i < F::SIZE / F::SLOTS_TAKEN; i++) fragment.words[i] =
        fragment.values.has(i * F::SLOTS_TAKEN) ? fragment.words[i] : typename F::Word(job.min_filler);
    return fragment;
  }
};
