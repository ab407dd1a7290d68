// Stands in for IntervalSum<F16> where the elements are so few that one double holds their sum exactly.
#pragma once
#include "reducers/contract.cuh"

template <class Float> struct ShortFloatSum : Reducer<ShortFloatSum<Float>, u16, double> {
  static_assert(Float::FRACTION_BITS == F16::FRACTION_BITS);
  static constexpr bool USES_COUNTS = true;
  // Each element is a multiple of 2^-24 below 2^16, which leaves 53 - 40 bits for the carries.
  static constexpr u32 CAPACITY_LOG2 = 13;

  DEVICE static double identity() { return 0; }
  DEVICE static double merge(double a, double b) { return a + b; }

  template <class F> DEVICE static void add(const Job &, double &state, const F &fragment, Indices) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) state += Float::widen(fragment.word(i), fragment.slot(i), 0);
  }

  DEVICE static double of(const Job &, const OneElement<u16> &element) {
    return Float::widen(element.word(0), element.slot(0), 0);
  }

  // The catalog's capacity covers counted padding too, so the divisor is below REAL_DIVISORS.
  DEVICE static Outcome finish(const Job &job, double sum, Counts counts) {
    return {is_finite(sum) ? round_quotient(sum, real_divisor(job, counts.divisor), job.output.fraction_bits)
                           : special_sum(kind_of_special(sum), job.output)};
  }

  struct ToElement {
    using Value = u16;
    template <class D> DEVICE static bool applies(const Job &job, const D &) { return !job.converts; }
    DEVICE static bool settles(double) { return true; }

    template <u32 N, class D>
    DEVICE static void round(const Job &job, const D &denominator, const double (&sums)[N], Value (&values)[N]) {
      UNROLLED for (u32 i = 0; i < N; i++) {
        const double quotient = divide_to_double(sums[i], denominator.real);
        const Value bits = round_to_float(is_finite(sums[i]) ? quotient : sums[i], Float::FRACTION_BITS);
        values[i] = sums[i] == sums[i] ? bits : job.output.nan;
      }
    }
  };
};
