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
  template <u32 N> DEVICE static void bits(const Job &job, const WordOf<E> (&keys)[N], E (&bits)[N]) {
    using R = Extreme<E>;
    WordOf<E> highest = 0;
    UNROLLED for (u32 i = 0; i < N; i++) {
      bits[i] = R::element_of(job, keys[i]) >> R::SPARE_BITS;
      highest = greater(highest, keys[i]);
    }
    if (R::may_be_nan(job, highest)) {
      UNROLLED for (u32 i = 0; i < N; i++) bits[i] = R::plain_bits(job, sizeof(E) < 8 ? afresh(keys[i]) : keys[i]);
    }
  }
};

template <class Float> struct Usual<QuickSum<Float>> {
  static constexpr bool EXISTS = true;
  const bool applies;
  const QuickDivisor divisor;

  DEVICE Usual(const Job &job, const Target &target)
      : applies(target.divisor < QUICK_DIVISORS), divisor(quick_divisor(job, target.divisor)) {}

  DEVICE static bool holds(Bracket sum) { return sum.high - sum.low == 0; }

  // The upper end starts from +0, and so is never -0.
  template <u32 N> DEVICE void bits(const Job &job, const Bracket (&sums)[N], typename Float::Bits (&bits)[N]) const {
    Format output = job.output;
    output.fraction_bits = Float::FRACTION_BITS;
    UNROLLED for (u32 i = 0; i < N; i++) bits[i] = round_to_float(divide(sums[i].high, divisor), output);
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

  template <u32 N> DEVICE void bits(const Job &job, const u32 (&totals)[N], E (&bits)[N]) const {
    UNROLLED for (u32 i = 0; i < N; i++) bits[i] = SmallSum<E>::mean_of(job, totals[i], divisor, reciprocal);
  }
};
