// The element types as the kernels are compiled for them, each with the one way to widen it.
#pragma once
#include <cuda_fp16.h>

#include "core/fragment.cuh"

// Integers of one width. Whether they are signed is known only at run time.
template <class B> struct Integers {
  using Bits = B;
  // `signs` has the sign bit of each slot, or is 0 for an unsigned type. Flipping those bits adds 2^(width - 1) to each
  // element, which makes it unsigned.
  DEVICE static WordOf<B> biased(WordOf<B> word, WordOf<B> signs) { return word ^ signs; }
};
using U8 = Integers<u8>;
using U16 = Integers<u16>;
using U32 = Integers<u32>;
using U64 = Integers<u64>;

// A float's `widen` takes a word, one of its slots, and the input's fraction bits for the formats that need them.
struct F16 {
  using Bits = u16;
  static constexpr u32 FRACTION_BITS = 10;
  DEVICE static float narrow(u32 word, int slot) { return __half2float(__ushort_as_half(word >> 16 * slot)); }
  DEVICE static double widen(u32 word, int slot, u32) { return narrow(word, slot); }
};

struct Bf16 {
  using Bits = u16;
  static constexpr u32 FRACTION_BITS = 7;
  DEVICE static float narrow(u32 word, int slot) { return __uint_as_float(slot ? word & 0xffff0000 : word << 16); }
  DEVICE static double widen(u32 word, int slot, u32) { return narrow(word, slot); }
};

struct F32 {
  using Bits = u32;
  using Real = float;
  static constexpr u32 FRACTION_BITS = 23;
  DEVICE static float narrow(u32 word, int) { return __uint_as_float(word); }
  DEVICE static double widen(u32 word, int slot, u32) { return narrow(word, slot); }
};

struct F64 {
  using Bits = u64;
  using Real = double;
  static constexpr u32 FRACTION_BITS = 52;
  DEVICE static double widen(u64 word, int, u32) { return __longlong_as_double(word); }
};

template <class Real> using FormatOf = std::conditional_t<sizeof(Real) == sizeof(float), F32, F64>;

// F16 or Bf16, for the kernels that are too rarely used to be built for each.
struct Any16 {
  using Bits = u16;
  DEVICE static float narrow(u32 word, int slot, u32 fraction_bits) {
    // Both are worked out first, so that this is a selection and no branch.
    const float f16 = F16::narrow(word, slot), bf16 = Bf16::narrow(word, slot);
    return fraction_bits == F16::FRACTION_BITS ? f16 : bf16;
  }
  DEVICE static double widen(u32 word, int slot, u32 fraction_bits) { return narrow(word, slot, fraction_bits); }
};

DEVICE Format float_format(u32 fraction_bits) {
  const u32 bytes = fraction_bits == F64::FRACTION_BITS ? 8 : fraction_bits == F32::FRACTION_BITS ? 4 : 2;
  const u64 infinity = ~u64(0) >> (65 - 8 * bytes + fraction_bits) << fraction_bits;
  return {bytes, fraction_bits, infinity, 0, infinity | u64(1) << (fraction_bits - 1)};
}

DEVICE u64 sign_bit(const Format &format) { return u64(1) << (8 * format.bytes - 1); }

DEVICE int exponent_bias(const Format &format) { return format.highest >> (format.fraction_bits + 1); }

// Any type, in the low bits of a word.
struct Any {
  using Bits = u64;

  DEVICE static double widen(u64 word, int, u32 fraction_bits) {
    return fraction_bits == F64::FRACTION_BITS   ? F64::widen(word, 0, 0)
           : fraction_bits == F32::FRACTION_BITS ? F32::widen(word, 0, 0)
                                                 : Any16::widen(word, 0, fraction_bits);
  }

  // Flipping the sign bit, if there is one, gives the distance from the lowest value.
  DEVICE static i128 widen_integer(u64 word, const Format &format) {
    return i128((word ^ format.lowest) & (2 * sign_bit(format) - 1)) + format.lowest;
  }
};
