// The moments of integers, which are exact as they are. As for IntegerSum, the elements are biased.
#pragma once
#include "exact/statistic.cuh"
#include "reducers/integer_sum.cuh"

// For 2^47 elements, with a sign.
template <class E> struct IntegerSums {
  static constexpr u32 SUM_WORDS = (8 * sizeof(E) + 47) / 32 + 1, SQUARE_WORDS = (16 * sizeof(E) + 47) / 32 + 1;
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;
};

template <class Type>
struct IntegerMoments : Reducer<IntegerMoments<Type>, typename Type::Bits, IntegerSums<typename Type::Bits>> {
  using E = typename Type::Bits;
  using State = IntegerSums<E>;
  static constexpr u32 SUM_WORDS = State::SUM_WORDS, SQUARE_WORDS = State::SQUARE_WORDS;
  static constexpr bool USES_COUNTS = true, HAS_MEMBERS = true;
  static constexpr u32 CAPACITY_LOG2 = 47;

  DEVICE static State identity() { return {}; }
  DEVICE static State merge(State a, State b) { return {a.sum + b.sum, a.squares + b.squares}; }

  template <class F> DEVICE static void add(const Job &job, State &state, F fragment, Indices) {
    state.sum = state.sum + Wide<SUM_WORDS>::of(plus_biased<Type>(FragmentTotal<E>(0), fragment, job.filler));
    UNROLLED for (auto &word : fragment.words) word = Type::biased(word, job.filler);
    if constexpr (sizeof(E) == 1) {
      const u32 taken = ~0u >> 8 * (4 - F::SLOTS_TAKEN) << 8 * fragment.first_slot;
      u32 squares = 0;
      UNROLLED for (const u32 word : fragment.words) squares = __dp4a(word & taken, word, squares);
      state.squares = state.squares + Wide<SQUARE_WORDS>::of(squares);
    } else if constexpr (sizeof(E) == 2) {
      u64 squares = 0;
      UNROLLED for (int i = 0; i < F::SIZE; i++) squares = multiply_add(fragment.bits(i), fragment.bits(i), squares);
      state.squares = state.squares + Wide<SQUARE_WORDS>::of(squares);
    } else {
      UNROLLED for (const auto word : fragment.words) state.squares =
          state.squares + square<SQUARE_WORDS>(as_wide(word));
    }
  }

  // With the bias B, m elements have the sums S = S' - m * B and Q = Q' - B * (S' + S).
  DEVICE static Outcome finish(const Job &job, State state, Counts counts, const Member &member) {
    if (job.input.lowest) {
      const auto bias = as_wide(WordOf<E>(1) << (8 * sizeof(E) - 1));
      const auto biased = resized<SQUARE_WORDS>(state.sum);
      state.sum = state.sum - product<SUM_WORDS>(as_wide(counts.elements), bias);
      state.squares = state.squares - product<SQUARE_WORDS>(biased + sign_extended<SQUARE_WORDS>(state.sum), bias);
    }
    const Moments<SUM_WORDS, SQUARE_WORDS, Census<u64, false>> moments = {
        state.sum, state.squares, 0, {counts.elements, counts.divisor}};
    return {finish_statistic<float>(moments, member)};
  }
};
