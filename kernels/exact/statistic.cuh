// The ops that are built on sums. Each is one of four numerators over a product of counts, or the root of that.
#pragma once
#include "exact/long_ratio.cuh"

// What is known of a result's elements besides their sums. A Count of 32 bits is at most 2^24.
template <class C, bool MAY_HAVE_SPECIALS> struct Census {
  using Count = C;
  static constexpr bool HAS_SPECIALS = MAY_HAVE_SPECIALS;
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
template <u32 SUM_WORDS, u32 SQUARE_WORDS, class Tally, class Doubt = NoDoubts,
          u32 WORDS = SQUARE_WORDS + sizeof(typename Tally::Count) / sizeof(u32), bool IS_SHORT = false>
struct Moments {
  static constexpr bool IS_EXACT = std::is_same_v<Doubt, NoDoubts>;
  using Numerator = Wide<WORDS>;
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;
  int unit;
  Tally census;
  Doubt doubt = {};

  DEVICE Numerator numerator(u32 kind) const {
    if constexpr (SUM_WORDS == 1 && WORDS == 2) {
      if (kind == DEVIATIONS)
        return Numerator::of(
            multiply_add(-sum.words[0], sum.words[0], product<2>(squares, as_wide(census.divisor)).value()));
    }
    if (kind == DEVIATIONS)
      return product<WORDS>(squares, as_wide(census.divisor)) - square<WORDS>(magnitude(sum));
    if (kind == SUM)
      return sign_extended<WORDS>(sum);
    return kind == SQUARES ? resized<WORDS>(squares) : resized<WORDS>(as_wide(census.values));
  }

  DEVICE int unit_of(u32 kind) const {
    static_assert(VALUES == 0 && SUM == 1 && SQUARES >= 2 && DEVIATIONS >= 2, "each is the degree, or above it");
    return lesser(kind, 2u) * unit;
  }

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

// The same for a run of results, in the arithmetic of Real, with each branch taken once for all. It calls
// `use(i, bits, is_settled)`, and leaves those that are not settled to `round_statistic`.
template <class Real, u32 N, class M, class Use>
DEVICE void round_statistics(const M (&moments)[N], const Member &member, Use use) {
  using Tally = decltype(M::census);
  if (member.format.bytes > sizeof(Real)) {
    UNROLLED for (u32 i = 0; i < N; i++) use(i, 0, false);
    return;
  }
  // The common running sums are below 2^62, at a scale that leaves every mean normal. They divide in a third of the
  // steps.
  if constexpr (N > 1 && !Tally::HAS_SPECIALS && sizeof(M::sum) <= sizeof(i64)) {
    if (member.numerator == SUM && member.format.fraction_bits) {
      const auto round_each = [&](u32 fraction_bits) {
        UNROLLED for (u32 i = 0; i < N; i++) {
          const u32 divisor = moments[i].census.first_factor(member);
          const float scale = two_to<float>(moments[i].unit + PIECES_EXPONENT);
          use(i, divide_in_pieces(moments[i].sum.value(), divisor).rounded(scale, fraction_bits),
              divisor <= FloatDivisor::MOST);
        }
      };
      return member.format.bytes == sizeof(float) ? round_each(F32::FRACTION_BITS)
                                                  : round_each(member.format.fraction_bits);
    }
  }
  typename M::Numerator numerators[N];
  const auto take = [&](u32 kind) { UNROLLED for (u32 i = 0; i < N; i++) numerators[i] = moments[i].numerator(kind); };
  if (member.numerator == DEVIATIONS)
    take(DEVIATIONS);
  else if (member.numerator == SUM)
    take(SUM);
  else
    take(member.numerator == SQUARES ? SQUARES : VALUES);

  Estimate<Real> estimates[N];
  UNROLLED for (u32 i = 0; i < N; i++) {
    const Real count = std::conditional_t<IS_DOUBLE<Real>, typename Tally::Count, u32>(moments[i].census.divisor);
    const auto factor = [&](const Linear &of) { return fused(count, Real(of.slope), Real(of.offset)); };
    const auto dividend = moments[i].template dividend<Real>(numerators[i], member.numerator);
    estimates[i] = Estimate<Real>::template of<M::IS_EXACT>(
        dividend, {factor(member.factors[0]), factor(member.factors[1])}, member.takes_root);
  }
  if (member.takes_root) {
    UNROLLED for (auto &estimate : estimates) estimate = estimate.root();
  }

  const auto round_each = [&](auto round) {
    UNROLLED for (u32 i = 0; i < N; i++) {
      const Tally &census = moments[i].census;
      const Rounded rounded = round(estimates[i]);
      const bool fits = sizeof census.divisor == sizeof(u32) || census.divisor <= CountProduct<Real>::MOST;
      // Without special values, an undefined result is so rare that it may as well be left.
      const bool is_decided = Tally::HAS_SPECIALS && census.decides(member);
      use(i, is_decided ? census.decision(member) : rounded.bits, is_decided | (rounded.is_settled & fits));
    }
  };
  if (member.format.fraction_bits == FormatOf<Real>::FRACTION_BITS)
    round_each([](const auto &estimate) { return estimate.to_real(); });
  else if (!IS_DOUBLE<Real> && N > 1 && member.format.fraction_bits == F16::FRACTION_BITS)
    round_each([&](const auto &estimate) { return estimate.to_narrower(F16::FRACTION_BITS); });
  else if (member.format.fraction_bits)
    round_each([&](const auto &estimate) {
      return estimate.to_narrower(IS_DOUBLE<Real> || N == 1 ? member.format.fraction_bits : Bf16::FRACTION_BITS);
    });
  else
    round_each([&](const auto &estimate) { return estimate.to_integer(member.format); });
}

// Both in turn, for one result.
template <class Real, class M> DEVICE u64 finish_statistic(const M &moments, const Member &member) {
  Rounded rounded;
  round_statistics<Real, 1, M>({moments}, member, [&](u32, BitsOf<Real> bits, bool is_settled) {
    rounded = {bits, is_settled};
  });
  return rounded.is_settled ? rounded.bits : round_statistic(moments, member);
}
