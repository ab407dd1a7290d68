// Sums and means of integers, which are exact as they are.
#pragma once
#include "chunk.cuh"
#include "rounding.cuh"

// Signed elements are made unsigned by flipping their sign bit; the end takes that bias off again.
//
// By default, narrow elements total in 63 bits: room for 2^47 of them, a thousand times what a GPU can store.
template <class E, class Total = std::conditional_t<sizeof(E) <= 2, u64, u128>> struct IntegerSum {
  using Element = E;
  // Wide enough for the elements of a few chunks.
  using Term = std::conditional_t<sizeof(E) <= 2, u32, std::conditional_t<sizeof(E) == 4, u64, u128>>;
  using State = Total;
  static constexpr bool ALWAYS_SETTLES = true, USES_COUNTS = true;

  DEVICE static State identity() { return 0; }
  DEVICE static State merge(State a, State b) { return a + b; }

  DEVICE static Term term(const Job &job, WordOf<E> word, int slot) {
    word ^= WordOf<E>(job.keys.neutral);
    return sizeof(E) == 1 ? __byte_perm(word, 0, 0x4440 + slot) : E(word >> slot * 8 * sizeof(E));
  }

  template <int N> DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64, i64) {
    Term total = 0;
    UNROLLED for (const Term value : terms) total += value;
    state += total;
  }

  // Adds the bytes of a word that have a one in `taken`, in one instruction.
  DEVICE static u32 add_bytes(const Job &job, u32 total, u32 word, u32 taken = 0x01010101) {
    return __dp4a(word ^ u32(job.keys.neutral), taken, total);
  }

  // Whether the result is a float, which also holds the total and the divisor exactly.
  DEVICE static bool fits_floats(const Job &job, const Target &target) {
    return sizeof(E) == 1 && job.output.fraction_bits == 23 && (target.divisor | target.elements) < 1 << 16;
  }

  // Such a quotient is over 2^-41 of its size from any tie, and one Newton step comes closer to it than that.
  DEVICE static float float_of(const Job &job, u32 state, const Target &target) {
    const float total = int(state + u32(target.elements) * u32(job.input.lowest)), divisor = u32(target.divisor);
    const float reciprocal = rough_reciprocal(divisor), estimate = __fmul_rn(total, reciprocal);
    return __fmaf_rn(__fmaf_rn(-estimate, divisor, total), reciprocal, estimate);
  }

  DEVICE static bool finish(const Job &job, State state, const Target &target) {
    if (fits_floats(job, target)) {
      *reinterpret_cast<float *>(target.value) = float_of(job, state, target);
      return true;
    }
    using Signed = std::conditional_t<sizeof(E) <= 2, i64, i128>;
    const Signed total = Signed(state) + Signed(target.elements) * job.input.lowest;
    const u64 bits = round_ratio(total, target.divisor, quick_divisor(job, target.divisor), job.output);
    store(target.value, bits, job.output.bytes);
    return true;
  }
};

// For totals of narrow elements that stay below 2^31, where finishing a result is much of the work.
template <class E> struct SmallSum : IntegerSum<E, u32> {
  DEVICE static u32 state_of(u32 term) { return term; }
  DEVICE static bool is_plain(u32) { return true; }
  DEVICE static E plain_bits(const Job &job, u32 total) {
    return mean_of(job, total, job.usual_divisor.value, job.usual_inverse);
  }

  // `inverse` is (2^32 - 1) / count. A mean needs no clamp, and the bias is even, so it changes no tie.
  DEVICE static E mean_of(const Job &job, u32 total, u32 count, u32 inverse) {
    // This is less than 1.5 below the quotient, so the nearest integer is this one or the next.
    const u32 below = __umulhi(total, inverse), remainder = total - below * count;
    return (below + (2 * remainder + (below & 1) > count)) ^ job.keys.neutral;
  }
};
