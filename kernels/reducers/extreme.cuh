// Max, min and max-abs of every type of one width, as the largest of unsigned keys.
#pragma once
#include "core/hints.cuh"
#include "reducers/contract.cuh"
#include "reducers/keys.cuh"

template <class Type> struct Extreme : Reducer<Extreme<Type>, typename Type::Bits, WordOf<typename Type::Bits>> {
  using E = typename Type::Bits;
  using Map = KeyMap<E>;
  using Key = typename Map::Key;
  using Stored = E;

  DEVICE static Key identity() { return 0; }
  DEVICE static Key merge(Key a, Key b) { return greater(a, b); }

  template <class F> DEVICE static void add(const Job &job, Key &state, const F &fragment, Indices) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) state =
        greater(state, Map::key(job.keys, fragment.word(i), fragment.slot(i)));
  }

  DEVICE static Outcome finish(const Job &job, Key key, Counts) { return {converted(job, element_of(job, key))}; }

  // The element that has this key, with every NaN made the one quiet NaN.
  DEVICE static E element_of(const Job &job, Key key) { return with_one_nan(job, Map::element(job.keys, key)); }

  DEVICE static u64 converted(const Job &job, E bits) {
    return job.converts ? convert_element(bits, job.input, job.output) : bits;
  }

  struct ToElement {
    using Value = E;
    template <class D> DEVICE static bool applies(const Job &job, const D &) { return !job.converts; }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &, const Key (&keys)[N], Value (&values)[N]) {
      if constexpr (N < KEYS_WORTH_A_BRANCH) {
        UNROLLED for (u32 i = 0; i < N; i++) values[i] = element_of(job, keys[i]);
      } else {
        Key tops[N], highest = 0;
        UNROLLED for (u32 i = 0; i < N; i++) {
          values[i] = (tops[i] = Map::element(job.keys, keys[i])) >> Map::SPARE_BITS;
          highest = greater(highest, keys[i]);
        }
        // NaNs have the highest keys unless they are skipped, so one comparison usually rules them all out.
        if (sizeof(E) > 1 && (highest >= Key(job.keys.ceiling) || job.skips_nan)) {
          // Pinning keeps this work inside the branch. For wide keys, it would cost more registers than it saves.
          UNROLLED for (u32 i = 0; i < N; i++) values[i] =
              with_one_nan(job, sizeof(Key) == sizeof(u32) ? pinned(tops[i]) : tops[i]);
        }
      }
      return 0;
    }
  };

  // A byte flipped by the filler is its key, since the filler's key is 0 and each order of bytes is such a flip.
  struct alignas(CHUNK_BYTES) PackedColumns {
    using Cell = u8;
    u32 words[Chunk<u8>::WORDS];

    DEVICE void add(const Job &job, const Chunk<u8> &row) {
      UNROLLED for (int i = 0; i < Chunk<u8>::WORDS; i++) words[i] = __vmaxu4(words[i], row.words[i] ^ u32(job.filler));
    }
    DEVICE static Key state_of(u32 cells) { return Key(cells) << Map::SPARE_BITS; }
  };

private:
  // `top` has the element in its top bits.
  DEVICE static E with_one_nan(const Job &job, Key top) {
    const bool is_nan = sizeof(E) > 1 && 2 * top > Key(job.keys.twice_highest);
    return (is_nan ? Key(job.input.nan) << Map::SPARE_BITS : top) >> Map::SPARE_BITS;
  }
};
