// Max, min and max-abs of every type, as the largest of unsigned keys. `Keys` says how an element becomes a key.
#pragma once
#include "chunk.cuh"
#include "rounding.cuh"

// An extreme's bits in the input's format, rounded to the output's.
OUT_OF_LINE u64 convert_extreme(u64 bits, Format input, Format output) {
  const u64 sign = sign_bit(input);
  if (!input.fraction_bits)
    return round_ratio(input.lowest < 0 && bits & sign ? i128(bits) - 2 * i128(sign) : i128(bits), 1, {1, 1}, output);
  if ((bits & ~sign) > input.highest)
    return output.nan;
  const double value = input.fraction_bits == 52   ? __longlong_as_double(bits)
                       : input.fraction_bits == 10 ? __half2float(__ushort_as_half(bits))
                                                   : __uint_as_float(bits << (23 - input.fraction_bits));
  return round_to_float(value, output);
}

// A key stands in the top bits of a word. The bits below a narrow one may hold anything, since they decide only ties:
// so no instruction is spent on clearing them.
template <class E> struct Extreme {
  using Element = E;
  using Term = WordOf<E>;
  using State = Term;
  static constexpr bool ALWAYS_SETTLES = true, USES_COUNTS = false;
  static constexpr int BITS = 8 * sizeof(E), SPARE_BITS = 8 * sizeof(Term) - BITS;

  DEVICE static State identity() { return 0; }
  DEVICE static State merge(State a, State b) { return greater(a, b); }

  // A one for each of the word's elements that has its top bit set. Multiplied up, that masks them all at once.
  DEVICE static Term negatives(Term word) { return word >> (BITS - 1) & ~Term(0) / E(~Term(0)); }

  // One multiply-add moves a slot to the top, reverses the order for a min, and adds the offset.
  DEVICE static Term key_of(const Keys &keys, Term word, int slot) {
    return word * (Term(keys.scale) << (SPARE_BITS - slot * BITS)) + Term(keys.offset);
  }

  DEVICE static Term term(const Job &job, Term word, int slot) {
    return key_of(job.keys, sizeof(E) == 1 ? word : word ^ negatives(word) * Term(job.keys.negative_flip), slot);
  }

  template <int N> DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64, i64) {
    UNROLLED for (const Term key : terms) state = greater(state, key);
  }

  DEVICE static bool finish(const Job &job, State key, const Target &target) {
    store_value(job, plain_bits(job, key), target);
    return true;
  }

  DEVICE static State state_of(Term key) { return key; }
  DEVICE static bool is_plain(State) { return true; }

  // The element that has this key, in the top bits.
  DEVICE static Term element_of(const Job &job, Term key) {
    const Term flipped = key * Term(job.keys.scale) + Term(job.keys.result_offset);
    const Term negative = std::make_signed_t<Term>(flipped) >> (8 * sizeof(Term) - 1);
    return sizeof(E) == 1 ? flipped : flipped ^ (negative & Term(job.keys.result_flip) << SPARE_BITS);
  }

  DEVICE static E plain_bits(const Job &job, Term key) { return with_one_nan(job, element_of(job, key)); }

  // Whether any key up to this one can be a NaN's. Those are the highest, unless they are skipped.
  DEVICE static bool may_be_nan(const Job &job, Term key) {
    return sizeof(E) > 1 && (key >= Term(job.keys.ceiling) || job.skips_nan);
  }

  // The element in the top bits, with NaNs made the one quiet NaN.
  DEVICE static E with_one_nan(const Job &job, Term value) {
    const bool is_nan = sizeof(E) > 1 && 2 * value > Term(job.keys.twice_highest);
    return (is_nan ? Term(job.input.nan) << SPARE_BITS : value) >> SPARE_BITS;
  }

  DEVICE static void store_value(const Job &job, E bits, const Target &target) {
    if (job.converts)
      store(target.value, convert_extreme(bits, job.input, job.output), job.output.bytes);
    else
      *reinterpret_cast<E *>(target.value) = bits;
  }
};

template <class Key> struct alignas(16) IndexedKey {
  Key key;
  i64 index;
};

// Here ties matter, so keys are cleaned, and all NaNs share one.
template <class E> struct IndexedExtreme {
  using Plain = Extreme<E>;
  using Element = E;
  using Term = WordOf<E>;
  using State = IndexedKey<Term>;
  static constexpr bool ALWAYS_SETTLES = true, USES_COUNTS = false;

  DEVICE static State identity() { return {0, INT64_MAX}; }

  DEVICE static State merge(State a, State b) {
    const bool second = b.key > a.key || (b.key == a.key && b.index < a.index);
    return {second ? b.key : a.key, second ? b.index : a.index};
  }

  // Cleaning keeps the order of rough keys, so it may wait until the largest is known.
  DEVICE static Term rough_key(const Job &job, Term word, int slot) {
    const Term negatives = Plain::negatives(word);
    word = (word ^ negatives * Term(job.keys.negative_flip)) + negatives * Term(job.keys.negative_add);
    return Plain::key_of(job.keys, word, slot);
  }

  DEVICE static Term clean(const Job &job, Term key) {
    key &= ~Term(0) << Plain::SPARE_BITS;
    return sizeof(E) > 1 ? lesser(key, Term(job.keys.ceiling)) : key;
  }

  DEVICE static Term term(const Job &job, Term word, int slot) { return clean(job, rough_key(job, word, slot)); }

  template <int N>
  DEVICE static void add(const Job &, State &state, const Term (&terms)[N], i64 first_index, i64 index_step) {
    Term best = 0;
    u32 position = 0;
    if constexpr (Plain::SPARE_BITS > 0) {
      // The position, counted backwards, rides in the spare bits.
      UNROLLED for (int i = 0; i < N; i++) best = greater<Term>(best, terms[i] | (N - 1 - i));
      position = N - 1 - u16(best);
      best -= u16(best);
    } else {
      UNROLLED for (int i = 0; i < N; i++) {
        position = terms[i] > best ? i : position;
        best = greater(best, terms[i]);
      }
    }
    state = merge(state, {best, first_index + position * index_step});
  }

  DEVICE static bool finish(const Job &job, State state, const Target &target) {
    const E bits = Plain::plain_bits(job, state.key);
    if (job.indices)
      *target.index = job.skips_nan && bits == job.input.nan ? -1 : target.index_base + state.index;
    if (job.values)
      Plain::store_value(job, bits, target);
    return true;
  }
};
