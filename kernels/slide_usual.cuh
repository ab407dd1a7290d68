// `slide` has a result for nearly every element, so the usual ones get a short path without branches: those in the
// input's own type that need no second look. It is set up once for a column, whose windows have the same counts unless
// the top or the bottom clips them. Where `applies` and `holds`, `bits` gives what the reducer's `finish` would store.
#pragma once
#include "reducer.cuh"

template <class Reducer> struct Usual {
  static constexpr bool EXISTS = false;
  DEVICE Usual(const Job &, const Target &) {}
};

template <class E> struct Usual<Extreme<E>> {
  static constexpr bool EXISTS = true;
  static constexpr bool applies = true;

  DEVICE Usual(const Job &, const Target &) {}
  DEVICE static bool holds(WordOf<E>) { return true; }
  DEVICE static E bits(const Job &job, WordOf<E> key) { return Extreme<E>::plain_bits(job, key); }
};

template <class Float> struct Usual<QuickSum<Float>> {
  static constexpr bool EXISTS = true;
  const bool applies;
  const QuickDivisor divisor;

  DEVICE Usual(const Job &job, const Target &target)
      : applies(target.divisor < QUICK_DIVISORS), divisor(quick_divisor(job, target.divisor)) {}

  DEVICE static bool holds(Bracket sum) { return sum.high - sum.low == 0; }

  // The upper end starts from +0, and so is never -0.
  DEVICE typename Float::Bits bits(const Job &job, Bracket sum) const {
    Format output = job.output;
    output.fraction_bits = Float::FRACTION_BITS;
    return round_to_float(divide(sum.high, divisor), output);
  }
};

// Totals are below 2^31.
template <class E> struct Usual<SmallSum<E>> {
  static constexpr bool EXISTS = true;
  const bool applies;
  const u32 divisor, reciprocal;

  DEVICE Usual(const Job &job, const Target &target)
      : applies(job.is_mean && target.divisor < QUICK_DIVISORS &&
                (job.input.lowest == 0 || target.elements == target.divisor)),
        divisor(target.divisor), reciprocal(~0u / greater(divisor, 1u)) {}

  DEVICE static bool holds(u32) { return true; }

  DEVICE E bits(const Job &job, u32 total) const { return SmallSum<E>::mean_of(job, total, divisor, reciprocal); }
};
