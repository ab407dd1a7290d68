// Loads elements sixteen bytes at a time, from any address that suits one element.
#pragma once
#include "base.cuh"

// Narrow elements share a 32-bit word, and are worked on there.
template <class Element> using WordOf = std::conditional_t<sizeof(Element) == 8, u64, u32>;

template <class Element> struct Chunk {
  using Word = WordOf<Element>;
  static constexpr int SLOTS = CHUNK_BYTES / sizeof(Element);
  static constexpr int WORDS = CHUNK_BYTES / sizeof(Word);
  static constexpr int SLOTS_PER_WORD = SLOTS / WORDS;
  Word words[WORDS];

  DEVICE static Chunk neutral(const Job &job) {
    Chunk chunk;
    UNROLLED for (Word &word : chunk.words) word = Word(job.keys.neutral);
    return chunk;
  }

  DEVICE static Chunk load(const char *at) { return bit_cast<Chunk>(__ldg(reinterpret_cast<const uint4 *>(at))); }

  // For bytes that no other thread wants, and that need not stay in the caches.
  DEVICE static Chunk load_once(const char *at) { return bit_cast<Chunk>(__ldcs(reinterpret_cast<const uint4 *>(at))); }
};

template <class Element> DEVICE WordOf<Element> load_element(const char *at) {
  return __ldg(reinterpret_cast<const Element *>(at));
}

// One element, or one slot of a chunk, as the reducer takes it.
template <class R> DEVICE typename R::Term term_at(const Job &job, const char *at) {
  return R::term(job, load_element<typename R::Element>(at), 0);
}

template <class R> DEVICE typename R::Term term_in(const Job &job, const Chunk<typename R::Element> &chunk, int slot) {
  constexpr int PER_WORD = Chunk<typename R::Element>::SLOTS_PER_WORD;
  return R::term(job, chunk.words[slot / PER_WORD], slot % PER_WORD);
}

// A chunk's address, and how many bytes from there on are wanted: none if that is not positive.
struct Span {
  const char *at;
  int bytes;
};

// Reads the wanted bytes alone.
OUT_OF_LINE uint4 load_bytes(Span span) {
  u128 bytes = 0;
  ROLLED for (int i = lesser<int>(span.bytes, CHUNK_BYTES) - 1; i >= 0; i--) bytes =
      bytes << 8 | load_element<u8>(span.at + i);
  return bit_cast<uint4>(bytes);
}

// Reads the aligned words that hold wanted bytes, and shifts them into place.
template <class Element> DEVICE Chunk<Element> load_words(Span span, Chunk<Element> chunk) {
  using Word = WordOf<Element>;
  constexpr int WORDS = Chunk<Element>::WORDS;
  if constexpr (sizeof(Element) == sizeof(Word)) {
    span.at = opaque(span.at);
    UNROLLED for (int w = 0; w < WORDS; w++) {
      if (w * int(sizeof(Word)) < span.bytes)
        chunk.words[w] = load_element<Word>(span.at + w * sizeof(Word));
    }
  } else {
    const u64 address = reinterpret_cast<u64>(span.at);
    const char *aligned = opaque(reinterpret_cast<const char *>(address & -sizeof(Word)));
    const int phase = address % sizeof(Word), reach = span.bytes > 0 ? phase + lesser<int>(span.bytes, CHUNK_BYTES) : 0;
    Word words[WORDS + 1];
    UNROLLED for (int w = 0; w <= WORDS; w++) words[w] =
        w * int(sizeof(Word)) < reach ? load_element<Word>(aligned + w * sizeof(Word)) : chunk.words[0];
    UNROLLED for (int w = 0; w < WORDS; w++) chunk.words[w] = __funnelshift_r(words[w], words[w + 1], 8 * phase);
  }
  return chunk;
}

enum class Loads { VECTORS, WORDS, BYTES };

// The widest loads that stay inside the input, for chunks that start from `one` to `other`.
template <class Element> DEVICE Loads loads_between(const Job &job, bool aligned, const char *one, const char *other) {
  constexpr bool NARROW = sizeof(Element) < sizeof(u32);
  const Loads widest = aligned ? Loads::VECTORS : Loads::WORDS;
  if (!job.has_ragged_ends)
    return widest;
  const u64 lowest = reinterpret_cast<u64>(lesser(one, other)), highest = reinterpret_cast<u64>(greater(one, other));
  const bool interior = lowest >= job.data_start + sizeof(u32) && highest + CHUNK_BYTES + sizeof(u32) <= job.data_end;
  return interior ? widest : NARROW ? Loads::BYTES : Loads::WORDS;
}

// Loads the chunks that `span_of(i)` names in turn, all in flight together. An unwanted chunk stays as it is, if all
// its words are the same; the unwanted slots of a wanted one may hold anything. A load never leaves the aligned word or
// chunk of a wanted byte, so it cannot fault in a gap between rows.
template <class Element, int N, class SpanOf>
DEVICE void load_chunks(Chunk<Element> (&chunks)[N], Loads loads, SpanOf span_of) {
  if (loads == Loads::VECTORS) {
    UNROLLED for (int i = 0; i < N; i++) {
      if (const Span span = span_of(i); span.bytes > 0)
        chunks[i] = Chunk<Element>::load(span.at);
    }
  } else if (loads == Loads::WORDS || sizeof(Element) >= sizeof(u32)) {
    UNROLLED for (int i = 0; i < N; i++) chunks[i] = load_words(span_of(i), chunks[i]);
  } else {
    UNROLLED for (int i = 0; i < N; i++) {
      if (const Span span = span_of(i); span.bytes > 0)
        chunks[i] = bit_cast<Chunk<Element>>(load_bytes(span));
    }
  }
}
