// The packed form of the means of integers. A state has twice an element's bits, so a register holds two sums of up to
// PACKED_COLUMN_ROWS bytes.
#pragma once
#include "reducers/packed/contract.cuh"
#include "reducers/short_integer_sum.cuh"

template <class Type> struct PackedSum {
  using E = typename Type::Bits;
  using Register = std::conditional_t<sizeof(E) == sizeof(u32), u64, u32>;
  using Prepared = u32;
  static constexpr u32 SLOTS = SLOTS_PER_WORD<E>, REGISTERS = lesser(SLOTS, 2u), STATES = SLOTS / REGISTERS;
  static constexpr bool IS_IDEMPOTENT = false;

  // Where a register has two states, the low one's carries run into the high one. So that is also summed apart.
  struct Total {
    Register whole, high;
  };

  // Biased, a zero adds as much as any element. So each window's total has the same bias.
  DEVICE static u32 blank(const Job &) { return 0; }
  DEVICE static u32 prepared(const Job &job, u32 word) { return Type::biased(word, job.filler); }

  DEVICE static Register spread(u32 biased, u32 i) {
    return sizeof(E) == 1 ? every_other_byte(biased, i) : element_in<E>(biased, i).bits(0);
  }

  DEVICE static Register merge(Register a, Register b, Register c = 0) { return a + b + c; }

  DEVICE static void add(Total &total, Register states) {
    total = {total.whole + states, total.high + (STATES == 2 ? states >> 16 : 0)};
  }

  template <u32 N, class DivisorOf>
  DEVICE static void finish(const Job &job, const Register (&states)[SLOTS][N], const Total (&totals)[SLOTS][N],
                            DivisorOf divisor_of, u32 (&words)[N * STATES]) {
    const Register bias = Register(job.full_elements) * E(job.filler);
    E means[N * STATES][SLOTS];
    UNROLLED for (u32 row = 0; row < N * STATES; row++) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
        Total total = totals[slot][row / STATES];
        add(total, states[slot][row / STATES]);
        const Register own = row % STATES ? total.high : total.whole - (total.high << 16);
        const std::make_signed_t<Register> sum = own - bias;
        means[row][slot] = sizeof(E) == 1 ? nearest_of_few_bytes(sum, divisor_of(row, slot))
                                          : nearest_mean<E>(sum, divisor_of(row, slot));
      }
    }
    memcpy(words, means, sizeof means);
  }
};

template <class Type> struct Packed<ShortIntegerSum<Type>> : PackedSum<Type> {};
template <> struct Packed<IntegerSum<U32>> : PackedSum<U32> {};
