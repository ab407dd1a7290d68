// Sums that are exact at every step, for accumulators: in registers while the elements allow it, else in long digits.
// Each kind of element has:
//
//   Element, Word             an unsigned integer of the element's width, and the word that holds some
//   keys(word, signs)         the word's elements as unsigned keys in their order, with any NaNs at both ends
//   bits(key, signs)          the element that has a key
//   is_finite(bits), is_nan(bits)
//   add(words, signs, long)   adds a batch of finite elements
//   flush(long)               moves what the registers hold into the long sum
#pragma once
#include <cuda_fp16.h>

#include "base.cuh"

// A thread's digits, with the weights of an ExactSum's. Only those in [first, end) have ever been written, so ordinary
// data touches few. Each term adds less than 2^32 to a digit.
struct LongSum {
  static constexpr int UNIT_BIT = 32 * SUM_UNIT_DIGIT, TERM_DIGITS = 3;
  int first = SUM_DIGITS, end = 0;
  i64 digits[SUM_DIGITS];

  DEVICE i64 digit(int i) const { return i >= first && i < end ? digits[i] : 0; }

  // Adds `magnitude` times 2^exponent.
  DEVICE void add(bool negative, u64 magnitude, int exponent) {
    if (magnitude == 0)
      return;
    const int at = (exponent + UNIT_BIT) / 32, shift = (exponent + UNIT_BIT) % 32;
    if (end == 0)
      first = end = at;
    ROLLED while (at < first) digits[--first] = 0;
    ROLLED while (at + TERM_DIGITS > end) digits[end++] = 0;
    const u128 shifted = u128(magnitude) << shift;
    UNROLLED for (int i = 0; i < TERM_DIGITS; i++) digits[at + i] += (negative ? -1 : 1) * i64(u32(shifted >> 32 * i));
  }

  DEVICE void add(double term) {
    const u64 magnitude = __double_as_longlong(term) & INT64_MAX;
    // Taking all but one off the exponent field leaves the leading one in its place.
    const int binade = greater(int(magnitude >> 52) - 1, 0);
    add(term < 0, magnitude - (u64(binade) << 52), binade - 1074);
  }
};

template <class E> struct Packed {
  using Element = E;
  using Word = std::conditional_t<sizeof(E) == 8, u64, u32>;
  static constexpr int BITS = 8 * sizeof(E), PER_WORD = sizeof(Word) / sizeof(E);
  static constexpr int BATCH = (sizeof(E) < 4 ? NARROW_BATCH_BYTES : WIDE_BATCH_BYTES) / sizeof(E);
  static constexpr Word ALL = E(~Word(0)), SIGN = ALL / 2 + 1;
  using Batch = Word[BATCH / PER_WORD];

  // Element `i` of a batch, from the word that holds it.
  DEVICE static Word slot(Word word, int i) { return word >> i % PER_WORD * BITS & ALL; }
};

template <class E> struct RunningIntegers : Packed<E> {
  using Words = Packed<E>;
  using typename Words::Word;
  // A thread adds fewer than 2^30 elements.
  std::conditional_t<sizeof(E) == 8, i128, i64> total = 0;

  DEVICE static Word keys(Word word, Word signs) { return word ^ signs; }
  DEVICE static Word bits(Word key, Word signs) { return key ^ (signs & Words::ALL); }
  DEVICE static bool is_finite(Word) { return true; }
  DEVICE static bool is_nan(Word) { return false; }

  // A key is its element plus the sign bit.
  DEVICE void add(const typename Words::Batch &words, Word signs, LongSum &) {
    std::conditional_t<sizeof(E) <= 2, int, decltype(total)> sum = 0;
    UNROLLED for (int i = 0; i < Words::BATCH; i++) sum += Words::slot(keys(words[i / Words::PER_WORD], signs), i);
    total += sum - Words::BATCH * decltype(total)(signs & Words::ALL);
  }

  DEVICE void flush(LongSum &sum) const {
    const u128 magnitude = total < 0 ? -total : total;
    ROLLED for (int shift = 0; shift < int(8 * sizeof total); shift += 64)
        sum.add(total < 0, magnitude >> shift, shift);
  }
};

// An addition was exact if rounding it down and rounding it up give the same finite number.
template <class E, int FRACTION_BITS> struct RunningFloats : Packed<E> {
  using Words = Packed<E>;
  using typename Words::Batch;
  using typename Words::Word;
  static constexpr Word SIGN = Words::SIGN, INFINITE = SIGN - (Word(1) << FRACTION_BITS);
  double high = 0, low = 0;

  DEVICE static Word keys(Word word, Word) {
    constexpr Word ONES = ~Word(0) / Words::ALL;
    if constexpr (Words::PER_WORD == 1)
      return word ^ (Word(std::make_signed_t<Word>(word) >> (Words::BITS - 1)) | SIGN);
    else
      return word ^ ((word >> (Words::BITS - 1) & ONES) * (SIGN - 1) | ONES * SIGN);
  }
  DEVICE static Word bits(Word key, Word) { return key ^ (key & SIGN ? SIGN : Words::ALL); }
  DEVICE static bool is_finite(Word bits) { return (bits & INFINITE) != INFINITE; }
  DEVICE static bool is_nan(Word bits) { return (bits & ~SIGN) > INFINITE; }

  DEVICE static double value(const Batch &words, int i) {
    const Word bits = Words::slot(words[i / Words::PER_WORD], i);
    if constexpr (FRACTION_BITS == 52)
      return __longlong_as_double(bits);
    else if constexpr (FRACTION_BITS == 10)
      return __half2float(__ushort_as_half(bits));
    else
      return __uint_as_float(bits << (32 - Words::BITS));
  }

  DEVICE void add(const Batch &words, Word, LongSum &sum) {
    if (sizeof(E) < 8 ? add_to_one_double(words) : add_to_two_doubles<Words::BATCH>(words))
      return;
    // The rarer ways loop over a copy in memory, which spares the usual one their registers.
    Batch copy;
    UNROLLED for (int i = 0; i < Words::BATCH / Words::PER_WORD; i++) copy[i] = words[i];
    if (sizeof(E) < 8 && add_to_two_doubles<4>(copy))
      return;
    ROLLED for (int i = -2; i < Words::BATCH; i++) sum.add(i == -2 ? high : i == -1 ? low : value(copy, i));
    high = low = 0;
  }

  DEVICE void flush(LongSum &sum) const { ROLLED for (int i = 0; i < 2; i++) sum.add(i ? low : high); }

private:
  DEVICE bool add_to_one_double(const Batch &words) {
    double down = high, up = high;
    UNROLLED for (int i = 0; i < Words::BATCH; i++) {
      down = __dadd_rd(down, value(words, i));
      up = __dadd_ru(up, value(words, i));
    }
    high = down == up ? up : high;
    return down == up;
  }

  // `low` takes what `high` loses, which Knuth's TwoSum finds. An overflow on the way makes that NaN.
  template <int AT_ONCE> DEVICE bool add_to_two_doubles(const Batch &words) {
    double sum = high, down = low, up = low;
    ROLLED for (int first = 0; first < Words::BATCH; first += AT_ONCE) {
      UNROLLED for (int i = 0; i < AT_ONCE; i++) {
        const double before = sum, term = value(words, first + i);
        sum = before + term;
        const double taken = sum - before, lost = (before - (sum - taken)) + (term - taken);
        down = __dadd_rd(down, lost);
        up = __dadd_ru(up, lost);
      }
    }
    if (up - down != 0)
      return false;
    high = sum;
    low = up;
    return true;
  }
};

using RunningF16 = RunningFloats<u16, 10>;
using RunningBf16 = RunningFloats<u16, 7>;
using RunningF32 = RunningFloats<u32, 23>;
using RunningF64 = RunningFloats<u64, 52>;
