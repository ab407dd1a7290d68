// Sums and means of integers, which are exact as they are. They add biased elements, which are never negative, and
// take the bias off at the end. The job's filler is the lowest element, whose biased value is 0.
#pragma once
#include "reducers/contract.cuh"

// Wide enough for the elements of any fragment.
template <class E>
using FragmentTotal = std::conditional_t<sizeof(E) <= 2, u32, std::conditional_t<sizeof(E) == 4, u64, u128>>;

// `total` plus the fragment's biased elements.
template <class Type, class F, class Total = FragmentTotal<typename Type::Bits>>
DEVICE Total plus_biased(Total total, F fragment, typename F::Word signs) {
  UNROLLED for (typename F::Word &word : fragment.words) word = Type::biased(word, signs);
  if constexpr (sizeof(typename Type::Bits) == 1) {
    // One instruction adds all the bytes of a word that have a one here.
    const u32 taken = 0x01010101 >> 8 * (4 - F::SLOTS_TAKEN) << 8 * fragment.first_slot;
    UNROLLED for (const u32 word : fragment.words) total = __dp4a(word, taken, total);
  } else {
    UNROLLED for (int i = 0; i < F::SIZE; i++) total += fragment.bits(i);
  }
  return total;
}

template <class Type, class Total = std::conditional_t<sizeof(typename Type::Bits) <= 2, u64, u128>>
struct IntegerSum : Reducer<IntegerSum<Type, Total>, typename Type::Bits, Total> {
  using E = typename Type::Bits;
  static constexpr bool USES_COUNTS = true;
  // The top bit of a total stays clear.
  static constexpr u32 CAPACITY_LOG2 = lesser<u32>(8 * (sizeof(Total) - sizeof(E)) - 1, 63);

  DEVICE static Total identity() { return 0; }
  DEVICE static Total merge(Total a, Total b) { return a + b; }

  template <class F> DEVICE static void add(const Job &job, Total &state, const F &fragment, Indices) {
    if constexpr (std::is_same_v<Total, FragmentTotal<E>>)
      state = plus_biased<Type>(state, fragment, job.filler);
    else
      state += plus_biased<Type>(FragmentTotal<E>(0), fragment, job.filler);
  }

  DEVICE static Outcome finish(const Job &job, Total state, Counts counts) {
    if (sizeof(E) == 1 && FewToFloat::serves(job, counts))
      return {FewToFloat::bits(job, state, counts)};
    using Signed = std::conditional_t<sizeof(E) <= 2, i64, i128>;
    const Signed total = Signed(state) + Signed(counts.elements) * job.input.lowest;
    return {round_integer_quotient<8 * sizeof(E)>(total, counts.divisor, job.output)};
  }

  // The mean of biased elements is the biased mean. It needs no clamp, and since the bias is even, it has the same
  // ties.
  struct WideMean {
    using Value = E;

    template <class D> DEVICE static bool applies(const Job &job, const D &) {
      return !job.converts && job.divides && job.full_divisor.value <= MOST_INTEGER_DIVISOR<8 * sizeof(E)>;
    }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &, const Total (&totals)[N], Value (&values)[N]) {
      using Signed = std::conditional_t<sizeof(E) == sizeof(u32), i64, i128>;
      const FloatDivisor divisor = job.full_divisor.value;
      UNROLLED for (u32 i = 0; i < N; i++) values[i] = nearest_mean<E>(Signed(totals[i]), divisor) ^ E(job.filler);
      return 0;
    }
  };
  using ToElement = std::conditional_t<sizeof(E) >= sizeof(u32), WideMean, NoRounding>;

protected:
  // For so few narrow elements that their total is a float.
  struct FewToFloat {
    using Value = u32;

    DEVICE static bool serves(const Job &job, Counts counts) {
      constexpr u32 MOST = sizeof(E) == 1 ? MOST_BYTE_DIVISOR : 1 << 8;
      return job.output.fraction_bits == F32::FRACTION_BITS && (counts.divisor | counts.elements) < MOST;
    }

    DEVICE static u32 bits(const Job &job, u32 state, Counts counts) {
      const int total = state + u32(counts.elements) * u32(job.input.lowest);
      return __float_as_uint(divide_bytes(total, u32(counts.divisor)));
    }

    template <class D> DEVICE static bool applies(const Job &job, const D &) { return serves(job, full_counts(job)); }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &, const u32 (&states)[N], Value (&values)[N]) {
      UNROLLED for (u32 i = 0; i < N; i++) values[i] = bits(job, states[i], full_counts(job));
      return 0;
    }
  };
};
