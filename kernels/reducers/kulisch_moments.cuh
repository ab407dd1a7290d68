// The exact fallback of the floats' moments, and what the `exact` pass takes for the moments of any type.
//
// A thread sums in registers, in fixed point. A float that does not fit their scale has them emptied into memory, and
// sets the next scale.
#pragma once
#include "exact/kulisch.cuh"
#include "exact/long_moments.cuh"
#include "reducers/fixed_point/spread.cuh"

template <class Type> struct KulischMoments {
  static constexpr u32 BYTES = sizeof(typename Type::Bits);
  static constexpr bool HAS_MEMBERS = true, IS_FLOAT = !std::is_same_v<Type, Integers<typename Type::Bits>>;
  // Those of a term's magnitude.
  static constexpr u32 WORDS = IS_FLOAT ? BYTES / 8 + 2 : BYTES / 8 + 1;
  using Memory = LongMoments<Type>;
  using Total = ExactMoments;

  // A term adds at most one to the top word of each.
  struct State {
    Wide<WORDS + 1> sum = {};
    Wide<2 *WORDS + 1> squares = {};
    // Where the sum has its last place, as for an ExactSum.
    int bit = UNIT_BIT;
  };

  // Each word has an element at its low end.
  template <class F> DEVICE static void add(const Format &format, State &state, Memory &memory, const F &fragment) {
    UNROLLED for (const auto word : fragment.words) {
      if constexpr (IS_FLOAT) {
        add_float(format, state, memory, word);
      } else {
        const bool is_negative = format.lowest && word >> (8 * BYTES - 1) & 1;
        const typename Type::Bits size = is_negative ? -word : word;
        add_term(state, Wide<WORDS>::of(size), is_negative);
      }
    }
    constexpr u32 NEARLY_FULL = 1 << 29;
    if ((state.sum.words[WORDS] + NEARLY_FULL) / 2 >= NEARLY_FULL || state.squares.words[2 * WORDS] >= NEARLY_FULL) {
      deposit(state, memory);
      state = {{}, {}, state.bit};
    }
  }

  // Gives each of a group of neighbouring lanes, a power of two, their totals in `memory`. The whole warp calls it.
  DEVICE static void gather(const State &state, Memory &memory, u32 lanes) {
    deposit(state, memory);
    memory.total_over_lanes(lanes);
  }

  // Each word is below 2^32 in size, so 2^31 parts cannot overflow a digit.
  DEVICE static void add_atomically(const Job &job, Total &total, Memory &memory) {
    using Atomic = unsigned long long;
    const auto add_all = [](i64 *digits, const u32 *words, int count, bool is_signed) {
      // A sign's words are left out, but for one that carries it.
      const u32 fill = is_signed ? int(words[count - 1]) >> 31 : 0;
      ROLLED while (count > 1 && words[count - 1] == fill && words[count - 2] == fill) count--;
      ROLLED for (int i = 0; i < count; i++) {
        if (const i64 digit = fill && i + 1 == count ? i64(int(words[i])) : i64(words[i]))
          atomicAdd(reinterpret_cast<Atomic *>(digits + i), Atomic(digit));
      }
    };
    add_all(total.sum.digits + Memory::FIRST_DIGIT, memory.sum, Memory::WORDS, true);
    add_all(total.squares + 2 * Memory::FIRST_DIGIT, memory.squares, 2 * Memory::WORDS - 2, false);
    add_specials_atomically(job, total.sum, memory.nans, memory.specials);
  }

  DEVICE static ExactSum &sum_in(Total &total) { return total.sum; }

  DEVICE static void clear(const Job &, Total &total) {
    ROLLED for (i64 &digit : total.sum.digits) digit = 0;
    ROLLED for (i64 &digit : total.squares) digit = 0;
    total.sum.skipped = total.sum.specials = total.sum.arrivals = 0;
  }

  // Takes the totals of an unsettled result, once all its parts are in. Being unsettled, it met no special value that
  // counts.
  DEVICE static void load(const volatile Total &total, Memory &memory) {
    i64 carried = 0;
    ROLLED for (int i = 0; i < Memory::WORDS; i++, carried >>= 32) memory.sum[i] = carried +=
        total.sum.digits[Memory::FIRST_DIGIT + i];
    carried = 0;
    ROLLED for (int i = 0; i < 2 * Memory::WORDS - 2; i++, carried >>= 32) memory.squares[i] = carried +=
        total.squares[2 * Memory::FIRST_DIGIT + i];
    memory.nans = total.sum.skipped;
  }

private:
  OUT_OF_LINE static void deposit(State state, Memory &memory) {
    memory.add_to_sum(state.sum, state.bit);
    memory.add_to_squares(state.squares, state.bit);
  }

  DEVICE static void add_term(State &state, const Wide<WORDS> &size, bool is_negative) {
    state.sum = state.sum + negated_by(resized<WORDS + 1>(size), is_negative ? ~0u : 0);
    state.squares = state.squares + square<2 * WORDS + 1>(size);
  }

  DEVICE static void add_float(const Format &format, State &state, Memory &memory, u64 word) {
    using Float = std::conditional_t<BYTES == sizeof(double), F64, F32>;
    using Parts = ::Parts<Float>;
    // A term stays below 2^(32 * WORDS - 1). A new scale leaves room for elements 8 times as large.
    constexpr int MOST_SHIFT = 32 * WORDS - 1 - Parts::DIGITS, FIRST_SHIFT = MOST_SHIFT - 3;
    if constexpr (BYTES == sizeof(u16))
      word = __float_as_uint(Any16::narrow(word, 0, format.fraction_bits));
    const Parts parts(element_in<typename Float::Bits>(word));
    const int bit = UNIT_BIT - Parts::UNIT_FIELD + parts.field();
    if (parts.key() != 0 && (u32(bit - state.bit) > MOST_SHIFT || !parts.is_finite())) {
      if (!parts.is_finite()) {
        memory.nans += parts.kind() == NANS;
        memory.specials |= parts.kind() == NANS ? 0 : int(parts.high) < 0 ? SAW_MINUS_INFINITY : SAW_PLUS_INFINITY;
        return;
      }
      deposit(state, memory);
      state = {{}, {}, greater(bit - FIRST_SHIFT, 32 * Memory::FIRST_DIGIT)};
    }
    add_term(state, Wide<WORDS>::shifted(parts.magnitude(), bit - state.bit), int(parts.high) < 0);
  }
};
