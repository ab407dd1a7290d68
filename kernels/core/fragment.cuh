// How elements lie in registers: in the slots of words, which make up chunks and fragments.
#pragma once
#include "core/base.cuh"

// Narrow elements share a 32-bit word, so that one instruction can work on several.
template <class Element> using WordOf = std::conditional_t<sizeof(Element) == 8, u64, u32>;
template <class Element> constexpr int SLOTS_PER_WORD = sizeof(WordOf<Element>) / sizeof(Element);

// What one vector load gives.
template <class Element> struct Chunk {
  using Word = WordOf<Element>;
  static constexpr int SLOTS = CHUNK_BYTES / sizeof(Element), WORDS = CHUNK_BYTES / sizeof(Word);
  Word words[WORDS];

  DEVICE static Chunk filled(Word word) {
    Chunk chunk;
    UNROLLED for (Word &own : chunk.words) own = word;
    return chunk;
  }
};

// These four say which elements of a fragment are values. With COME_FIRST, no other element precedes a value, and a
// fragment that is added has at least one.
struct AllValues {
  static constexpr bool COME_FIRST = true;
  DEVICE bool has(int) const { return true; }
};

// Units of UNIT elements lie `spacing` apart, and hold values where they start before `end`.
template <int UNIT = 1> struct LeadingValues {
  static constexpr bool COME_FIRST = true;
  int end, spacing = 1;
  DEVICE bool has(int i) const { return i / UNIT * spacing < end; }
};

struct MaskedValues {
  static constexpr bool COME_FIRST = false;
  u32 bits;
  DEVICE bool has(int i) const { return bits & 1u << i; }
  DEVICE u32 count() const { return __popc(bits); }
};

// Each of a fragment's words has one here, with a 1 in each slot that holds a value.
template <class E, int WORDS, int TAKEN> struct SiftedValues {
  static constexpr bool COME_FIRST = false;
  WordOf<E> ones[WORDS];
  u32 first_slot;
  DEVICE bool has(int i) const { return ones[i / TAKEN] >> (first_slot + i % TAKEN) * 8 * sizeof(E) & 1; }

  DEVICE u32 count() const {
    static_assert(WORDS < 256, "no slot overflows");
    u32 total = 0;
    UNROLLED for (const u32 word : ones) total += word;
    if constexpr (TAKEN == 1)
      return E(total >> first_slot * 8 * sizeof(E));
    else
      return sizeof(E) == 1 ? __dp4a(total, 0x01010101u, 0u) : u16(total) + (total >> 16);
  }
};

// What a reducer adds at once: TAKEN neighbouring slots, from `first_slot` on, of each of some words.
//
// An element that is no value holds the job's filler, which changes no result. The loads write it for free, so a
// reducer looks at `values` only if it counts or has no such filler, and otherwise the compiler drops them.
template <class E, int WORDS, int TAKEN, class V = AllValues> struct Fragment {
  using Element = E;
  using Values = V;
  using Word = WordOf<E>;
  static constexpr int SIZE = WORDS * TAKEN, SLOTS_TAKEN = TAKEN;
  Word words[WORDS];
  Values values;
  int first_slot;

  // Where the i-th element stands.
  DEVICE Word word(int i) const { return words[i / TAKEN]; }
  DEVICE int slot(int i) const { return first_slot + i % TAKEN; }

  DEVICE Word bits(int i) const { return E(word(i) >> slot(i) * 8 * sizeof(E)); }

  DEVICE Fragment<E, 1, 1, MaskedValues> element(int i) const { return {{word(i)}, {values.has(i)}, slot(i)}; }
};

// The i-th element of a fragment has the index first + i * step.
struct Indices {
  i64 first, step;
};

template <class E> using OneElement = Fragment<E, 1, 1>;
template <class E, class Values = AllValues> using OneWord = Fragment<E, 1, SLOTS_PER_WORD<E>, Values>;
template <class E, int N, class Values = AllValues>
using Chunks = Fragment<E, N * Chunk<E>::WORDS, SLOTS_PER_WORD<E>, Values>;

template <class E> DEVICE OneElement<E> element_in(WordOf<E> word, int slot = 0) { return {{word}, {}, slot}; }

template <class E> DEVICE OneElement<E> element_in(const Chunk<E> &chunk, int slot) {
  return element_in<E>(chunk.words[slot / SLOTS_PER_WORD<E>], slot % SLOTS_PER_WORD<E>);
}

// The same slot of each of some chunks.
template <class E, int N, class Values>
DEVICE Fragment<E, N, 1, Values> column_in(const Chunk<E> (&chunks)[N], int slot, Values values) {
  Fragment<E, N, 1, Values> column = {{}, values, slot % SLOTS_PER_WORD<E>};
  UNROLLED for (int i = 0; i < N; i++) column.words[i] = chunks[i].words[slot / SLOTS_PER_WORD<E>];
  return column;
}
