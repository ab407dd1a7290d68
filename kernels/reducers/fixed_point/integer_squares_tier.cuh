// The tiers of FixedPointMoments for integers.
#pragma once
#include "reducers/fixed_point/squares_tier.cuh"

// The common tier takes windows of up to two to this power positions. The sums of narrow elements then fit one word and
// two, and n * Q - S^2 of bytes is at most 2^(2 * 15) * 127.5^2 < 2^44.
constexpr u32 COMMON_POSITIONS_LOG2 = 15;

template <class E, bool IS_COMMON> class IntegerSquaresTier {
  static constexpr u32 BITS = 8 * sizeof(E), COUNT_BITS = IS_COMMON ? COMMON_POSITIONS_LOG2 : 47;
  static constexpr u32 SUM_WORDS = (BITS + COUNT_BITS) / 32 + 1, SQUARE_WORDS = (2 * BITS + COUNT_BITS) / 32 + 1;
  static constexpr u32 NUMERATOR_WORDS = (2 * BITS + COUNT_BITS + (IS_COMMON ? COUNT_BITS : 63)) / 32 + 1;
  static constexpr bool IS_NARROW = IS_COMMON && sizeof(E) < sizeof(u32);

public:
  using Sum = SumAndSquares<SUM_WORDS, SQUARE_WORDS>;
  using Count = std::conditional_t<IS_COMMON, u32, u64>;
  using Real = float;
  static constexpr bool IS_BRIEF = IS_NARROW, IS_UNROLLED = IS_COMMON && sizeof(E) < sizeof(u64);
  static constexpr u32 ROWS = IS_NARROW ? 4 / sizeof(E) : 1, GROUP = IS_NARROW ? 2 / sizeof(E) : 1;

  DEVICE explicit IntegerSquaresTier(const Job &job) : is_signed(job.input.lowest != 0) {}

  DEVICE static bool has_misfit() { return false; }

  DEVICE void exchange(Sum &sum, OneElement<E> entering, OneElement<E> leaving) const {
    if constexpr (IS_NARROW) {
      const int a = widened(entering), b = widened(leaving);
      sum.sum.words[0] += a - b;
      if constexpr (sizeof(E) == 1)
        sum.squares.words[0] += (a - b) * (a + b);
      else
        sum.squares = Wide<2>::of(multiply_add(a - b, a + b, sum.squares.value()));
    } else {
      sum = sum + term(entering) - term(leaving);
    }
  }

  DEVICE static auto moments(const Job &, Sum sum, Count positions) {
    using Own =
        Moments<SUM_WORDS, SQUARE_WORDS, Census<Count, false>, NoDoubts, NUMERATOR_WORDS, IS_COMMON && sizeof(E) == 1>;
    return Own{sum.sum, sum.squares, 0, {positions, positions}};
  }

private:
  const bool is_signed;

  // One instruction moves a narrow element down, and fills the bytes above it with its sign or with zeros.
  DEVICE int widened(OneElement<E> element) const {
#ifdef __CUDACC__
    const u32 low = element.slot(0) * sizeof(E), top = low + sizeof(E) - 1, fill = is_signed ? 8 | top : 4;
    const u32 selector = sizeof(E) == 1 ? fill * 0x1110 + low : fill * 0x1100 + top * 0x10 + low;
    int value;
    asm("prmt.b32 %0,%1,0,%2;" : "=r"(value) : "r"(u32(element.word(0))), "r"(selector));
    return value;
#else
    return is_signed ? int(std::make_signed_t<E>(element.bits(0))) : int(element.bits(0));
#endif
  }

  DEVICE Sum term(OneElement<E> element) const {
    const bool is_negative = is_signed && element.bits(0) >> (BITS - 1);
    const auto size = as_wide(WordOf<E>(E(is_negative ? -element.bits(0) : element.bits(0))));
    return {negated_by(resized<SUM_WORDS>(size), is_negative ? ~0u : 0), square<SQUARE_WORDS>(size)};
  }
};
