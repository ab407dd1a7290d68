// A sum and a sum of squares without any rounding, as long integers in memory.
#pragma once
#include "core/threads.cuh"
#include "exact/statistic.cuh"

// Adds `count` words to a number, or with a `factor` of -1 subtracts them. Both are in two's complement.
OUT_OF_LINE void add_words(u32 *to, int room, const u32 *from, int count, int factor) {
  const u32 fill = int(from[count - 1]) >> 31;
  i64 carried = 0;
  // Beyond the term, the sign's words and the carry cancel sooner or later.
  ROLLED for (int i = 0; i < room && (i < count || carried != (fill ? factor : 0)); i++, carried >>= 32) to[i] =
      carried += to[i] + factor * i64(i < count ? from[i] : fill);
}

// `sum` has the digits [FIRST, END) of an ExactSum, and `squares` those from twice the one to twice the other of an
// ExactMoments. They are carried at once, so that they take half the room: a thread's stack is reserved for every
// thread that the GPU can hold.
template <int FIRST, int END> struct LongMomentsOf {
  static constexpr int FIRST_DIGIT = FIRST, WORDS = END - FIRST;
  u32 sum[WORDS], squares[2 * WORDS];
  u64 nans = 0;
  // The SAW_* bits of the infinities.
  u32 specials = 0;

  DEVICE LongMomentsOf() { ROLLED for (int i = 0; i < WORDS; i++) sum[i] = squares[i] = squares[WORDS + i] = 0; }

  // `bit` is the position of the term's last place, where an ExactSum has its unit at UNIT_BIT.
  template <u32 N> DEVICE void add_to_sum(const Wide<N> &term, int bit) { add(sum, term, bit - 32 * FIRST); }
  // The same position, of the number that was squared.
  template <u32 N> DEVICE void add_to_squares(const Wide<N> &term, int bit) {
    add(squares, term, 2 * (bit - 32 * FIRST));
  }

  // Gives each of a group of neighbouring lanes, a power of two, the totals of them all. The whole warp calls it.
  DEVICE void total_over_lanes(u32 lanes) {
    ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
      const auto exchange = [&](auto &words) {
        u64 carried = 0;
        ROLLED for (u32 &word : words) word = carried =
            (carried >> 32) + word + __shfl_xor_sync(ALL_LANES, word, distance);
      };
      exchange(sum);
      exchange(squares);
      nans += __shfl_xor_sync(ALL_LANES, nans, distance);
      specials |= __shfl_xor_sync(ALL_LANES, specials, distance);
    }
  }

  // Gives `use` each member with its result's bits, and leaves the sums as they were.
  template <class Use>
  DEVICE void finish(const Members &members, u64 elements, u64 positions, bool skips_nan, Use use) {
    const u64 skipped = skips_nan ? nans : 0;
    const Census<u64, true> census = {elements - skipped, positions - skipped,
                                      specials | (nans > skipped ? SAW_NAN : 0)};
    ROLLED for (u32 i = 0; i < members.count; i++) use(members.at[i], round(census, members.at[i]));
  }

private:
  template <int ROOM, u32 N> DEVICE static void add(u32 (&words)[ROOM], const Wide<N> &term, int bit) {
    const Wide<N + 1> shifted = shifted_up(term, bit & 31);
    add_words(words + (bit >> 5), ROOM - (bit >> 5), shifted.words, N + 1, 1);
  }

  DEVICE void negate_sum() {
    u64 carried = u64(1) << 32;
    ROLLED for (u32 &word : sum) word = carried = (carried >> 32) + ~word;
  }

  // Adds `factor` times the square of a sum that is not negative.
  DEVICE void add_square_of_sum(int factor) {
    ROLLED for (int i = 0; i < WORDS; i++) {
      ROLLED for (int j = 0; j < WORDS && sum[i]; j++) {
        if (const auto term = Wide<3>::of(u64(sum[i]) * sum[j]); sum[j])
          add_words(squares + i + j, 2 * WORDS - i - j, term.words, 3, factor);
      }
    }
  }

  // n * Q takes the place of Q, so Q must come back by a division. That leaves no remainder, and so may start from the
  // lowest word: each word of the quotient is the one whose product with n's odd part ends in the dividend's word.
  DEVICE void scale_squares(u64 count, bool divides) {
    const u32 zeros = divides ? __ffsll(count) - 1 : 0;
    const u64 odd = count >> zeros;
    u32 inverse = odd;
    UNROLLED for (int i = 0; i < 4; i++) inverse *= 2 - u32(odd) * inverse;
    u128 carried = 0;
    ROLLED for (int i = 0; i < 2 * WORDS; i++, carried >>= 32) {
      const u32 word = MagnitudeOf<u32>{squares, 0, 2 * WORDS}.bits(32 * i + zeros, 32);
      const u32 factor = divides ? (word - u32(carried)) * inverse : word;
      carried += u128(odd) * factor;
      squares[i] = divides ? factor : u32(carried);
    }
  }

  OUT_OF_LINE u64 round(Census<u64, true> census, Member member) {
    if (census.decides(member))
      return census.decision(member);
    const bool is_negative = int(sum[WORDS - 1]) < 0, deviates = member.numerator == DEVIATIONS;
    if (is_negative)
      negate_sum();
    if (deviates) {
      scale_squares(census.divisor, false);
      add_square_of_sum(-1);
    }
    constexpr int UNIT = 32 * FIRST - UNIT_BIT;
    const Wide<2> values = as_wide(census.values);
    Ratio ratio = {{squares, 0, 2 * WORDS}, 2 * UNIT, census.first_factor(member), census.second_factor(member),
                   member.takes_root != 0,  false};
    if (member.numerator == SUM)
      ratio.number = {sum, 0, WORDS}, ratio.unit = UNIT, ratio.is_negative = is_negative;
    if (member.numerator == VALUES)
      ratio.number = {values.words, 0, 2}, ratio.unit = 0;
    const u64 bits = round_ratio(ratio, 0, member.format);
    if (deviates) {
      add_square_of_sum(1);
      scale_squares(census.divisor, true);
    }
    if (is_negative)
      negate_sum();
    return bits;
  }
};

// Doubles need all the digits. Every other element is a multiple of 2^-160 below 2^128, so n * Q < 2^(63 + 47 + 256).
template <class Type>
using LongMoments = std::conditional_t<std::is_same_v<Type, F64>, LongMomentsOf<0, SUM_DIGITS>,
                                       LongMomentsOf<SUM_UNIT_DIGIT - 5, SUM_UNIT_DIGIT + 7>>;
