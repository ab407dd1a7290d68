// Sums and means of floats. A state encloses the exact sum between two ends. Where both ends round to the same result,
// that is the exact sum's too; otherwise the result is *unsettled*, and is redone without rounding.
#pragma once
#include "chunk.cuh"
#include "rounding.cuh"

// `widen` takes a word, one of its slots, and the number of the format's fraction bits.
struct F16 {
  using Bits = u16;
  static constexpr u32 FRACTION_BITS = 10;
  DEVICE static double widen(u32 word, int slot, u32) { return __half2float(__ushort_as_half(word >> 16 * slot)); }
};
struct Bf16 {
  using Bits = u16;
  static constexpr u32 FRACTION_BITS = 7;
  DEVICE static double widen(u32 word, int slot, u32) { return __uint_as_float(slot ? word & 0xffff0000 : word << 16); }
};
// Either of those, for the kernels that are too rarely used to be built for each.
struct Half {
  using Bits = u16;
  DEVICE static double widen(u32 word, int slot, u32 fraction_bits) {
    const u16 bits = word >> 16 * slot;
    return fraction_bits == F16::FRACTION_BITS ? __half2float(__ushort_as_half(bits))
                                               : __uint_as_float(u32(bits) << 16);
  }
};
struct F32 {
  using Bits = u32;
  static constexpr u32 FRACTION_BITS = 23;
  DEVICE static double widen(u32 word, int, u32) { return __uint_as_float(word); }
};
struct F64 {
  using Bits = u64;
  DEVICE static double widen(u64 word, int, u32) { return __longlong_as_double(word); }
};

DEVICE bool is_finite(double value) { return (~__double2hiint(value) & 0x7ff00000) != 0; }
DEVICE u32 kind_of_special(double value) {
  return value > 0 ? SAW_PLUS_INFINITY : value < 0 ? SAW_MINUS_INFINITY : SAW_NAN;
}

// Knuth's TwoSum: adds to `sum`, and returns exactly what the rounding lost.
DEVICE double add_and_get_error(double &sum, double term) {
  const double before = sum;
  sum = before + term;
  const double taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

// The same sum rounded down and rounded up.
struct alignas(16) Bracket {
  double low, high;

  DEVICE Bracket operator+(Bracket other) const { return {__dadd_rd(low, other.low), __dadd_ru(high, other.high)}; }
};

// Stands for a result that this arithmetic cannot vouch for. No result has these bits.
constexpr u64 UNSETTLED = ~u64(0);

// The output's bits for (sum + error) / divisor, or for a value a hair beyond it in the direction `up` says.
OUT_OF_LINE u64 round_end(Format output, double sum, double error, double divisor, bool up) {
  const double tail = add_and_get_error(sum, error);
  if (sum == 0)
    return 0;
  // Far above the subnormals, a rounded quotient leaves a remainder that is a double.
  if (!is_finite(tail) || (sum < 0x1p-900 && sum > -0x1p-900 && divisor != 1))
    return UNSETTLED;
  double quotient = sum, rest = tail;
  if (divisor != 1) {
    quotient = __ddiv_rn(sum, divisor);
    const double remainder = __fma_rn(-quotient, divisor, sum);
    // Rounding up is rounding the negation down, so one directed division serves both ends.
    const double side = up ? -1 : 1;
    rest = side * __ddiv_rd(__dadd_rd(side * remainder, side * tail), divisor);
  }
  if (output.fraction_bits == 52)
    return __double_as_longlong(quotient + rest);
  // Rounded to odd, the double keeps all that a narrower rounding needs.
  const double below = __dadd_rd(quotient, rest), above = __dadd_ru(quotient, rest);
  return round_to_float(__double_as_longlong(below) & 1 ? below : above, output);
}

// The output's bits for (sum + error) / divisor, if they are the same at both ends of the error.
DEVICE u64 round_enclosed(const Format &output, double sum, Bracket error, u64 divisor) {
  if (divisor >> 53)
    return UNSETTLED;
  const u64 bits = round_end(output, sum, error.low, divisor, false);
  return bits == round_end(output, sum, error.high, divisor, true) ? bits : UNSETTLED;
}

DEVICE bool store_if_settled(const Job &job, u64 bits, const Target &target) {
  if (bits != UNSETTLED)
    store(target.value, bits, job.output.bytes);
  return bits != UNSETTLED;
}

// Adding +0 turns the -0 of a sum that cancels into the +0 that is promised.
DEVICE u64 round_quickly(const Format &output, double sum, QuickDivisor divisor) {
  return round_to_float(divide(sum + 0.0, divisor), output);
}

OUT_OF_LINE u64 round_bracket(Format output, Bracket sum, u64 divisor, QuickDivisor quick) {
  if (!is_finite(sum.high))
    return special_sum(kind_of_special(sum.high), output);
  if (divisor >= QUICK_DIVISORS) {
    // The margin is wider than the four roundings on the way. It leaves a tie unsettled, which is rare at this size.
    const double scale = reciprocal_of(divisor), low = sum.low * scale, high = sum.high * scale;
    const u64 bits = round_to_float(low - fabs(low) * 0x1p-50 + 0.0, output);
    return bits == round_to_float(high + fabs(high) * 0x1p-50 + 0.0, output) ? bits : UNSETTLED;
  }
  const u64 bits = round_quickly(output, sum.low, quick);
  return bits == round_quickly(output, sum.high, quick) ? bits : UNSETTLED;
}

// For input and output narrower than a double, with no NaN to skip. Such a sum cannot overflow a double, so its
// infinities and NaNs are the input's.
template <class Float> struct QuickSum {
  using Element = typename Float::Bits;
  using Term = double;
  using State = Bracket;
  static constexpr bool ALWAYS_SETTLES = false, USES_COUNTS = true;

  DEVICE static State identity() { return {0, 0}; }
  DEVICE static State merge(State a, State b) { return a + b; }
  DEVICE static Term term(const Job &job, WordOf<Element> word, int slot) {
    return Float::widen(word, slot, job.input.fraction_bits);
  }

  template <int N> DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64, i64) {
    UNROLLED for (const double value : terms) state = state + Bracket{value, value};
  }

  DEVICE static bool finish(const Job &job, State sum, const Target &target) {
    const QuickDivisor quick = quick_divisor(job, target.divisor);
    if (sum.high - sum.low != 0 || target.divisor >= QUICK_DIVISORS)
      return store_if_settled(job, round_bracket(job.output, sum, target.divisor, quick), target);
    store(target.value, round_quickly(job.output, sum.high, quick), job.output.bytes);
    return true;
  }

  DEVICE static State state_of(Term value) { return {value, value}; }
  DEVICE static bool is_plain(State sum) { return sum.high - sum.low == 0; }

  DEVICE static Element plain_bits(const Job &job, State sum) {
    Format output = job.output;
    output.fraction_bits = Float::FRACTION_BITS;
    return round_quickly(output, sum.high, {job.usual_count, job.usual_reciprocal});
  }
};

// For at most SHORT_SUM_HALVES halves, whose sum a double holds exactly. Otherwise it stands in for QuickSum<F16>.
struct ShortHalfSum {
  using Element = u16;
  using Term = double;
  using State = double;
  static constexpr bool ALWAYS_SETTLES = true, USES_COUNTS = true;

  DEVICE static State identity() { return 0; }
  DEVICE static State merge(State a, State b) { return a + b; }
  DEVICE static Term term(const Job &, u32 word, int slot) { return F16::widen(word, slot, 0); }

  template <int N> DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64, i64) {
    UNROLLED for (const double value : terms) state += value;
  }

  DEVICE static bool finish(const Job &job, State sum, const Target &target) {
    const u64 bits = is_finite(sum) ? round_quickly(job.output, sum, quick_divisor(job, target.divisor))
                                    : special_sum(kind_of_special(sum), job.output);
    store(target.value, bits, job.output.bytes);
    return true;
  }

  DEVICE static State state_of(Term value) { return value; }
  DEVICE static bool is_plain(State) { return true; }

  DEVICE static Element plain_bits(const Job &job, State sum) {
    const double quotient = divide(sum + 0.0, {job.usual_count, job.usual_reciprocal});
    const Element bits = __half_as_ushort(__double2half(is_finite(sum) ? quotient : sum));
    return sum == sum ? bits : job.output.nan;
  }
};

// The finite terms add up to `rounded` plus a value within `error`.
struct alignas(16) CompensatedSum {
  static constexpr int SPECIALS_SHIFT = 61;
  static constexpr u64 SKIPPED = (u64(1) << SPECIALS_SHIFT) - 1;
  Bracket error;
  double rounded;
  // The count of skipped NaNs, under the SAW_* bits.
  u64 tally;
};

OUT_OF_LINE u64 tally_if_special(u64 tally, double value, bool skips_nan) {
  if (is_finite(value))
    return tally;
  const u64 kind = kind_of_special(value);
  return kind == SAW_NAN && skips_nan ? tally + 1 : tally | kind << CompensatedSum::SPECIALS_SHIFT;
}

// For everything else: twice a double's precision, with special values kept apart from an overflow on the way.
template <class Float> struct CarefulSum {
  using Element = typename Float::Bits;
  using Term = double;
  using State = CompensatedSum;
  static constexpr bool ALWAYS_SETTLES = false, USES_COUNTS = true;

  DEVICE static State identity() { return {{0, 0}, 0, 0}; }
  DEVICE static Term term(const Job &job, WordOf<Element> word, int slot) {
    return Float::widen(word, slot, job.input.fraction_bits);
  }

  DEVICE static State merge(State a, State b) {
    const double lost = add_and_get_error(a.rounded, b.rounded);
    return {a.error + b.error + Bracket{lost, lost}, a.rounded,
            (a.tally + (b.tally & State::SKIPPED)) | (b.tally & ~State::SKIPPED)};
  }

  // One check for all the terms lets their additions overlap.
  template <int N> DEVICE static void add(const Job &job, State &state, const Term (&terms)[N], i64, i64) {
    double finite[N];
    bool are_finite = true;
    UNROLLED for (int i = 0; i < N; i++) are_finite &= is_finite(finite[i] = terms[i]);
    if (!are_finite) {
      UNROLLED for (double &value : finite) {
        state.tally = tally_if_special(state.tally, value, job.skips_nan);
        value = is_finite(value) ? value : 0;
      }
    }
    UNROLLED for (const double value : finite) {
      const double lost = add_and_get_error(state.rounded, value);
      state.error = state.error + Bracket{lost, lost};
    }
  }

  DEVICE static bool finish(const Job &job, State sum, const Target &target) {
    const u64 divisor = job.is_mean ? target.divisor - (sum.tally & State::SKIPPED) : 1;
    const u32 specials = sum.tally >> State::SPECIALS_SHIFT;
    return store_if_settled(job,
                            specials || divisor == 0 ? special_sum(specials, job.output)
                                                     : round_enclosed(job.output, sum.rounded, sum.error, divisor),
                            target);
  }
};
