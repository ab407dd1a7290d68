// Arithmetic with directed rounding. A grid runs in the default floating-point mode, whatever the caller's is.
#include "intrinsics.h"

#include <algorithm>
#include <cfenv>
#include <climits>
#include <cmath>
#include <cstring>

namespace stand_in {
namespace {

double pinned(double value) {
  const volatile double copy = value;
  return copy;
}

// The volatile copies pin the operation between the two changes of mode.
template <typename Operation, typename... Operands>
auto rounded(Rounding rounding, Operation operation, Operands... operands) {
  constexpr int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  std::fesetround(modes[static_cast<int>(rounding)]);
  const volatile auto result = operation(pinned(operands)...);
  std::fesetround(FE_TONEAREST);
  return result;
}

} // namespace

// Sums are the inner loop, so they step down from the nearest sum instead of changing the mode.
double add_down(double a, double b) {
  double sum = a + b;
  if (!std::isfinite(sum))
    return rounded(
        Rounding::down, [](double x, double y) { return x + y; }, a, b);
  if (sum == 0)
    return -(-a - b);
  const double error = std::fabs(a) >= std::fabs(b) ? b - (sum - a) : a - (sum - b);
  int64_t bits;
  std::memcpy(&bits, &sum, sizeof bits);
  bits += error < 0 ? (sum < 0 ? 1 : -1) : 0;
  std::memcpy(&sum, &bits, sizeof sum);
  return sum;
}

double multiply(double a, double b, Rounding rounding) {
  return rounded(
      rounding, [](double x, double y) { return x * y; }, a, b);
}

double divide(double a, double b, Rounding rounding) {
  return rounded(
      rounding, [](double x, double y) { return x / y; }, a, b);
}

double multiply_add(double a, double b, double c, Rounding rounding) {
  return rounded(
      rounding, [](double x, double y, double z) { return std::fma(x, y, z); }, a, b, c);
}

float to_float(double value, Rounding rounding) {
  return rounded(
      rounding, [](double x) { return static_cast<float>(x); }, value);
}

// A GPU saturates, and gives the lowest integer for NaN.
long long to_integer(double value, Rounding rounding) {
  if (!(std::fabs(value) < 0x1p63))
    return value > 0 ? LLONG_MAX : LLONG_MIN;
  return rounded(
      rounding, [](double x) { return std::llrint(x); }, value);
}

uint16_t to_half_bits(double value) {
  if (std::isnan(value))
    return 0x7fff;
  const double magnitude = std::min(std::fabs(value), 0x1p16);
  const int exponent = std::ilogb(std::max(magnitude, 0x1p-14));
  // The leading bit, and a carry out of the rounding, add to the exponent field.
  const long bits = ((exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent));
  return static_cast<uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

float from_half_bits(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float magnitude = exponent == 0    ? fraction * 0x1p-24f
                          : exponent == 31 ? (fraction ? NAN : INFINITY)
                                           : (fraction + 1024) * 0x1p-25f * (1 << exponent);
  return bits & 0x8000 ? -magnitude : magnitude;
}

} // namespace stand_in
