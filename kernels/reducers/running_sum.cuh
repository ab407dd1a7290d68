// Sums that are exact at every step, for accumulators: in registers while the elements allow it, else in a Spill.
#pragma once
#include "exact/cascade.cuh"
#include "reducers/integer_sum.cuh"

// `add` takes a fragment of finite elements, whose filler is 0. `flush` moves what the registers hold into the spill.
template <class Float> class RunningSum {
public:
  template <class F> DEVICE void add(const F &fragment, typename F::Word /*signs*/, Spill &spill) {
    if constexpr (sizeof(typename Float::Bits) == 8) {
      UNROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) add_to_cascade(fragment, first, spill);
    } else if (!add_to_first_level(fragment)) {
      // This rare way loops over a copy in memory, which spares the common one its registers.
      const F copy = fragment;
      ROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) add_to_cascade(copy, first, spill);
    }
  }

  DEVICE void flush(Spill &spill) {
    spill.add(cascade.levels);
    cascade = {};
  }

private:
  Cascade<RUNNING_CASCADE_LEVELS> cascade;

  template <class F> DEVICE bool add_to_first_level(const F &fragment) {
    Interval<double> sum = cascade.levels[0];
    UNROLLED for (int i = 0; i < F::SIZE; i++) sum = sum + Float::widen(fragment.word(i), fragment.slot(i), 0);
    const bool is_exact = sum.low == sum.high;
    cascade.levels[0] = is_exact ? sum.high : cascade.levels[0];
    return is_exact;
  }

  template <class F> DEVICE void add_to_cascade(const F &fragment, int first, Spill &spill) {
    double terms[SPILL_TERMS];
    // `first` is a whole number of words, so the slots do not depend on it.
    UNROLLED for (int i = 0; i < SPILL_TERMS; i++) terms[i] =
        Float::widen(fragment.word(first + i), fragment.slot(i), 0);
    // Levels that an outlier has filled would make all later terms spill.
    if (!cascade.add(terms, spill))
      flush(spill);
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
