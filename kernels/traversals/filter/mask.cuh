// Reads the mask bytes of a thread's column, in a kernel that sifts. The plan has seen to it that they lie evenly
// spaced down the rows.
#pragma once
#include "blocks/part_of_word.cuh"
#include "blocks/sieve/places.cuh"
#include "traversals/filter/column.cuh"

class MaskReader {
public:
  // A byte for each slot of the entering rows, which is 0 where the element is masked or is none.
  u32 words[STEP] = {};

  MaskReader() = default;

  // `at` is the address of the column's word in the row 0. Only these slots and rows of it are elements.
  DEVICE MaskReader(const char *at, int row_stride, Range<int> slots, Range<int> rows) : rows(rows) {
    if (slots.size() <= 0 || rows.size() <= 0)
      return;
    real_bytes = PartOfWord<u8>::mask_of(slots);
    if (shared_sieve().layout == UNMASKED)
      return;
    const auto byte_of = [&](int row, int slot) {
      const int nearest = greater(lesser(slot, slots.end - 1), slots.first);
      return Pixel(stepped(at, row, row_stride) + nearest * sizeof(E)).mask;
    };
    const char *const first = byte_of(rows.first, 0);
    stride = rows.size() > 1 ? byte_of(rows.first + 1, 0) - first : 0;
    origin = stepped(first, -rows.first, stride);
    is_vector = (reinterpret_cast<u64>(first) | u32(stride)) % SLOTS == 0;
    UNROLLED for (u32 slot = 1; slot < SLOTS; slot++) {
      offsets[slot] = byte_of(rows.first, slot) - first;
      is_vector &= offsets[slot] == int(slot);
    }
  }

  // Starts the loads for a step's rows.
  DEVICE void request(int first) {
    if (first >= rows.first && first + int(STEP) <= rows.end)
      read(first, [](int) { return true; });
    else
      read(first, [&](int i) { return rows.has(first + i); });
  }

private:
  Range<int> rows;
  u32 real_bytes = 0;
  // The first slot's byte in the row 0, or null without a mask; and the distances to the other slots' bytes.
  const char *origin = nullptr;
  int stride = 0, offsets[SLOTS] = {};
  bool is_vector = false;

  template <class IsReal> DEVICE void read(int first, IsReal is_real) {
    const auto for_rows = [&](auto word_of) {
      UNROLLED for (int i = 0; i < int(STEP); i++) words[i] =
          is_real(i) ? word_of(stepped(origin, first + i, stride)) : 0;
    };
    if (!origin) {
      for_rows([&](const char *) { return real_bytes; });
    } else if (SLOTS == 1 || is_vector) {
      for_rows([](const char *at) { return u32(load<Vector<SLOTS>>(at)); });
    } else {
      for_rows([&](const char *at) {
        u32 word = 0;
        UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) word |= u32(load<u8>(at + offsets[slot])) << 8 * slot;
        return word & real_bytes;
      });
    }
  }
};
