// The packed forms of the reducers that sift. An element's state also says whether it is a value.
#pragma once
#include "core/sieve.cuh"
#include "reducers/packed/extremes.cuh"
#include "reducers/packed/sums.cuh"
#include "reducers/sifted.cuh"

// Two words, each with some bytes of `elements` and some of `ones`.
DEVICE u64 interleaved(u32 elements, u32 ones, u32 low_selector, u32 high_selector) {
  return u64(__byte_perm(elements, ones, high_selector)) << 32 | __byte_perm(elements, ones, low_selector);
}

// The state of a value exceeds that of all that is left out. So it tells whether a window has a value, but not how
// many, and serves a `min_count` of at most 1.
//
// A narrow key has a 1 above it. A key of 32 bits is raised by 1 instead, which takes floats: their two highest keys
// are both NaNs, and so may become one.
template <class Type, class Count> struct Packed<Sifted<Extreme<Type>, Count>> {
  using Base = Packed<Extreme<Type>>;
  using E = typename Type::Bits;
  using Register = u32;
  using Prepared = std::conditional_t<sizeof(E) == sizeof(u32), u32, u64>;
  struct Total {};
  static constexpr u32 SLOTS = SLOTS_PER_WORD<E>, REGISTERS = lesser(SLOTS, 2u), STATES = SLOTS / REGISTERS;
  static constexpr bool IS_IDEMPOTENT = true;

  DEVICE static u32 blank(const Job &) { return 0; }

  DEVICE static Prepared prepared(const Job &job, u32 word, u32 ones) {
    const u32 keys = Base::prepared(job, word);
    if constexpr (sizeof(E) == 1)
      return interleaved(keys, ones, 0x6240, 0x7351);
    else if constexpr (sizeof(E) == 2)
      return interleaved(keys, ones, 0x5410, 0x7632);
    else
      return ones ? lesser(keys, UINT32_MAX - 1) + 1 : 0;
  }

  DEVICE static u32 spread(Prepared states, u32 i) { return u64(states) >> 32 * i; }

  DEVICE static u32 merge(u32 a, u32 b) { return sizeof(E) == 1 ? greater_bytes(a, b) : greater(a, b); }
  DEVICE static u32 merge(u32 a, u32 b, u32 c) { return merge(merge(a, b), c); }

  template <u32 N, class DivisorOf>
  DEVICE static void finish(const Job &job, const u32 (&states)[SLOTS][N], const Total (&)[SLOTS][N], DivisorOf,
                            u32 (&words)[N * STATES]) {
    const E fill = shared_sieve().missing.fill;
    if constexpr (sizeof(E) == 1) {
      UNROLLED for (u32 row = 0; row < 2 * N; row++) {
        // Two keys, and then their ones.
        const auto pair = [&](u32 slot) {
          return __byte_perm(states[slot][row / 2], states[slot + 1][row / 2], row % 2 ? 0x7362 : 0x5140);
        };
        const u32 kept = __byte_perm(pair(0), pair(2), 0x7632) * UINT8_MAX;
        words[row] = ((__byte_perm(pair(0), pair(2), 0x5410) ^ u32(job.filler)) & kept) | (fill * 0x01010101u & ~kept);
      }
    } else {
      E values[N][SLOTS];
      UNROLLED for (u32 row = 0; row < N; row++) {
        UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
          const u32 state = states[slot][row];
          const E value = Extreme<Type>::element_of(job, sizeof(E) == 2 ? state << 16 : state - 1);
          values[row][slot] = (sizeof(E) == 2 ? state >> 16 : state) ? value : fill;
        }
      }
      memcpy(words, values, sizeof values);
    }
  }
};

// A state is a word with the sum of the biased values, and their count above it. With 2^k as the count's unit, that
// holds fewer than 2^(32 - k) elements of 2k - 32 bits. The plan keeps a whole window of bytes within that.
template <class Type, class Count> struct Packed<Sifted<ShortIntegerSum<Type>, Count>> {
  using E = typename Type::Bits;
  using Register = u32;
  using Prepared = u64;
  static constexpr u32 SLOTS = SLOTS_PER_WORD<E>, REGISTERS = SLOTS, STATES = 1, COUNT_SHIFT = 16 + 4 * sizeof(E);
  static constexpr bool IS_IDEMPOTENT = false;

  // For wider elements the sum's carries run into the count. So that is also summed apart.
  struct Total {
    u32 whole, count;
  };

  DEVICE static u32 blank(const Job &) { return 0; }

  DEVICE static u64 prepared(const Job &job, u32 word, u32 ones) {
    const u32 biased = Type::biased(word, job.filler) & ones * E(~0u);
    return sizeof(E) == 1 ? interleaved(biased, ones << (COUNT_SHIFT - 16), 0x5140, 0x7362)
                          : interleaved(biased, ones, 0x4510, 0x6732);
  }

  DEVICE static u32 spread(u64 prepared, u32 i) {
    return sizeof(E) == 1 ? __byte_perm(u32(prepared >> 32 * (i / 2)), 0, i % 2 ? 0x4342 : 0x4140)
                          : u32(prepared >> 32 * i);
  }

  DEVICE static u32 merge(u32 a, u32 b, u32 c = 0) { return a + b + c; }

  DEVICE static void add(Total &total, u32 state) {
    total.whole += state;
    total.count = sizeof(E) == 1 ? 0 : total.count + (state >> COUNT_SHIFT);
  }

  template <u32 N, class DivisorOf>
  DEVICE static void finish(const Job &job, const u32 (&states)[SLOTS][N], const Total (&totals)[SLOTS][N], DivisorOf,
                            u32 (&words)[N]) {
    const Missing missing = shared_sieve().missing;
    const u32 least = lesser<u64>(greater<u64>(missing.min_count, 1), UINT32_MAX);
    E means[N][SLOTS];
    UNROLLED for (u32 row = 0; row < N; row++) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
        Total total = totals[slot][row];
        add(total, states[slot][row]);
        const u32 count = sizeof(E) == 1 ? total.whole >> COUNT_SHIFT : total.count;
        const int sum = total.whole - (count << COUNT_SHIFT);
        const FloatDivisor divisor(greater(count, 1u));
        // The bias is even, so a biased mean has the same ties.
        const E mean = sizeof(E) == 1 ? nearest_of_few_bytes(sum, divisor) : nearest_mean<E>(sum, divisor);
        means[row][slot] = count < least ? missing.fill ^ job.filler : mean;
      }
    }
    memcpy(words, means, sizeof means);
    UNROLLED for (u32 &word : words) word ^= u32(job.filler);
  }
};
