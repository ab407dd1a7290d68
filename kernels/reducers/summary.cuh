// All that an accumulator keeps: the max and the min with their indices, the NaNs, and the exact sum.
//
// Its state is too large for registers, so it is no Reducer. Few fragments hold a new extreme; the findings stay in
// shared memory, and a fragment is examined only where it reaches the thresholds that its channel's threads share.
#pragma once
#include "reducers/keys.cuh"
#include "reducers/running_sum.cuh"

DEVICE Findings no_findings() { return {{0, INT64_MAX}, {0, INT64_MAX}, INT64_MAX, 0}; }

DEVICE Findings operator+(const Findings &a, const Findings &b) {
  return {beats(b.max, a.max) ? b.max : a.max, beats(b.min, a.min) ? b.min : a.min, lesser(a.first_nan, b.first_nan),
          a.nans + b.nans};
}

// The top 32 bits of the best keys that any of a channel's threads in this block has met.
struct Thresholds {
  u32 max, min;
};

template <class Type> class Summary {
public:
  using Element = typename Type::Bits;

  // `signs` is as for Integers::biased.
  DEVICE Summary(u64 signs, Findings &findings, Thresholds &shared, Spill &spill)
      : signs(signs), keys(ascending(signs)), findings(findings), shared(shared), spill(spill) {}

  // The filler is 0. `index_of(i)` gives an element's index, which rises with i.
  template <class F, class IndexOf> DEVICE void add(F &fragment, IndexOf index_of) {
    if (fragment.values.bits != ALL<F> || reaches_thresholds(fragment))
      examine(fragment, index_of);
    sum.add(fragment, signs, spill);
  }

  DEVICE void flush() { sum.flush(spill); }

  // Turns the keys back into the elements' bits.
  DEVICE static Findings reported(Findings findings, u64 signs) {
    findings.max.key = bits_of(ascending(signs), findings.max.key);
    findings.min.key = bits_of(ascending(signs), ~findings.min.key);
    return findings;
  }

private:
  using Map = KeyMap<Element>;
  using Key = typename Map::Key;
  static constexpr bool IS_FLOAT = !std::is_same_v<Type, Integers<Element>>;
  static constexpr Key SIGN = Key(1) << (Map::BITS - 1);
  template <class F> static constexpr u32 ALL = ~0u >> (32 - F::SIZE);

  const Key signs;
  const Keys keys;
  Findings &findings;
  Thresholds &shared;
  Spill &spill;
  // As they were when this thread last reached them.
  Thresholds thresholds = {0, 0};
  RunningSum<Type> sum;

  // One order serves both extremes: a min's key is the complement. The NaNs lie at both its ends.
  DEVICE static Keys ascending(u64 signs) {
    Keys keys = {};
    keys.negative_flip = keys.result_flip = IS_FLOAT ? SIGN - 1 : 0;
    keys.scale = 1;
    keys.offset = keys.result_offset = (IS_FLOAT ? SIGN : signs & SIGN) << Map::SPARE_BITS;
    return keys;
  }

  DEVICE static Key bits_of(const Keys &keys, Key key) { return Map::element(keys, key) >> Map::SPARE_BITS; }
  DEVICE static u32 top_of(Key key) { return key >> (8 * sizeof(Key) - 32); }

  DEVICE static constexpr Key infinity() {
    if constexpr (IS_FLOAT)
      return SIGN - (Key(1) << Type::FRACTION_BITS);
    else
      return SIGN;
  }
  DEVICE static bool is_finite(Key bits) { return (bits & ~SIGN) < infinity(); }
  DEVICE static bool is_nan(Key bits) { return (bits & ~SIGN) > infinity(); }

  template <class F> DEVICE Key key_at(const F &fragment, int i) const {
    return Map::key(keys, fragment.word(i), fragment.slot(i));
  }

  // A bit for each element whose bits pass the test.
  template <class F, class Test> DEVICE static u32 mask_of(const F &fragment, Test test) {
    u32 mask = 0;
    UNROLLED for (int i = 0; i < F::SIZE; i++) mask |= test(fragment.bits(i)) ? 1u << i : 0;
    return mask;
  }

  // Infinities and NaNs always do, since no threshold lies beyond their keys.
  template <class F> DEVICE bool reaches_thresholds(const F &fragment) const {
    u32 highest = 0, lowest = ~0u;
    UNROLLED for (int i = 0; i < F::SIZE; i++) {
      highest = greater(highest, top_of(key_at(fragment, i)));
      lowest = lesser(lowest, top_of(key_at(fragment, i)));
    }
    return highest >= thresholds.max || ~lowest >= thresholds.min;
  }

  struct KeyRange {
    Key highest, lowest;
  };

  template <class F> DEVICE KeyRange range_of(const F &fragment, u32 mask) const {
    KeyRange range = {0, ~Key(0)};
    UNROLLED for (int i = 0; i < F::SIZE; i++) {
      if (mask >> i & 1)
        range = {greater(range.highest, key_at(fragment, i)), lesser(range.lowest, key_at(fragment, i))};
    }
    return range;
  }

  // Updates the findings, and leaves only the finite elements.
  template <class F, class IndexOf> DEVICE void examine(F &fragment, IndexOf index_of) {
    const auto first_index = [&](u32 mask) { return index_of(__ffs(mask) - 1); };
    u32 numbers = fragment.values.bits;
    KeyRange range = range_of(fragment, ALL<F>);
    const bool are_finite = is_finite(bits_of(keys, range.highest)) && is_finite(bits_of(keys, range.lowest));
    if (const u32 nans = are_finite ? 0 : mask_of(fragment, [](Key bits) { return is_nan(bits); })) {
      findings.first_nan = lesser(findings.first_nan, first_index(nans));
      findings.nans += __popc(nans);
      numbers &= ~nans;
    }
    if (numbers != ALL<F>)
      range = range_of(fragment, numbers);

    // Only an element that may win is looked for.
    const auto offer = [&](Candidate &best, u32 &threshold, u32 &shared_threshold, Key key, Key wanted) {
      const u32 top = top_of(key = Map::without_spare_bits(key));
      if (top > threshold)
        threshold = greater(top, atomicMax(&shared_threshold, top));
      if (top < threshold || !beats({key, first_index(numbers)}, best))
        return;
      const Candidate found = {key, first_index(numbers & mask_of(fragment, [&](Key bits) { return bits == wanted; }))};
      if (beats(found, best))
        best = found;
    };
    if (numbers) {
      offer(findings.max, thresholds.max, shared.max, range.highest, bits_of(keys, range.highest));
      offer(findings.min, thresholds.min, shared.min, ~range.lowest, bits_of(keys, range.lowest));
    }

    if (!are_finite) {
      UNROLLED for (int i = 0; i < F::SIZE; i++) fragment.words[i / F::SLOTS_TAKEN] &=
          is_finite(fragment.bits(i)) ? ~Key(0) : ~(Key(Element(~0ull)) << fragment.slot(i) * Map::BITS);
    }
  }
};
