// The packed form of Extreme. Keys of 8 and 16 bits take half a register each.
#pragma once
#include "reducers/extreme.cuh"
#include "reducers/packed/contract.cuh"

// For two pairs of numbers below 2^10, each in 16 bits. Those are subnormal f16 values, whose sums are exact, and a
// difference that saturates at 0 is what the first lacks to the greater. Before Hopper, no integer instruction compares
// pairs.
DEVICE u32 greater_bytes(u32 a, u32 b) {
#ifdef __CUDACC__
  asm("{.reg .b32 d;sub.sat.f16x2 d,%1,%0;add.f16x2 %0,%0,d;}" : "+r"(a) : "r"(b));
  return a;
#else
  return greater(a >> 16, b >> 16) << 16 | greater(a & UINT16_MAX, b & UINT16_MAX);
#endif
}

template <class Type> struct Packed<Extreme<Type>> {
  using R = Extreme<Type>;
  using E = typename R::E;
  using Register = WordOf<E>;
  using Prepared = Register;
  struct Total {};
  static constexpr u32 SLOTS = SLOTS_PER_WORD<E>, REGISTERS = sizeof(E) == 1 ? 2 : 1, STATES = SLOTS / REGISTERS;
  static constexpr bool IS_IDEMPOTENT = true;

  DEVICE static Register blank(const Job &job) { return job.filler; }

  // The keys. A byte flipped by the filler is its key, as for `PackedColumns`.
  DEVICE static Register prepared(const Job &job, Register word) {
    if constexpr (sizeof(E) == 1)
      return word ^ u32(job.filler);
    else if constexpr (sizeof(E) == 2)
      return __byte_perm(R::Map::key(job.keys, word, 0), R::Map::key(job.keys, word, 1), 0x7632);
    else
      return R::Map::key(job.keys, word, 0);
  }

  DEVICE static Register spread(Register keys, u32 i) {
    if constexpr (sizeof(E) == 1)
      return every_other_byte(keys, i);
    else
      return keys;
  }

  DEVICE static Register merge(Register a, Register b) { return merge_all(a, b); }
  DEVICE static Register merge(Register a, Register b, Register c) { return merge_all(a, b, c); }

  template <u32 N, class DivisorOf>
  DEVICE static void finish(const Job &job, const Register (&keys)[SLOTS][N], const Total (&)[SLOTS][N], DivisorOf,
                            Register (&words)[N * STATES]) {
    if constexpr (sizeof(E) == 1) {
      UNROLLED for (u32 i = 0; i < N; i++) {
        const u32 low = keys[0][i] + (keys[1][i] << 8), high = keys[2][i] + (keys[3][i] << 8);
        words[2 * i] = __byte_perm(low, high, 0x5410) ^ u32(job.filler);
        words[2 * i + 1] = __byte_perm(low, high, 0x7632) ^ u32(job.filler);
      }
    } else {
      Register tops[N * STATES * SLOTS];
      E values[N * STATES * SLOTS];
      UNROLLED for (u32 row = 0; row < N * STATES; row++) {
        UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) tops[row * SLOTS + slot] =
            keys[slot][row / STATES] << (STATES - 1 - row % STATES) * R::Map::BITS;
      }
      R::ToElement::round(job, Denominator<>(), tops, values);
      memcpy(words, values, sizeof values);
    }
  }

private:
  template <class... Rest> DEVICE static Register merge_all(Register first, Rest... rest) {
    if constexpr (sizeof(E) == 1) {
      ((first = greater_bytes(first, rest)), ...);
      return first;
    } else {
      // Of two keys in a register, the low one decides only ties of the high one. A multiplication moves it up without
      // the unit that compares, which is the busiest.
      const u32 up = opaque(1u << 16);
      u32 low = first * up;
      ((first = greater(first, rest), low = greater<u32>(low, rest * up)), ...);
      return sizeof(E) == 2 ? __byte_perm(low, first, 0x7632) : first;
    }
  }
};
