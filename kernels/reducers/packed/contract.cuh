// The states of a word's elements, side by side in registers, so that one instruction works on several. A reducer that
// has such a form specialises `Packed`, with:
//
//   Register, REGISTERS, STATES       the states of a word, STATES to a register. The slot s is in the register
//                                     s % REGISTERS, whose low bits come first. All zero is the identity.
//   blank(job)                        a word of what stands for padding
//   Prepared, prepared(job, word)     the work that a word's registers share. One that sifts also takes a word with
//                                     a 1 in each slot that holds a value.
//   spread(prepared, i)               the i-th register
//   merge(a, b), merge(a, b, c)       as the reducer's, for each state
//   IS_IDEMPOTENT                     whether an element may be merged twice. If not, a register can be subtracted.
//   Total, add(total, register)       for those that are not: takes more elements than a register holds
//   finish(job, states, totals, divisor_of, words)
//                                     the results for some rows, in the elements' type. `states[s]` holds the slot s of
//                                     each row, and `divisor_of(row, s)` gives a mean's divisor.
#pragma once
#include "core/base.cuh"

template <class R> struct Packed;

// A word's even bytes, or its odd ones, each in 16 bits.
DEVICE u32 every_other_byte(u32 word, bool is_odd) { return __byte_perm(word, 0, is_odd ? 0x4341 : 0x4240); }
