// One element in another format.
#pragma once
#include "exact/integer_quotient.cuh"

OUT_OF_LINE u64 convert_element(u64 bits, Format input, Format output) {
  if (!input.fraction_bits)
    return round_integer_quotient<0>(Any::widen_integer(bits, input), 1, output);
  const double value = Any::widen(bits, 0, input.fraction_bits);
  return value == value ? round_to_float(value, output.fraction_bits) : output.nan;
}
