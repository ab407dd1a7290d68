// The last resort of FixedPointSum, for floats whose exponents no tier spans. The traversal sums one *band* of
// exponents at a time, and this keeps one result's total of them all in a Kulisch accumulator. The special values are
// one more band.
#pragma once
#include "exact/kulisch.cuh"
#include "reducers/fixed_point/spread.cuh"

template <class Float> class BandedSum {
  using Parts = ::Parts<Float>;

public:
  static constexpr u32 WORDS = 8, SPECIALS = 31, COUNT_WORDS = 2;
  // Where the field 0 has its last place, among the accumulator's bits. Bands begin at the digit that holds theirs.
  static constexpr int FIRST_BIT = UNIT_BIT - Parts::UNIT_FIELD;
  static_assert(FIRST_BIT % 32 + BAND_FIELDS + Parts::DIGITS + 47 < 32 * WORDS && BAND_FIELDS % 32 == 0);

  // As a tier, but without a `finish`: other bands' elements count as 0.
  struct Band : Tier<Wide<WORDS>, typename Float::Bits> {
    using Sum = Wide<WORDS>;
    u32 number;

    DEVICE explicit Band(u32 number) : number(number) {}

    DEVICE void add(Sum &sum, typename Parts::Element element) const { sum = sum + term(Parts(element), number); }
    DEVICE void subtract(Sum &sum, typename Parts::Element element) const { sum = sum - term(Parts(element), number); }

    DEVICE static bool has_misfit() { return false; }

    OUT_OF_LINE static Sum term(Parts parts, u32 number) {
      const bool is_finite = parts.is_finite(), is_own = (is_finite ? parts.field() / BAND_FIELDS : SPECIALS) == number;
      return Sum::shifted(is_own && is_finite ? parts.significand() : is_own,
                          is_finite ? FIRST_BIT % 32 + parts.field() % BAND_FIELDS : 32 * COUNT_WORDS * parts.kind());
    }
  };

  // A bit for the number of each band that is needed. There is at least one.
  DEVICE static u32 needed(const Spread<Float> &spread) {
    return spread.bands | u32(spread.kinds > 0 || !spread.bands) << SPECIALS;
  }

  DEVICE BandedSum() { finite.extend_to({SUM_UNIT_DIGIT, SUM_UNIT_DIGIT + 1}); }

  // Adds the difference of any two of a band's sums.
  OUT_OF_LINE void add(u32 band, Wide<WORDS> sum) {
    if (band == SPECIALS) {
      counts = counts + sum;
      return;
    }
    const bool negative = int(sum.words[WORDS - 1]) < 0;
    if (negative)
      sum = Wide<WORDS>{} - sum;
    ROLLED for (u32 i = 0; i < WORDS; i++) {
      if (sum.words[i])
        finite.add_digit(FIRST_BIT / 32 + band * (BAND_FIELDS / 32) + i, (negative ? -1 : 1) * i64(sum.words[i]));
    }
  }

  // From a sum of the band SPECIALS.
  DEVICE static u64 count_in(const Wide<WORDS> &counts, Special kind) {
    return joined(counts.words[COUNT_WORDS * kind], counts.words[COUNT_WORDS * kind + 1]);
  }

  DEVICE u64 finish(const Job &job, u64 divisor) {
    const auto count = [&](Special kind) { return count_in(counts, kind); };
    const Counted counted(job, divisor, count(NANS), count(PLUS_INFINITIES), count(MINUS_INFINITIES));
    return counted.decides() ? special_sum(counted.specials, job.output) : finite.quotient(counted.divisor, job.output);
  }

private:
  Kulisch finite;
  Wide<WORDS> counts = {};
};
