// The tiers of FixedPointSum for integers.
#pragma once
#include "reducers/fixed_point/tier.cuh"

// Adds or subtracts a narrow element wherever it stands in its word, as a dot product with bytes.
template <class E, int SIGN> DEVICE u32 plus_slot(u32 sum, OneElement<E> element) {
#ifdef __CUDACC__
  const u32 weights = u8(SIGN) << 8 * element.slot(0);
  if constexpr (sizeof(E) == 1)
    asm("dp4a.u32.s32 %0,%1,%2,%0;" : "+r"(sum) : "r"(element.word(0)), "r"(weights));
  else
    asm("dp2a.lo.u32.s32 %0,%1,%2,%0;" : "+r"(sum) : "r"(element.word(0)), "r"(weights));
  return sum;
#else
  return sum + SIGN * element.bits(0);
#endif
}

// Only the common tier has direct roundings.
template <class E, u32 WORDS, bool IS_COMMON> class IntegerTier : public Tier<Wide<WORDS>, E> {
  static constexpr u32 BITS = 8 * sizeof(E);

public:
  using Sum = Wide<WORDS>;

  static constexpr bool IS_BRIEF = IS_COMMON;
  // That cancels the bias.
  static constexpr bool ALWAYS_SUBTRACTS = true;

  DEVICE explicit IntegerTier(const Job &job) : signs(job.filler) {}

  DEVICE void add(Sum &sum, OneElement<E> element) const { sum = plus<1>(sum, element); }
  DEVICE void subtract(Sum &sum, OneElement<E> element) const { sum = plus<-1>(sum, element); }

  DEVICE static bool has_misfit() { return false; }

  DEVICE static u64 finish(const Job &job, Sum sum, u64 divisor) {
    // Such divisors would take long division, which only a result of many elements of its own can afford.
    if (job.output.fraction_bits && divisor > (WORDS > 2 ? 0 : FloatDivisor::MOST) && divisor <= UINT32_MAX)
      return round_rarely_in_doubles(Leading(sum, 0), divisor, job.output.fraction_bits);
    using Total = std::conditional_t<WORDS <= 2, i64, i128>;
    return round_integer_quotient<BITS>(Total(sum.value()), divisor, job.output);
  }

  struct Mean {
    using Value = E;

    DEVICE static bool applies(const Job &job) {
      return !job.converts && job.divides &&
             job.full_divisor.value <= (BITS == 8 ? MOST_BYTE_DIVISOR : MOST_INTEGER_DIVISOR<BITS>);
    }

    DEVICE static Value round(const Job &, const IntegerTier &, Sum sum, const FloatDivisor &divisor) {
      return nearest_mean<E>(sum.value(), divisor);
    }
  };

  struct AsFloat {
    using Value = u32;

    DEVICE static bool applies(const Job &job) {
      return job.output.fraction_bits == F32::FRACTION_BITS &&
             (job.full_elements | job.full_divisor.value) < (BITS == 8 ? MOST_BYTE_DIVISOR : FloatDivisor::MOST);
    }

    DEVICE static Value round(const Job &, const IntegerTier &, Sum sum, const FloatDivisor &divisor) {
      if constexpr (BITS == 8)
        return __float_as_uint(divide_bytes(sum.value(), divisor));
      else
        return divide_in_pieces(sum.value(), divisor).rounded(u64(1) << PIECES_EXPONENT, F32::FRACTION_BITS);
    }
  };

  using ToElement = std::conditional_t<IS_COMMON, Mean, NoRounding>;
  using ToFloat = std::conditional_t<IS_COMMON && WORDS <= 2, AsFloat, NoRounding>;

private:
  const WordOf<E> signs;

  template <int SIGN> DEVICE Sum plus(Sum sum, OneElement<E> element) const {
    element.words[0] = Integers<E>::biased(element.word(0), signs);
    if constexpr (sizeof(E) < sizeof(u32) && WORDS == 1)
      return {{plus_slot<E, SIGN>(sum.words[0], element)}};
    else
      return SIGN > 0 ? sum + Sum::of(element.bits(0)) : sum - Sum::of(element.bits(0));
  }
};
