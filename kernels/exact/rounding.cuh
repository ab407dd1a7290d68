// Rounds to a float format, which may be known only at run time.
#pragma once
#include "core/formats.cuh"
#include "exact/error_free.cuh"

// Stands for a float result that some arithmetic cannot vouch for. No float result has these bits.
constexpr u64 UNSETTLED = ~u64(0);

// The result of a sum that met the special values in `specials`, any of the SAW_* bits.
DEVICE u64 special_sum(u32 specials, const Format &format) {
  if (specials == SAW_PLUS_INFINITY)
    return format.highest;
  return specials == SAW_MINUS_INFINITY ? format.highest | sign_bit(format) : format.nan;
}

// A sum *rounded to odd*: if it is no float, the neighbour whose last bit is set. That still tells on which side of
// every shorter number the sum lies, so rounding it again to two bits fewer is as good as rounding once.
template <class Real> DEVICE Real sum_to_odd(Real a, Real b) {
  const Real below = add_down(a, b), above = add_up(a, b);
  return bit_cast<typename FormatOf<Real>::Bits>(below) & 1 ? below : above;
}

// Rounds such a float to f16 or bf16.
DEVICE u32 round_odd_float(float odd, u32 fraction_bits) {
  const u32 bits = __float_as_uint(odd);
  return fraction_bits == F16::FRACTION_BITS ? __half_as_ushort(__float2half_rn(odd))
                                             : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Rounds to nearest, ties to even. `value` is no NaN.
DEVICE u64 round_to_float(double value, u32 fraction_bits) {
  if (fraction_bits == F32::FRACTION_BITS)
    return __float_as_uint(__double2float_rn(value));
  if (fraction_bits == F16::FRACTION_BITS)
    return __half_as_ushort(__double2half(value));
  if (fraction_bits == F64::FRACTION_BITS)
    return __double_as_longlong(value);
  const float truncated = __double2float_rz(value);
  return round_odd_float(__uint_as_float(__float_as_uint(truncated) | (double(truncated) != value)),
                         Bf16::FRACTION_BITS);
}
