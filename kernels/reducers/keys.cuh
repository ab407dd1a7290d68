// Orders the elements of any type as unsigned keys. `Keys` holds the constants for one type and one order.
#pragma once
#include "core/fragment.cuh"

// A key stands in the top bits of a word. The bits below a narrow one may hold anything, since they decide only ties:
// so no instruction is spent on clearing them.
template <class E> struct KeyMap {
  using Key = WordOf<E>;
  static constexpr int BITS = 8 * sizeof(E), SPARE_BITS = 8 * sizeof(Key) - BITS;

  // Bytes are integers, and so need no flip.
  DEVICE static Key key(const Keys &keys, Key word, int slot) {
    return raised(keys, sizeof(E) == 1 ? word : word ^ negatives(word) * Key(keys.negative_flip), slot);
  }

  // As `key`, but also for the magnitudes of signed integers, at the cost of an instruction for each word.
  DEVICE static Key key_of_any(const Keys &keys, Key word, int slot) {
    const Key ones = negatives(word);
    return raised(keys, (word ^ ones * Key(keys.negative_flip)) + ones * Key(keys.negative_add), slot);
  }

  DEVICE static Key without_spare_bits(Key key) { return key & ~Key(0) << SPARE_BITS; }

  // The element that has this key, in the top bits.
  DEVICE static Key element(const Keys &keys, Key key) {
    const Key flipped = key * Key(keys.scale) + Key(keys.result_offset);
    const Key negative = std::make_signed_t<Key>(flipped) >> (8 * sizeof(Key) - 1);
    return sizeof(E) == 1 ? flipped : flipped ^ (negative & Key(keys.result_flip) << SPARE_BITS);
  }

private:
  // A one for each of the word's elements that has its top bit set. Multiplied up, that masks them all at once.
  DEVICE static Key negatives(Key word) { return word >> (BITS - 1) & ~Key(0) / E(~Key(0)); }

  // One multiply-add moves a slot to the top, reverses the order for a min, and adds the offset.
  DEVICE static Key raised(const Keys &keys, Key word, int slot) {
    return word * (Key(keys.scale) << (SPARE_BITS - slot * BITS)) + Key(keys.offset);
  }
};

// For any two things with a key and an index: the greater key wins, then the lower index.
template <class T> DEVICE bool beats(T a, T b) { return a.key > b.key || (a.key == b.key && a.index < b.index); }
