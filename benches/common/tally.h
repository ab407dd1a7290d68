// What the reference keeps of a result's elements, and the exact answer that it makes of that.
#pragma once
#include "exact_sum.h"

// For a mean or an extreme.
struct Tally {
  static constexpr size_t ROUNDING_COST = 16; // of an answer, in elements taken

  ExactSum<1> sum;
  uint64_t count = 0;
  bool nan = false;
  uint64_t rank = 0, element = 0; // of the extreme
  int64_t index = -1;

  HOST_DEVICE void take(matreduce_op op, const Format &format, uint64_t other, int64_t other_index) {
    Number number = format.decode(other);
    count++;
    nan |= number.nan;
    if (!is_extreme(op))
      return number.nan ? void() : sum.add(number);
    // The order of the magnitudes, and from it that of the values, in which -0 is below +0.
    uint64_t size = format.is_float() ? other & ~format.sign() : uint64_t(number.magnitude);
    uint64_t middle = format.is_signed ? format.sign() : 0;
    uint64_t order = number.negative ? middle - size - format.is_float() : middle + size;
    uint64_t other_rank = op == MATREDUCE_MAX_ABS ? size : op == MATREDUCE_MIN ? ~order : order;
    offer(number.nan ? UINT64_MAX : other_rank, other, other_index);
  }

  HOST_DEVICE void merge(const Tally &other) {
    sum.merge(other.sum);
    count += other.count;
    nan |= other.nan;
    if (other.index >= 0)
      offer(other.rank, other.element, other.index);
  }

  HOST_DEVICE Number answer(matreduce_op op, const Format &format) const {
    if (nan || !count)
      return {false, 0, 0, true};
    Number number = op == MATREDUCE_MEAN ? sum.divided_by(count) : format.decode(element);
    number.negative &= op != MATREDUCE_MAX_ABS;
    return number;
  }

private:
  HOST_DEVICE void offer(uint64_t other_rank, uint64_t other_element, int64_t other_index) {
    if (index < 0 || other_rank > rank || (other_rank == rank && other_index < index)) {
      rank = other_rank;
      element = other_element;
      index = other_index;
    }
  }
};

// For an op that needs squares. It is a type of its own so that the other ops do not pay for its size.
struct SquaresTally : Tally {
  static constexpr size_t ROUNDING_COST = 256;

  ExactSum<2> squares;

  HOST_DEVICE void take(matreduce_op op, const Format &format, uint64_t other, int64_t other_index) {
    Tally::take(op, format, other, other_index);
    Number number = format.decode(other);
    if (number.nan)
      return;
    constexpr int PIECE_BITS = 48; // few enough for ExactSum, and enough for the square of a float
    uint128 rest = uint128(uint64_t(number.magnitude)) * uint64_t(number.magnitude);
    for (int exponent = 2 * number.exponent; rest; rest >>= PIECE_BITS, exponent += PIECE_BITS)
      squares.add({false, rest % (uint128(1) << PIECE_BITS), exponent});
  }

  HOST_DEVICE void merge(const SquaresTally &other) {
    Tally::merge(other);
    squares.merge(other.squares);
  }

  HOST_DEVICE Number answer(matreduce_op op, const Format &) const {
    if (nan || (!count && op != MATREDUCE_NORM))
      return {false, 0, 0, true};
    // Two divisions by a count below 2^42 leave over five of these digits, so a root has six to work on.
    constexpr int GUARD_DIGITS = 8, POINT = 2 * FRACTION_BITS + GUARD_DIGITS * Natural::DIGIT_BITS;
    const bool is_centred = op == MATREDUCE_VARIANCE || op == MATREDUCE_STDDEV;
    Natural total = Natural::of(is_centred ? count : 1).times(squares.magnitude(), GUARD_DIGITS);
    bool inexact = false;
    if (is_centred) {
      const Natural plain = sum.magnitude();
      total.subtract(plain.times(plain, GUARD_DIGITS));
      inexact |= total.divide(count);
    }
    if (op != MATREDUCE_NORM)
      inexact |= total.divide(count);
    Number number = op == MATREDUCE_VARIANCE ? total.leading(inexact) : total.root(inexact);
    number.exponent -= op == MATREDUCE_VARIANCE ? POINT : POINT / 2;
    return number;
  }
};
