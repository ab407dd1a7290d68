// Sums and means of integers, which are exact as they are.
#pragma once
#include "chunk.cuh"
#include "rounding.cuh"

// Signed elements are made unsigned by flipping their sign bit; the end takes that bias off again.
template <class E> struct IntegerSum {
  using Element = E;
  // Wide enough for the elements of a few chunks.
  using Term = std::conditional_t<sizeof(E) <= 2, u32, std::conditional_t<sizeof(E) == 4, u64, u128>>;
  // 63 bits hold 2^47 narrow elements, which a GPU would take a minute to read and no GPU can store.
  using State = std::conditional_t<sizeof(E) <= 2, u64, u128>;
  static constexpr bool ALWAYS_SETTLES = true;

  DEVICE static State identity() { return 0; }
  DEVICE static State merge(State a, State b) { return a + b; }

  DEVICE static Term term(const Job &job, WordOf<E> word, int slot) {
    return E((word ^ WordOf<E>(job.keys.flip)) >> slot * 8 * sizeof(E));
  }

  template <int N> DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64, i64) {
    Term total = 0;
    UNROLLED for (const Term value : terms) total += value;
    state += total;
  }

  DEVICE static bool finish(const Job &job, State state, const Target &target) {
    using Total = std::conditional_t<sizeof(E) <= 2, i64, i128>;
    const Total total = state - State(target.elements) * -u64(job.input.lowest);
    const u64 bits = round_ratio(total, target.divisor, quick_divisor(job, target.divisor), job.output);
    store(target.value, bits, job.output.bytes);
    return true;
  }
};
