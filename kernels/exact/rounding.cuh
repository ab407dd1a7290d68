// Rounds a double to a float format, which may be known only at run time.
#pragma once
#include "core/formats.cuh"

// Stands for a float result that some arithmetic cannot vouch for. No float result has these bits.
constexpr u64 UNSETTLED = ~u64(0);

// The result of a sum that met the special values in `specials`, any of the SAW_* bits.
DEVICE u64 special_sum(u32 specials, const Format &format) {
  if (specials == SAW_PLUS_INFINITY)
    return format.highest;
  return specials == SAW_MINUS_INFINITY ? format.highest | sign_bit(format) : format.nan;
}

// Rounds to nearest, ties to even. `value` is no NaN.
DEVICE u64 round_to_float(double value, u32 fraction_bits) {
  if (fraction_bits == F32::FRACTION_BITS)
    return __float_as_uint(__double2float_rn(value));
  if (fraction_bits == F16::FRACTION_BITS)
    return __half_as_ushort(__double2half(value));
  if (fraction_bits == F64::FRACTION_BITS)
    return __double_as_longlong(value);
  // bfloat16: a float rounded to odd still tells on which side of every tie the value lies.
  const float truncated = __double2float_rz(value);
  const u32 odd = __float_as_uint(truncated) | (double(truncated) != value);
  return (odd + 0x7fff + (odd >> 16 & 1)) >> 16;
}
