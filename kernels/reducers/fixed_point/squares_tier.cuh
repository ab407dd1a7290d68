// Makes a tier of FixedPointMoments from one of FixedPointSum, for floats.
#pragma once
#include "exact/statistic.cuh"
#include "reducers/fixed_point/spread.cuh"

// A tier whose Count has 32 bits takes windows of up to this many positions, as the traversal's arithmetic does.
constexpr u64 MOST_NARROW_POSITIONS = 1 << 29;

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

// The magnitudes of a window's terms add up to less than 2^(32 * WORDS - 1), so their squares fit twice the words.
template <class Float, class Base, bool IS_COMMON> class SquaresTier {
  static constexpr u32 WORDS = sizeof(typename Base::Sum) / sizeof(u32);
  using Element = typename Parts<Float>::Element;

public:
  using Sum = SumAndSquares<WORDS, 2 * WORDS>;
  using Count = u32;
  using Real = std::conditional_t<std::is_same_v<Float, F64>, double, float>;
  static constexpr bool IS_BRIEF = false, ALWAYS_SUBTRACTS = false;
  static constexpr u32 ROWS = 1, GROUP = 1, RUN = IS_COMMON ? SLIDING_SUM_RUN : 1;

  DEVICE SquaresTier(const Spread<Float> &spread, Capacity capacity) : base(spread, capacity) {}

  DEVICE bool holds(const Spread<Float> &spread) const { return base.holds(spread); }
  DEVICE bool has_misfit() const { return base.has_misfit(); }

  DEVICE void add(Sum &sum, Element element) { sum = sum + with_square(base.template term<true>(element)); }
  DEVICE void subtract(Sum &sum, Element element) { sum = sum - with_square(base.template term<false>(element)); }

  DEVICE Moments<WORDS, 2 * WORDS, Count> moments(const Job &job, Sum sum, Count positions) const {
    const Counted counted = base.take_counts(job, sum.sum, positions);
    return {sum.sum, sum.squares, base.unit(), {Count(counted.divisor), Count(counted.divisor), counted.specials}};
  }

private:
  Base base;

  DEVICE Sum with_square(const Wide<WORDS> &term) const {
    return {term, square<2 * WORDS>(magnitude(base.without_counts(term)))};
  }
};
