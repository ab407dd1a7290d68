// A Kulisch accumulator for the benchmark's data: a fixed-point sum that loses no bit.
#pragma once
#include "data.h"
#include "natural.h"

// Of the values (POWER 1), or of their squares (2).
template <int POWER> class ExactSum {
public:
  // A term has at most 53 + 31 bits, or 64 for an integer, so a digit has room for 2^43 of them.
  HOST_DEVICE void add(const Number &x) {
    if (!x.magnitude)
      return;
    unsigned place = x.exponent + POINT;
    int128 term = x.magnitude << place % DIGIT_BITS;
    digits_[place / DIGIT_BITS] += x.negative ? -term : term;
  }

  HOST_DEVICE void merge(const ExactSum &other) {
    for (int i = 0; i < DIGITS; i++)
      digits_[i] += other.digits_[i];
  }

  // The quotient, rounded to odd: its last bit is set if it is inexact, so rounding it again gives the nearest value.
  // The dividend keeps at least 97 bits of a float sum and all of an integer one, which is enough for counts below
  // 2^42.
  HOST_DEVICE Number divided_by(uint64_t count) const {
    Number leading{is_negative(), 0, 0};
    bool dropped = false, inexact = false;
    uint128 latest = 0;
    int128 carry = 0;
    for (int i = 0; i < DIGITS; i++) {
      carry += leading.negative ? -digits_[i] : digits_[i];
      dropped |= uint32_t(latest) != 0;
      latest = latest >> DIGIT_BITS | uint128(uint32_t(carry)) << (128 - DIGIT_BITS);
      if (uint32_t(carry)) {
        leading.magnitude = latest;
        leading.exponent = (i + 1) * DIGIT_BITS - 128 - POINT;
        inexact = dropped;
      }
      carry >>= DIGIT_BITS;
    }
    if (!leading.magnitude)
      return leading;

    int shift = 127 - top_bit(leading.magnitude);
    uint128 dividend = leading.magnitude << shift, quotient = dividend / count;
    return {leading.negative, quotient | (inexact || quotient * count != dividend), leading.exponent - shift};
  }

  // In units of 2^-POINT.
  HOST_DEVICE Natural magnitude() const {
    Natural all;
    const bool negative = is_negative();
    int128 carry = 0;
    for (int i = 0; i < DIGITS; i++) {
      carry += negative ? -digits_[i] : digits_[i];
      all.digits[i] = uint32_t(carry);
      carry >>= DIGIT_BITS;
    }
    return all;
  }

private:
  HOST_DEVICE bool is_negative() const {
    int128 carry = 0;
    for (int128 digit : digits_)
      carry = (carry + digit) >> DIGIT_BITS;
    return carry < 0;
  }

  static constexpr int POINT = POWER * FRACTION_BITS;
  static constexpr int DIGIT_BITS = Natural::DIGIT_BITS, DIGITS = (POINT + POWER * 128 + 64) / DIGIT_BITS;
  int128 digits_[DIGITS] = {};
};
