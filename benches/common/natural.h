// Unsigned integers that are wide enough for a count times a sum of squares, with schoolbook arithmetic.
#pragma once
#include "number.h"

struct Natural {
  static constexpr int DIGIT_BITS = 32, DIGITS = 32;
  uint32_t digits[DIGITS] = {}; // the lowest first

  HOST_DEVICE static Natural of(uint64_t value) { return {{uint32_t(value), uint32_t(value >> DIGIT_BITS)}}; }

  // The product, moved up by `shift` digits. It must fit.
  HOST_DEVICE Natural times(const Natural &other, int shift) const {
    Natural product;
    for (int i = 0; i + shift < DIGITS; i++) {
      uint64_t carry = 0;
      for (int j = 0; digits[i] && i + j + shift < DIGITS; j++) {
        carry += uint64_t(digits[i]) * other.digits[j] + product.digits[i + j + shift];
        product.digits[i + j + shift] = uint32_t(carry);
        carry >>= DIGIT_BITS;
      }
    }
    return product;
  }

  // `other` must be no larger.
  HOST_DEVICE void subtract(const Natural &other) {
    int64_t carry = 0;
    for (int i = 0; i < DIGITS; i++) {
      carry += int64_t(digits[i]) - other.digits[i];
      digits[i] = uint32_t(carry);
      carry >>= DIGIT_BITS;
    }
  }

  // Rounds down, and returns whether that lost a remainder.
  HOST_DEVICE bool divide(uint64_t divisor) {
    uint128 rest = 0;
    for (int i = length() - 1; i >= 0; i--) {
      rest = rest << DIGIT_BITS | digits[i];
      digits[i] = uint32_t(rest >> 64 ? rest / divisor : uint64_t(rest) / divisor);
      rest -= uint128(digits[i]) * divisor;
    }
    return rest != 0;
  }

  // The four leading digits, rounded to odd: the last bit is set if anything is lost, or if `inexact`. So rounding
  // the result again gives the nearest value.
  HOST_DEVICE Number leading(bool inexact) const {
    int first = std::max(length() - 4, 0);
    uint128 kept = 0;
    for (int i = first + 3; i >= first; i--)
      kept = kept << DIGIT_BITS | digits[i];
    return {false, kept | (inexact || any_below(first)), first * DIGIT_BITS};
  }

  // The root of the six leading digits, which has over 80 bits, found bit by bit and rounded to odd.
  HOST_DEVICE Number root(bool inexact) const {
    int first = std::max(length() - 6, 0);
    uint128 root = 0, rest = 0;
    for (int bit = (first + 6) * DIGIT_BITS - 2; bit >= first * DIGIT_BITS; bit -= 2) {
      rest = rest << 2 | (digits[bit / DIGIT_BITS] >> bit % DIGIT_BITS & 3);
      bool fits = rest > 4 * root; // (2 root + 1)^2 - (2 root)^2 = 4 root + 1
      rest -= fits ? 4 * root + 1 : 0;
      root = 2 * root + fits;
    }
    return {false, root | (inexact || rest || any_below(first)), first * DIGIT_BITS / 2};
  }

private:
  HOST_DEVICE int length() const {
    int count = DIGITS;
    while (count > 0 && !digits[count - 1])
      count--;
    return count;
  }

  HOST_DEVICE bool any_below(int digit) const {
    uint32_t any = 0;
    for (int i = 0; i < digit; i++)
      any |= digits[i];
    return any;
  }
};
