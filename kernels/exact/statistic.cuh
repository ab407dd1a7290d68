// The ops that are built on sums. Each is one of four numerators over a product of counts, or the root of that.
#pragma once
#include "exact/long_ratio.cuh"

// What is known of a result's elements besides their sums.
template <class Count> struct Census {
  // How many are values; and those with the padding that counts.
  Count values, divisor;
  // Any of the SAW_* bits.
  u32 specials = 0;

  DEVICE Count first_factor(const Member &member) const { return member.divides ? divisor : 1; }
  DEVICE Count second_factor(const Member &member) const {
    return member.numerator == DEVIATIONS ? divisor - member.is_sample : 1;
  }

  // Whether the sums do not matter, since the op is undefined or a special value rules.
  DEVICE bool decides(const Member &member) const {
    return (divisor < member.divides + member.is_sample) | ((specials != 0) & (member.numerator != VALUES));
  }

  // The result then. An integer format's NaN is 0.
  DEVICE u64 decision(const Member &member) const {
    if (!specials || specials & SAW_NAN || member.numerator == DEVIATIONS)
      return member.format.nan;
    return member.numerator == SUM ? special_sum(specials, member.format) : member.format.highest;
  }
};

// How far a sum and a sum of squares may be off, each in its own last place.
template <class Real> struct Doubts { Real sum, squares; };
struct NoDoubts {};

// The finite values add up to sum * 2^unit, and their squares to squares * 2^(2 * unit).
//
// WORDS hold each numerator with its sign. One that IS_SHORT is an integer below 2^44 in size.
template <u32 SUM_WORDS, u32 SQUARE_WORDS, class Count, class Doubt = NoDoubts,
          u32 WORDS = SQUARE_WORDS + sizeof(Count) / sizeof(u32), bool IS_SHORT = false>
struct Moments {
  static constexpr bool IS_EXACT = std::is_same_v<Doubt, NoDoubts>;
  using Numerator = Wide<WORDS>;
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;
  int unit;
  Census<Count> census;
  Doubt doubt = {};

  DEVICE Numerator numerator(u32 kind) const {
    if (kind == DEVIATIONS)
      return product<WORDS>(squares, as_wide(census.divisor)) - square<WORDS>(magnitude(sum));
    if (kind == SUM)
      return sign_extended<WORDS>(sum);
    return kind == SQUARES ? resized<WORDS>(squares) : resized<WORDS>(as_wide(census.values));
  }

  DEVICE int unit_of(u32 kind) const { return kind == VALUES ? 0 : kind == SUM ? unit : 2 * unit; }

  // That of n * Q - S^2 is n * dQ + (2 * |S| + dS) * dS. It may overflow, and then settles nothing.
  template <class Real> DEVICE Real doubt_of(u32 kind) const {
    if constexpr (!IS_EXACT) {
      if (kind != DEVIATIONS)
        return kind == VALUES ? 0 : kind == SUM ? doubt.sum : doubt.squares;
      const auto size = magnitude(sum);
      Real rough = 0;
      UNROLLED for (int i = SUM_WORDS - 1; i >= 0; i--) rough = fused(rough, Real(0x1p32), Real(size.words[i]));
      const Real count = fused(Real(u32(u64(census.divisor) >> 32)), Real(0x1p32), Real(u32(census.divisor)));
      return fused_up(count, Real(doubt.squares), fused_up(2 * rough + doubt.sum, Real(doubt.sum), 0));
    }
    return 0;
  }

  template <class Real> DEVICE Dividend<Real> dividend(const Numerator &numerator, u32 kind) const {
    if constexpr (IS_SHORT)
      return short_dividend(numerator.value());
    else
      return dividend_of<Real, IS_EXACT>(numerator, unit_of(kind), doubt_of<Real>(kind));
  }
};

// The bits of any member's result. Only moments with doubts may leave them UNSETTLED.
template <class M> OUT_OF_LINE u64 round_statistic(M moments, Member member) {
  if (moments.census.decides(member))
    return moments.census.decision(member);
  const auto numerator = moments.numerator(member.numerator), size = magnitude(numerator);
  const Ratio ratio = {{size.words, 0, sizeof size / sizeof(u32)},
                       moments.unit_of(member.numerator),
                       moments.census.first_factor(member),
                       moments.census.second_factor(member),
                       member.takes_root != 0,
                       is_negative(numerator)};
  return round_ratio(ratio, moments.template doubt_of<double>(member.numerator), member.format);
}

// The same for a run of results, in the arithmetic of Real, with each branch taken once for all. Returns a bit for each
// that it leaves to `round_statistic`.
template <class Real, u32 N, class M>
DEVICE u32 round_statistics(const M (&moments)[N], const Member &member, BitsOf<Real> (&values)[N]) {
  if (member.format.bytes > sizeof(Real))
    return (1 << N) - 1;
  typename M::Numerator numerators[N];
  const auto take = [&](u32 kind) { UNROLLED for (u32 i = 0; i < N; i++) numerators[i] = moments[i].numerator(kind); };
  member.numerator == DEVIATIONS ? take(DEVIATIONS)
  : member.numerator == SUM      ? take(SUM)
                                 : take(member.numerator == SQUARES ? SQUARES : VALUES);

  Estimate<Real> estimates[N];
  UNROLLED for (u32 i = 0; i < N; i++) {
    const auto &census = moments[i].census;
    const CountProduct<Real> divisor(BitsOf<Real>(census.first_factor(member)),
                                     BitsOf<Real>(census.second_factor(member)));
    const auto dividend = moments[i].template dividend<Real>(numerators[i], member.numerator);
    estimates[i] = Estimate<Real>::template of<M::IS_EXACT>(dividend, divisor, member.takes_root);
  }
  if (member.takes_root) {
    UNROLLED for (auto &estimate : estimates) estimate = estimate.root();
  }

  u32 left = 0;
  const auto round_each = [&](auto round) {
    UNROLLED for (u32 i = 0; i < N; i++) {
      const auto &census = moments[i].census;
      const Rounded rounded = round(estimates[i]);
      const bool is_decided = census.decides(member);
      values[i] = is_decided ? census.decision(member) : rounded.bits;
      left |= u32(!is_decided & !(rounded.is_settled & (census.divisor <= CountProduct<Real>::MOST))) << i;
    }
  };
  if (member.format.fraction_bits == FormatOf<Real>::FRACTION_BITS)
    round_each([](const auto &estimate) { return estimate.to_float(FormatOf<Real>::FRACTION_BITS); });
  else if (member.format.fraction_bits)
    round_each([&](const auto &estimate) { return estimate.to_float(member.format.fraction_bits); });
  else
    round_each([&](const auto &estimate) { return estimate.to_integer(member.format); });
  return left;
}

// Both in turn, for one result.
template <class Real, class M> DEVICE u64 finish_statistic(const M &moments, const Member &member) {
  BitsOf<Real> values[1];
  return round_statistics<Real, 1, M>({moments}, member, values) ? round_statistic(moments, member) : values[0];
}
