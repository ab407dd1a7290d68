// An extreme with the lowest index at which it stands. Here ties matter, so keys are cleaned, and all NaNs share one.
#pragma once
#include "reducers/extreme.cuh"

template <class Key> struct alignas(16) IndexedKey {
  Key key;
  i64 index;
};

template <class Type>
struct IndexedExtreme : Reducer<IndexedExtreme<Type>, typename Type::Bits, IndexedKey<WordOf<typename Type::Bits>>> {
  using E = typename Type::Bits;
  using Map = KeyMap<E>;
  using Key = typename Map::Key;
  using State = IndexedKey<Key>;
  static constexpr bool HAS_INDEX = true;

  DEVICE static State identity() { return {0, INT64_MAX}; }

  DEVICE static State merge(State a, State b) {
    const bool second = beats(b, a);
    return {second ? b.key : a.key, second ? b.index : a.index};
  }

  // The filler may tie with a value. It loses that tie if it follows the values, and otherwise gets the last index.
  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices indices) {
    if constexpr (F::Values::COME_FIRST) {
      state = merge(state, of(job, fragment, indices));
    } else {
      UNROLLED for (int i = 0; i < F::SIZE; i++) state = merge(
          state, {key_at(job, fragment, i), fragment.values.has(i) ? indices.first + i * indices.step : INT64_MAX});
    }
  }

  template <class F> DEVICE static State of(const Job &job, const F &fragment, Indices indices) {
    constexpr int N = F::SIZE;
    Key best = 0;
    u32 position = 0;
    if constexpr (Map::SPARE_BITS > 0) {
      // The position, counted backwards, rides in the spare bits.
      UNROLLED for (int i = 0; i < N; i++) best = greater<Key>(best, key_at(job, fragment, i) | (N - 1 - i));
      position = N - 1 - u16(best);
      best -= u16(best);
    } else {
      UNROLLED for (int i = 0; i < N; i++) {
        const Key own = key_at(job, fragment, i);
        position = own > best ? i : position;
        best = greater(best, own);
      }
    }
    return {best, indices.first + position * indices.step};
  }

  DEVICE static Outcome finish(const Job &job, State state, Counts) {
    const E bits = Extreme<Type>::element_of(job, state.key);
    const bool skipped_all = job.skips_nan && bits == job.input.nan;
    return {job.values ? Extreme<Type>::converted(job, bits) : 0, true, !skipped_all, state.index};
  }

  // Finding an extreme's place costs more than finding its key, so that is done for the best chunk alone.
  class Sequence {
  public:
    DEVICE explicit Sequence(const Job &job) { UNROLLED for (Key &word : best.words) word = job.filler; }

    template <class F> DEVICE void add(const Job &job, State &, const F &chunks) {
      static_assert(F::Values::COME_FIRST);
      UNROLLED for (int first = 0; first < F::SIZE; first += SLOTS, count++) {
        // Cleaning keeps the order of keys, so it may wait until the largest is known.
        Key key = 0;
        UNROLLED for (int i = first; i < first + SLOTS; i++) key =
            greater(key, Map::key_of_any(job.keys, chunks.word(i), chunks.slot(i)));
        key = cleaned(job, key);
        if (key > best_key) {
          UNROLLED for (int i = 0; i < Chunk<E>::WORDS; i++) best.words[i] = chunks.word(first + i * SLOTS_PER_WORD<E>);
          best_key = key;
          best_number = count;
        }
      }
    }

    template <class IndexOf> DEVICE void end(const Job &job, State &state, IndexOf index_of, i64 index_step) {
      if (count > 0)
        IndexedExtreme::add(job, state, best, {index_of(best_number), index_step});
    }

  private:
    static constexpr int SLOTS = Chunk<E>::SLOTS;
    // Until a key is above 0, a chunk of fillers is as good as the first chunk.
    Chunks<E, 1> best = {};
    Key best_key = 0;
    // No GPU holds more chunks for one thread than these can count.
    u32 best_number = 0, count = 0;
  };

private:
  template <class F> DEVICE static Key key_at(const Job &job, const F &fragment, int i) {
    return cleaned(job, Map::key_of_any(job.keys, fragment.word(i), fragment.slot(i)));
  }

  DEVICE static Key cleaned(const Job &job, Key key) {
    key = Map::without_spare_bits(key);
    return sizeof(E) > 1 ? lesser(key, Key(job.keys.ceiling)) : key;
  }
};
