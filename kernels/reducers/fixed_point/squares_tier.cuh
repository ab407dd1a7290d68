// Makes a tier of FixedPointMoments from one of FixedPointSum, for floats.
#pragma once
#include "exact/statistic.cuh"
#include "reducers/fixed_point/spread.cuh"

template <u32 SUM_WORDS, u32 SQUARE_WORDS> struct SumAndSquares {
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;

  DEVICE SumAndSquares operator+(const SumAndSquares &other) const {
    return {sum + other.sum, squares + other.squares};
  }
  DEVICE SumAndSquares operator-(const SumAndSquares &other) const {
    return {sum - other.sum, squares - other.squares};
  }
};

// A COMMON tier is unrolled. Only the one for ANY_WINDOW counts positions in 64 bits.
enum class Usage { COMMON, RARE, ANY_WINDOW };

// The magnitudes of a window's terms add up to less than 2^(32 * WORDS - 1), so their squares fit twice the words. So
// does n * Q, where the capacity covers all the positions.
template <class Float, class Base, Usage USE> class SquaresTier {
  static constexpr u32 WORDS = sizeof(typename Base::Sum) / sizeof(u32);
  using Element = typename Parts<Float>::Element;

public:
  using Sum = SumAndSquares<WORDS, 2 * WORDS>;
  using Count = std::conditional_t<USE == Usage::ANY_WINDOW, u64, u32>;
  using Real = std::conditional_t<std::is_same_v<Float, F64>, double, float>;
  static constexpr bool IS_BRIEF = false, IS_UNROLLED = USE == Usage::COMMON;
  static constexpr u32 ROWS = 1, GROUP = 1;

  // The capacity is for at least two, so that the sum of two terms fits.
  DEVICE SquaresTier(const Spread<Float> &spread, Capacity capacity) : base(spread, capacity) {}

  DEVICE bool holds(const Spread<Float> &spread) const { return base.holds(spread); }
  DEVICE bool has_misfit() const { return base.has_misfit(); }

  // a^2 - b^2 = (a - b) * (a + b)
  DEVICE void exchange(Sum &sum, Element entering, Element leaving) {
    const auto a = base.template term<true>(entering), b = base.template term<false>(leaving);
    const auto finite_a = base.without_counts(a), finite_b = base.without_counts(b), difference = finite_a - finite_b;
    sum = sum + Sum{Base::HAS_COUNTS ? a - b : difference, signed_product(difference, finite_a + finite_b)};
  }

  DEVICE auto moments(const Job &job, Sum sum, Count positions) const {
    using Own = Moments<WORDS, 2 * WORDS, Census<Count, Base::HAS_COUNTS>, NoDoubts,
                        2 * WORDS + (USE == Usage::ANY_WINDOW ? 2 : 0)>;
    const Counted counted = base.take_counts(job, sum.sum, positions);
    return Own{sum.sum, sum.squares, base.unit(), {Count(counted.divisor), Count(counted.divisor), counted.specials}};
  }

private:
  Base base;
};
