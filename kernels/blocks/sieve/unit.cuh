// Tells which of a few elements are values, a word at a time.
#pragma once
#include "core/fragment.cuh"
#include "core/sieve.cuh"

// The top bit of each of a word's slots.
template <class E> constexpr WordOf<E> TOP_BITS = ~WordOf<E>(0) / E(~0ull) << (8 * sizeof(E) - 1);

// Has the top bit of each slot that is not zero. Its other bits mean nothing.
template <class E> DEVICE WordOf<E> nonzero_slots(WordOf<E> word) {
  return ((word & ~TOP_BITS<E>)+~TOP_BITS<E>) | word;
}

// COUNT elements that share their words, and a byte for each that is 0 where it is masked or absent.
template <class E, u32 COUNT> struct Unit {
  using Word = WordOf<E>;
  static constexpr u32 PER_WORD = SLOTS_PER_WORD<E>, WORDS = (COUNT + PER_WORD - 1) / PER_WORD, BITS = 8 * sizeof(E);
  static_assert(COUNT <= Chunk<E>::SLOTS);
  Word words[WORDS] = {};
  u32 mask[(COUNT + 3) / 4] = {};

  // For a slot that is still empty.
  DEVICE void set(u32 i, E element, u8 mask_byte) {
    words[i / PER_WORD] |= Word(element) << i % PER_WORD * BITS;
    mask[i / 4] |= u32(mask_byte) << i % 4 * 8;
  }

  // A 1 in each slot of the w-th word that holds a value.
  DEVICE Word ones(u32 w) const {
    const Sieve &sieve = shared_sieve();
    Word tops = unmasked(w) & nonzero_slots<E>((words[w] & Word(sieve.compared)) ^ Word(sieve.pattern));
    if constexpr (sizeof(E) > 1)
      tops &= ~((words[w] & ~TOP_BITS<E>)+Word(sieve.nan_addend));
    return (tops & TOP_BITS<E>) >> (BITS - 1);
  }

  // That word with the filler for all but its values.
  DEVICE Word filled(u32 w, Word filler) const {
    const Word kept = ones(w) * E(~0ull);
    return (words[w] & kept) | (filler & ~kept);
  }

private:
  DEVICE Word unmasked(u32 w) const {
    const u32 first = w * PER_WORD, tops = nonzero_slots<u8>(mask[first / 4]);
    if constexpr (sizeof(E) == sizeof(u16))
      return __byte_perm(tops, 0, first % 4 ? 0x3020 : 0x1000);
    else
      return sizeof(E) == 1 ? tops : Word(tops) << (BITS - 8 - first % 4 * 8);
  }
};
