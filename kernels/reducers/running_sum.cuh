// Sums that are exact at every step, for accumulators: in registers while the elements allow it, else in a Spill.
#pragma once
#include "exact/cascade.cuh"
#include "reducers/integer_sum.cuh"

// `add` takes a fragment of finite elements, whose filler is 0. `flush` moves what the registers hold into the spill.
//
// Elements of up to 32 bits go to a cascade of floats. Only a fragment that this cannot hold takes f64 arithmetic.
template <class Float> class RunningSum {
public:
  template <class F> DEVICE void add(const F &fragment, typename F::Word /*signs*/, Spill &spill) {
    if constexpr (IS_DOUBLE) {
      UNROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) add_to_doubles(fragment, first, spill);
    } else if (!add_to_floats(fragment)) {
      empty_floats(spill);
      // This rare way loops over a copy in memory, which spares the common one its registers.
      const F copy = fragment;
      ROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) add_to_doubles(copy, first, spill);
    }
  }

  DEVICE void flush(Spill &spill) {
    if constexpr (!IS_DOUBLE)
      empty_floats(spill);
    empty_doubles(spill);
  }

private:
  static constexpr bool IS_DOUBLE = std::is_same_v<Float, F64>;
  static constexpr int LEVELS = std::is_same_v<Float, F32> ? RUNNING_F32_LEVELS : RUNNING_SHORT_LEVELS;
  Levels<float, LEVELS> floats;
  Cascade<RUNNING_CASCADE_LEVELS> doubles;

  // Changes nothing unless it returns true. An overflow leaves a NaN in the last level, and so fails too.
  template <class F> DEVICE bool add_to_floats(const F &fragment) {
    float terms[F::SIZE];
    UNROLLED for (int i = 0; i < F::SIZE; i++) terms[i] = Float::narrow(fragment.word(i), fragment.slot(i));
    auto trial = floats;
    const bool is_exact = trial.add_if_last_is_exact(terms);
    floats = is_exact ? trial : floats;
    return is_exact;
  }

  template <class F> DEVICE void add_to_doubles(const F &fragment, int first, Spill &spill) {
    double terms[SPILL_TERMS];
    // `first` is a whole number of words, so the slots do not depend on it.
    UNROLLED for (int i = 0; i < SPILL_TERMS; i++) terms[i] =
        Float::widen(fragment.word(first + i), fragment.slot(i), 0);
    // Levels that an outlier has filled would make all later terms spill.
    if (!doubles.add(terms, spill))
      empty_doubles(spill);
  }

  DEVICE void empty_floats(Spill &spill) {
    double terms[LEVELS];
    UNROLLED for (int i = 0; i < LEVELS; i++) terms[i] = floats.levels[i];
    doubles.add(terms, spill);
    floats = {};
  }

  DEVICE void empty_doubles(Spill &spill) {
    spill.add(doubles.levels);
    doubles = {};
  }
};

template <class E> class RunningSum<Integers<E>> {
public:
  template <class F> DEVICE void add(const F &fragment, typename F::Word signs, Spill &) {
    total += Total(plus_biased<Integers<E>>(FragmentTotal<E>(0), fragment, signs)) - F::SIZE * Total(E(signs));
  }

  DEVICE void flush(Spill &spill) const { spill.sum.add(i128(total)); }

private:
  // A thread adds fewer than 2^30 elements.
  using Total = std::conditional_t<sizeof(E) == 8, i128, i64>;
  Total total = 0;
};
