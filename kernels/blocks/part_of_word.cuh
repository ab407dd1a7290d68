// Reads words of narrow elements that may lie off alignment, or across an edge of the input.
#pragma once
#include "blocks/reader.cuh"
#include "core/window.cuh"

// The aligned word that holds a byte.
DEVICE const char *word_around(const char *at) {
  return reinterpret_cast<const char *>(reinterpret_cast<u64>(at) & -sizeof(u32));
}

// Neighbouring slots of the word at an address that suits one element. They are loaded as the one or two aligned words
// that hold them.
template <class E> struct PartOfWord {
  static constexpr bool IS_WHOLE = SLOTS_PER_WORD<E> == 1;
  const char *at;
  // The bits of those slots.
  u32 mask;

  DEVICE static u32 mask_of(Range<int> slots) {
    return IS_WHOLE ? ~0u : ~0u << 8 * sizeof(E) * slots.first & ~0u >> 8 * sizeof(E) * (SLOTS_PER_WORD<E> - slots.end);
  }

  DEVICE PartOfWord down(int rows, int stride) const { return {stepped(at, rows, stride), mask}; }
  DEVICE const char *first_byte() const { return IS_WHOLE ? at : at + u32(__ffs(mask) - 1) / 8; }
  DEVICE const char *last_byte() const { return IS_WHOLE ? at : at + u32(31 - __clz(mask)) / 8; }

  // Whether those words lie within the input.
  DEVICE bool is_within(const Job &job) const {
    return IS_WHOLE || (reinterpret_cast<u64>(word_around(first_byte())) >= job.data_start &&
                        reinterpret_cast<u64>(word_around(last_byte())) + sizeof(u32) <= job.data_end);
  }

  // The word, from the two. Its other slots may hold anything.
  DEVICE u32 joined(u32 low, u32 high) const { return __funnelshift_r(low, high, 8 * u32(reinterpret_cast<u64>(at))); }

  // The same, without touching any other slot.
  DEVICE u32 load_exactly() const {
    u32 word = 0;
    ROLLED for (u32 byte = 0; byte < sizeof word; byte++) {
      if (mask >> 8 * byte & 1)
        word |= u32(load<u8>(at + byte)) << 8 * byte;
    }
    return word;
  }
};
