// The last resort of FixedPointMoments: BandedSum's bands, and then the squares of each as a band of its own.
#pragma once
#include "exact/long_moments.cuh"
#include "reducers/fixed_point/bands.cuh"

template <class Float> class BandedMoments {
  using Base = BandedSum<Float>;
  // A band of squares has its base band's number plus SQUARES_BAND.
  static constexpr u32 WORDS = 14, SQUARES_BAND = 32;
  static_assert(2 * (Base::FIRST_BIT % 32 + BAND_FIELDS + Parts<Float>::DIGITS) + 47 < 32 * WORDS);

public:
  struct Band {
    using Sum = Wide<WORDS>;
    static constexpr bool IS_BRIEF = false;
    static constexpr u32 ROWS = 1, GROUP = 1;
    u32 number;

    DEVICE explicit Band(u32 number) : number(number) {}

    DEVICE void exchange(Sum &sum, typename Parts<Float>::Element entering,
                         typename Parts<Float>::Element leaving) const {
      const Sum change = term(Parts<Float>(entering), number);
      sum = sum + change - term(Parts<Float>(leaving), number);
    }

    DEVICE static bool has_misfit() { return false; }

  private:
    OUT_OF_LINE static Sum term(Parts<Float> parts, u32 number) {
      const auto own = Base::Band::term(parts, number % SQUARES_BAND);
      return number < SQUARES_BAND ? sign_extended<WORDS>(own) : square<WORDS>(resized<WORDS / 2>(magnitude(own)));
    }
  };

  DEVICE static u64 needed(const Spread<Float> &spread) {
    return Base::needed(spread) | u64(spread.bands) << SQUARES_BAND;
  }

  // Adds the difference of any two of a band's sums.
  OUT_OF_LINE void add(u32 band, Wide<WORDS> sum) {
    const int bit = Base::FIRST_BIT / 32 * 32 + band % SQUARES_BAND * BAND_FIELDS;
    if (band == Base::SPECIALS)
      counts = counts + resized<Base::WORDS>(sum);
    else if (band < SQUARES_BAND)
      finite.add_to_sum(sum, bit);
    else
      finite.add_to_squares(sum, bit);
  }

  // Gives `use` each member with its result's bits.
  template <class Use>
  DEVICE void finish(const Job &job, const Members &members, u64 elements, u64 positions, Use use) {
    finite.nans = Base::count_in(counts, NANS);
    finite.specials = (Base::count_in(counts, PLUS_INFINITIES) ? SAW_PLUS_INFINITY : 0) |
                      (Base::count_in(counts, MINUS_INFINITIES) ? SAW_MINUS_INFINITY : 0);
    finite.finish(members, elements, positions, job.skips_nan, use);
  }

private:
  LongMoments<Float> finite;
  Wide<Base::WORDS> counts = {};
};
