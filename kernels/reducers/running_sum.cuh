// Sums that are exact at every step, for accumulators: in registers while the elements allow it, else in a Spill.
#pragma once
#include "exact/cascade.cuh"
#include "reducers/fixed_point/product_tier.cuh"
#include "reducers/integer_sum.cuh"

// `add` takes a fragment of finite elements, whose filler is 0. `flush` moves what the registers hold into the spill.
template <class Type> class RunningSum;

template <class Float> class RunningCascade {
public:
  template <class F> DEVICE void add(const F &fragment, int first, Spill &spill) {
    double terms[SPILL_TERMS];
    // `first` is a whole number of words, so the slots do not depend on it.
    UNROLLED for (int i = 0; i < SPILL_TERMS; i++) terms[i] =
        Float::widen(fragment.word(first + i), fragment.slot(i), 0);
    // Levels that an outlier has filled would make all later terms spill.
    if (!cascade.add(terms, spill))
      flush(spill);
  }

  DEVICE void flush(Spill &spill) {
    spill.add(cascade.levels);
    cascade = {};
  }

private:
  Cascade<RUNNING_CASCADE_LEVELS> cascade;
};

template <> class RunningSum<F64> : public RunningCascade<F64> {
public:
  template <class F> DEVICE void add(const F &fragment, u64 /*signs*/, Spill &spill) {
    UNROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) RunningCascade::add(fragment, first, spill);
  }
};

// Narrower floats are summed in fixed point, at a scale that follows the data. Only a fragment whose own exponents
// spread too widely for that takes f64 arithmetic.
template <class Float> class RunningSum {
public:
  template <class F> DEVICE void add(const F &fragment, u32 /*signs*/, Spill &spill) {
    static_assert(F::SIZE <= 1 << CAPACITY_LOG2);
    ROLLED while (true) {
      Tier tier = tier_for(top_field);
      typename Tier::Sum sum = {};
      UNROLLED for (int i = 0; i < F::SIZE; i++) tier.add(sum, element_in<typename Float::Bits>(fragment.word(i), fragment.slot(i)));
      if (!tier.has_misfit()) {
        total += sum.value();
        return;
      }
      const Spread<Float> spread = tier.watched();
      if (!tier_for(spread.highest_field).holds(spread))
        break;
      flush_total(spill);
      top_field = spread.highest_field;
    }
    // This rare way loops over a copy in memory, which spares the common one its registers.
    const F copy = fragment;
    ROLLED for (int first = 0; first < F::SIZE; first += SPILL_TERMS) cascade.add(copy, first, spill);
  }

  DEVICE void flush(Spill &spill) {
    flush_total(spill);
    cascade.flush(spill);
  }

private:
  using Tier = ProductTier<Float>;
  static constexpr int CAPACITY_LOG2 = 5;

  // Of the largest element in the fragment that set the scale.
  int top_field = Parts<Float>::BIAS;
  // A thread adds fewer than 2^30 elements, each below 2^55.
  i128 total = 0;
  RunningCascade<Float> cascade;

  DEVICE static Tier tier_for(int field) { return {Spread<Float>::between(field, field), {CAPACITY_LOG2}}; }

  DEVICE void flush_total(Spill &spill) {
    constexpr int LOW_BITS = 44;
    const double unit = __hiloint2double((Parts<F64>::BIAS + tier_for(top_field).unit()) << 20, 0);
    spill.add({unit * (u64(total) % (u64(1) << LOW_BITS)), unit * (u64(1) << LOW_BITS) * i64(total >> LOW_BITS)});
    total = 0;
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
