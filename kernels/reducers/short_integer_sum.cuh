// Stands in for IntegerSum where narrow elements are so few that 32 bits hold their total. Finishing a result is then
// much of the work.
#pragma once
#include "reducers/integer_sum.cuh"

template <class Type> struct ShortIntegerSum : IntegerSum<Type, u32> {
  using E = typename Type::Bits;

  // As WideMean. The capacity keeps total + divisor / 2 below 2^width * divisor <= 2^31.
  struct ToElement {
    using Value = E;

    template <class D> DEVICE static bool applies(const Job &job, const D &) { return !job.converts && job.divides; }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &denominator, const u32 (&totals)[N], Value (&values)[N]) {
      u32 means[N];
      divide_to_integers(totals, denominator.integer, means);
      UNROLLED for (u32 i = 0; i < N; i++) values[i] = means[i] ^ u32(job.filler);
      return 0;
    }
  };

  using ToFloat = typename IntegerSum<Type, u32>::FewToFloat;

  // A cell holds a column of up to PACKED_COLUMN_ROWS bytes.
  struct alignas(CHUNK_BYTES) PackedColumns {
    using Cell = u16;
    static_assert(PACKED_COLUMN_ROWS * UINT8_MAX <= UINT16_MAX);
    u32 words[2 * Chunk<u8>::WORDS];

    DEVICE void add(const Job &job, const Chunk<u8> &row) {
      UNROLLED for (int i = 0; i < Chunk<u8>::WORDS; i++) {
        const u32 bytes = Type::biased(row.words[i], job.filler);
        words[2 * i] += __byte_perm(bytes, 0, 0x4140);
        words[2 * i + 1] += __byte_perm(bytes, 0, 0x4342);
      }
    }
    DEVICE static u32 state_of(u32 cells) { return cells; }
  };
};
