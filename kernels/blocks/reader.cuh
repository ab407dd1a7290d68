// Every load of the input. A traversal says where its elements lie and which are values, and gets fragments.
#pragma once
#include "core/fragment.cuh"
#include "core/hints.cuh"

template <class T, Caching CACHING = Caching::KEEP> DEVICE T load(const char *at) {
  static_assert(CACHING != Caching::KEEP_IN_L2);
  const auto *const from = reinterpret_cast<const Vector<sizeof(T)> *>(at);
  if constexpr (std::is_same_v<T, u64>)
    return CACHING == Caching::KEEP ? __ldg(reinterpret_cast<const T *>(at)) : __ldcs(reinterpret_cast<const T *>(at));
  else
    return bit_cast<T>(CACHING == Caching::KEEP ? __ldg(from) : __ldcs(from));
}

// Starts to bring memory into the L2 cache. It takes no register, and any address will do.
DEVICE void prefetch([[maybe_unused]] const char *at) {
#ifdef __CUDACC__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(at));
#endif
}

template <class E> DEVICE OneElement<E> read_element(const char *at) { return element_in<E>(load<E>(at)); }

// Reads N elements, all in flight together, and puts PACKED of them into each word. `address_of(i)` is called for each
// in turn, but only values are loaded.
template <class E, int N, int PACKED = 1, class Values, class AddressOf>
DEVICE Fragment<E, N / PACKED, PACKED, Values> read_elements(WordOf<E> filler, Values values, AddressOf address_of) {
  Fragment<E, N / PACKED, PACKED, Values> fragment = {{}, values, 0};
  UNROLLED for (int i = 0; i < N; i++) {
    const char *const at = address_of(i);
    const WordOf<E> word = values.has(i) ? load<E>(at) : PACKED > 1 ? E(filler) : filler;
    fragment.words[i / PACKED] |= word << i % PACKED * 8 * sizeof(E);
  }
  return fragment;
}

// The same for N aligned chunks that no other thread wants. Each holds only values, or none.
template <class E, int N, class Values, class AddressOf>
DEVICE Chunks<E, N, Values> read_chunks(WordOf<E> filler, Values values, AddressOf address_of) {
  Chunks<E, N, Values> fragment = {{}, values, 0};
  UNROLLED for (int i = 0; i < N; i++) {
    const Chunk<E> chunk =
        values.has(i * Chunk<E>::SLOTS) ? load<Chunk<E>, Caching::STREAM>(address_of(i)) : Chunk<E>::filled(filler);
    UNROLLED for (int w = 0; w < Chunk<E>::WORDS; w++) fragment.words[i * Chunk<E>::WORDS + w] = chunk.words[w];
  }
  return fragment;
}

// N elements that are read long before they are used. No instruction must wait for a load until then, so each has a
// word of its own, unless they are *packed*: neighbours that are read as aligned vectors.
template <class E, u32 N> struct Loaded {
  using Word = WordOf<E>;
  Word words[N];

  // Other elements than values become 0.
  template <class AddressOf> DEVICE void read(MaskedValues values, AddressOf address_of) {
    UNROLLED for (u32 i = 0; i < N; i++) {
      const char *const at = address_of(i);
      words[i] = values.has(i) ? load<E>(at) : 0;
    }
  }

  template <Caching CACHING> DEVICE void read_packed(const char *at) {
    if constexpr (sizeof(E) == sizeof(u64)) {
      // The vectors share sectors, which must stay in the L1 cache from one load to the next.
      UNROLLED for (u32 i = 0; i < N; i += 2) {
        const ulonglong2 pair = __ldg(reinterpret_cast<const ulonglong2 *>(at + i * sizeof(E)));
        words[i] = pair.x, words[i + 1] = pair.y;
      }
    } else {
      struct Words {
        Word at[N / SLOTS_PER_WORD<E>];
      } const loaded = load<Words, CACHING>(at);
      UNROLLED for (u32 i = 0; i < N / SLOTS_PER_WORD<E>; i++) words[i] = loaded.at[i];
    }
  }

  DEVICE OneElement<E> element(u32 i, bool are_packed) const {
    return are_packed ? element_in<E>(words[i / SLOTS_PER_WORD<E>], i % SLOTS_PER_WORD<E>) : element_in<E>(words[i]);
  }

  // In the first slot, so that one piece of code takes it either way.
  DEVICE OneElement<E> unpacked(u32 i, bool are_packed) const {
    return element_in<E>(are_packed ? element(i, true).word(0) >> 8 * sizeof(E) * (i % SLOTS_PER_WORD<E>) : words[i]);
  }
};

// One element whose size is known only at run time, into the low end of a chunk.
DEVICE void load_any(Chunk<u32> &chunk, const char *at, u32 bytes) {
  if (bytes == 8)
    chunk.words[1] = load<u32>(at + 4);
  chunk.words[0] = bytes >= 4 ? load<u32>(at) : bytes == 2 ? load<u16>(at) : load<u8>(at);
}

// The bytes [first, end) of the chunk at any address, with zeros for the others. For the very ends of the input.
OUT_OF_LINE uint4 load_bytes(const char *at, int first, int end) {
  u128 bytes = 0;
  ROLLED for (int i = lesser<int>(end, CHUNK_BYTES) - 1; i >= 0; i--) bytes =
      bytes << 8 | (i >= first ? load<u8>(at + i) : 0);
  return bit_cast<uint4>(bytes);
}

// A chunk's address, and how many bytes from there on are wanted: none if that is not positive.
struct Span {
  const char *at;
  int bytes;
};

// Reads the aligned words that hold wanted bytes, and shifts them into place.
template <class E> DEVICE Chunk<E> load_words(Span span, Chunk<E> chunk) {
  using Word = WordOf<E>;
  constexpr int WORDS = Chunk<E>::WORDS;
  if constexpr (sizeof(E) == sizeof(Word)) {
    span.at = opaque(span.at);
    UNROLLED for (int w = 0; w < WORDS; w++) {
      if (w * int(sizeof(Word)) < span.bytes)
        chunk.words[w] = load<Word>(span.at + w * sizeof(Word));
    }
  } else {
    const u64 address = reinterpret_cast<u64>(span.at);
    const char *aligned = opaque(reinterpret_cast<const char *>(address & -sizeof(Word)));
    const int phase = address % sizeof(Word), reach = span.bytes > 0 ? phase + lesser<int>(span.bytes, CHUNK_BYTES) : 0;
    Word words[WORDS + 1];
    UNROLLED for (int w = 0; w <= WORDS; w++) words[w] =
        w * int(sizeof(Word)) < reach ? load<Word>(aligned + w * sizeof(Word)) : chunk.words[0];
    UNROLLED for (int w = 0; w < WORDS; w++) chunk.words[w] = __funnelshift_r(words[w], words[w + 1], 8 * phase);
  }
  return chunk;
}

enum class Loads { VECTORS, WORDS, BYTES };

// The widest loads that stay inside the input, for chunks that start from `one` to `other`.
template <class E> DEVICE Loads loads_between(const Job &job, bool aligned, const char *one, const char *other) {
  const Loads widest = aligned ? Loads::VECTORS : Loads::WORDS;
  if (!job.has_ragged_ends)
    return widest;
  const u64 lowest = reinterpret_cast<u64>(lesser(one, other)), highest = reinterpret_cast<u64>(greater(one, other));
  const bool interior = lowest >= job.data_start + sizeof(u32) && highest + CHUNK_BYTES + sizeof(u32) <= job.data_end;
  return interior ? widest : sizeof(E) < sizeof(u32) ? Loads::BYTES : Loads::WORDS;
}

// Loads the chunks that `span_of(i)` names in turn, at any address that suits one element, all in flight together. An
// unwanted chunk stays as it is, if all its words are the same; the unwanted slots of a wanted one may hold anything.
// A load never leaves the aligned word or chunk of a wanted byte, so it cannot fault in a gap between rows.
template <class E, int N, class SpanOf> DEVICE void load_spans(Chunk<E> (&chunks)[N], Loads loads, SpanOf span_of) {
  if (loads == Loads::VECTORS) {
    UNROLLED for (int i = 0; i < N; i++) {
      if (const Span span = span_of(i); span.bytes > 0)
        chunks[i] = load<Chunk<E>>(span.at);
    }
  } else if (loads == Loads::WORDS || sizeof(E) >= sizeof(u32)) {
    UNROLLED for (int i = 0; i < N; i++) chunks[i] = load_words(span_of(i), chunks[i]);
  } else {
    UNROLLED for (int i = 0; i < N; i++) {
      if (const Span span = span_of(i); span.bytes > 0)
        chunks[i] = bit_cast<Chunk<E>>(load_bytes(span.at, 0, span.bytes));
    }
  }
}
