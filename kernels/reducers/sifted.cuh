// Any reducer, with a count of the values. It finishes as if those had been all the elements, or gives the fill.
//
// The reader has put fillers in place of what its sieve leaves out. Only an index could tell those from values.
#pragma once
#include "reducers/contract.cuh"

// The catalog knows this layout.
template <class Base, class Count> struct alignas(sizeof(Base) % 16 ? 8 : 16) Tallied {
  Base base;
  Count count;

  template <class OtherBase, class OtherCount> DEVICE operator Tallied<OtherBase, OtherCount>() const {
    return {base, OtherCount(count)};
  }
};

// A state of fewer than 2^32 values, without gaps.
template <class Base> struct PackedTally {
  u32 words[sizeof(Base) / sizeof(u32)], count;

  PackedTally() = default;
  template <class Count> DEVICE PackedTally(const Tallied<Base, Count> &state) : count(state.count) {
    memcpy(words, &state.base, sizeof words);
  }
  template <class Count> DEVICE operator Tallied<Base, Count>() const { return {bit_cast<Base>(words), count}; }
};

// What a direct rounding to the elements' type does with a count, for the reducers that have one: with
// `applies(job, denominator)`, and `round(job, denominator, base, count, value)`, which says whether it settles.
template <class Base> struct TalliedRounding : NoRounding {};

template <class Type> struct Extreme;
template <class Type> struct ShortIntegerSum;
template <class Float, class Working> struct EnclosedSum;

template <class Type> struct TalliedRounding<Extreme<Type>> : Extreme<Type>::ToElement {
  template <class D, class Key, class Value>
  DEVICE static bool round(const Job &job, const D &, Key key, u32, Value &value) {
    value = Extreme<Type>::element_of(job, key);
    return true;
  }
};

template <class Type> struct TalliedRounding<ShortIntegerSum<Type>> {
  using E = typename Type::Bits;

  template <class D> DEVICE static bool applies(const Job &job, const D &) {
    return !job.converts && job.divides &&
           job.full_divisor.value <= (sizeof(E) == 1 ? MOST_BYTE_DIVISOR : MOST_INTEGER_DIVISOR<8 * sizeof(E)>);
  }

  template <class D> DEVICE static bool round(const Job &job, const D &, u32 total, u32 count, E &value) {
    value = nearest_mean<E>(int(total + count * u32(job.input.lowest)), FloatDivisor(greater(count, 1u)));
    return true;
  }
};

template <class Float> struct TalliedRounding<EnclosedSum<Float, F32>> : EnclosedSum<Float, F32>::ToElement {
  template <class D, class State, class Value>
  DEVICE static bool round(const Job &job, const D &denominator, State sum, u32 count, Value &value) {
    sum.skipped = job.full_elements - count;
    Value values[1];
    const u32 left = EnclosedSum<Float, F32>::ToElement::round(job, denominator, {sum}, values);
    value = values[0];
    return !left;
  }
};

template <class Base, class Count>
struct Sifted : Reducer<Sifted<Base, Count>, typename Base::Element, Tallied<typename Base::State, Count>> {
  using State = Tallied<typename Base::State, Count>;
  using Stored = PackedTally<typename Base::State>;
  using Fallback = typename Base::Fallback;
  static constexpr bool USES_COUNTS = Base::USES_COUNTS, HAS_INDEX = Base::HAS_INDEX, HAS_MEMBERS = Base::HAS_MEMBERS;
  static constexpr u32 CAPACITY_LOG2 = lesser<u32>(Base::CAPACITY_LOG2, 8 * sizeof(Count) - 1);

  DEVICE static State identity() { return {Base::identity(), 0}; }
  DEVICE static State merge(State a, State b) { return {Base::merge(a.base, b.base), Count(a.count + b.count)}; }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices indices) {
    static_assert(!F::Values::COME_FIRST, "the fragment has passed the sieve");
    state.count += fragment.values.count();
    Base::add(job, state.base, fragment, indices);
  }

  class Sequence {
  public:
    DEVICE explicit Sequence(const Job &job) : base(job) {}

    template <class F> DEVICE void add(const Job &job, State &state, const F &chunks) {
      state.count += chunks.values.count();
      if constexpr (HAS_INDEX) {
        Base::add(job, best, chunks, {elements, 1});
        elements += F::SIZE;
      } else {
        base.add(job, state.base, chunks);
      }
    }

    template <class IndexOf> DEVICE void end(const Job &job, State &state, IndexOf index_of, i64 index_step) {
      if constexpr (HAS_INDEX) {
        constexpr u32 SLOTS = Chunk<typename Base::Element>::SLOTS;
        if (best.index < elements)
          state.base =
              Base::merge(state.base, {best.key, index_of(best.index / SLOTS) + best.index % SLOTS * index_step});
      } else {
        base.end(job, state.base, index_of, index_step);
      }
    }

  private:
    typename Base::Sequence base;
    // With indices, the elements are numbered as they come.
    typename Base::State best = Base::identity();
    i64 elements = 0;
  };

  struct Direct {
    using Rounding = TalliedRounding<Base>;
    using Value = typename Base::Element;

    template <class D> DEVICE static bool applies(const Job &job, const D &denominator) {
      return job.full_elements < UINT32_MAX && Rounding::applies(job, denominator);
    }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &denominator, const State (&states)[N], Value (&values)[N]) {
      const Missing missing = shared_sieve().missing;
      const u32 least = lesser<u64>(greater<u64>(missing.min_count, job.divides), UINT32_MAX);
      u32 left = 0;
      UNROLLED for (u32 i = 0; i < N; i++) {
        const u32 count = states[i].count;
        left |= u32(!Rounding::round(job, denominator, states[i].base, count, values[i]) & (count >= least)) << i;
        values[i] = count < least ? Value(missing.fill) : values[i];
      }
      return left;
    }
  };
  using ToElement = std::conditional_t<std::is_base_of_v<NoRounding, TalliedRounding<Base>>, NoRounding, Direct>;

  DEVICE static Outcome finish(const Job &job, const State &state, Counts counts) {
    counts = counts.with_values(job, state.count);
    if (is_missing(job, counts.elements, counts.divisor))
      return {shared_sieve().missing.fill};
    return Base::finish(job, state.base, counts);
  }

  DEVICE static Outcome finish(const Job &job, const State &state, Counts counts, const Member &member) {
    counts = counts.with_values(job, state.count);
    if (is_missing(member, counts.elements, counts.divisor))
      return {member.missing.fill};
    return Base::finish(job, state.base, counts, member);
  }
};
