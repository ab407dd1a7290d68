// Sums and means of floats, in the arithmetic of the format `Working`, to an output that is no wider.
//
// The state encloses the exact sum, to about twice that format's precision. Where both its ends round to the same
// result, so does the exact sum; otherwise the result is unsettled.
#pragma once
#include "reducers/cascade_sum.cuh"
#include "reducers/scaled_terms.cuh"

// The scaled terms add up to `head` plus a value within `tail`. Where `head` is not finite, `tail` means nothing.
template <class Working> struct alignas(16) Enclosure {
  Interval<typename Working::Real> tail;
  typename Working::Real head;
  // The NaNs that were left out. The plan sends no job here that could skip more than this holds.
  typename Working::Bits skipped;
};

template <class Float, class Working>
struct EnclosedSum : Reducer<EnclosedSum<Float, Working>, typename Float::Bits, Enclosure<Working>> {
  using State = Enclosure<Working>;
  using Real = typename Working::Real;
  using Terms = ScaledTerms<Float, Real>;
  using Fallback = CascadeSum<Float>;
  static constexpr bool USES_COUNTS = true;

  DEVICE static State identity() { return {0, 0, 0}; }

  DEVICE static State merge(State a, State b) {
    const Real lost = two_sum(a.head, b.head);
    return {a.tail + b.tail + lost, a.head, a.skipped + b.skipped};
  }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices) {
    if (F::SIZE >= int(TERMS_WORTH_A_BRANCH) && !job.skips_nan)
      add_terms(job, state, fragment, false);
    else
      add_terms(job, state, fragment, job.skips_nan);
  }

  DEVICE static State of(const Job &job, const OneElement<typename Float::Bits> &element) {
    State state = identity();
    const Real term = term_of(job, state, element, 0, job.skips_nan);
    state.head = fused(term, Terms::scale(job), Real(0));
    state.tail = Terms::plus_exactly(job, -state.head, term);
    return state;
  }

  // Roundings that all lean one way would swell the tail of a long sum until it lost bits too. So it is emptied into
  // the head after each round.
  struct Sequence {
    DEVICE explicit Sequence(const Job &) {}

    template <class F> DEVICE void add(const Job &job, State &state, const F &chunks) {
      EnclosedSum::add(job, state, chunks, {});
      const Real before = state.head;
      state.head += state.tail.low == state.tail.low ? state.tail.low : 0;
      state.tail = state.tail + (Interval<Real>(before) + -state.head);
    }

    template <class IndexOf> DEVICE void end(const Job &, State &, IndexOf, i64) {}
  };

  DEVICE static Outcome finish(const Job &job, State sum, Counts counts) {
    const u64 divisor = counts.divisor - sum.skipped * job.divides;
    if (divisor <= RealDivisor<Real>::MOST) {
      if (const Rounded mean = round(job, sum, divisor, job.output.fraction_bits); mean.is_settled)
        return {mean.bits};
    }
    return unless_unsettled(
        round_any_enclosed(sum.head, {sum.tail.low, sum.tail.high}, job.result_scale, divisor, job.output));
  }

  template <class Output> struct To {
    using Value = typename Output::Bits;

    template <class D> DEVICE static bool applies(const Job &job, const D &) {
      return job.output.fraction_bits == Output::FRACTION_BITS && job.full_divisor.value <= RealDivisor<Real>::MOST;
    }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &, const State (&sums)[N], Value (&values)[N]) {
      return round_each(sums, values, [&](const State &sum) {
        return EnclosedSum::round(job, sum, job.full_divisor.value - sum.skipped * job.divides, Output::FRACTION_BITS);
      });
    }
  };

  // A sum in doubles mostly has an f64 output, whatever its input.
  using ToElement = std::conditional_t<std::is_same_v<Working, F32>, To<Float>, NoRounding>;
  using ToFloat = std::conditional_t<std::is_same_v<ToElement, To<Working>>, NoRounding, To<Working>>;

private:
  // The i-th element, or 0 for a NaN that is skipped.
  template <class F>
  DEVICE static Real term_of(const Job &job, State &state, const F &fragment, int i, bool skips_nan) {
    const Real term = Terms::term(job, fragment, i);
    const bool is_skipped = skips_nan & (term != term);
    state.skipped += is_skipped;
    return is_skipped ? 0 : term;
  }

  // TwoSum, with the scaling fused into it. Its steps are exact, but for the one that meets a term's underflow.
  template <class F> DEVICE static void add_terms(const Job &job, State &state, const F &fragment, bool skips_nan) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) {
      const Real term = term_of(job, state, fragment, i, skips_nan), before = state.head;
      state.head = fused(term, Terms::scale(job), before);
      const Real taken = state.head - before;
      state.tail = state.tail + (Terms::plus_exactly(job, -taken, term) + (before - (state.head - taken)));
    }
  }

  DEVICE static Rounded round(const Job &job, const State &sum, typename Working::Bits divisor, u32 fraction_bits) {
    return or_nan(job, (sum.head != sum.head) | (divisor == 0),
                  round_enclosed<Real>(sum.head, sum.tail, divisor, Terms::unscale(job), fraction_bits));
  }
};
