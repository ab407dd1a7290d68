// The two roundings that are worked out by hand, against the processor and against the definition.
#include "../shim/cuda_shim.h"

#include <cfenv>
#include <cstdio>
#include <random>

static bool adds_as_the_processor(volatile double a, volatile double b, int mode, double sum) {
  std::fesetround(mode);
  const volatile double expected = a + b;
  std::fesetround(FE_TONEAREST);
  if (__double_as_longlong(sum) == __double_as_longlong(expected) || (isnan(sum) && isnan(expected)))
    return true;
  std::printf("%a + %a gives %a, not %a\n", a, b, sum, expected);
  return false;
}

static bool rounds_to_nearest_even(uint16_t bits) {
  const double low = stand_in::from_half_bits(bits), high = bits == 0x7bff ? 65536 : stand_in::from_half_bits(bits + 1);
  const double middle = (low + high) / 2;
  using stand_in::to_half_bits;
  if (to_half_bits(low) == bits && to_half_bits(-low) == (bits | 0x8000) &&
      to_half_bits(nextafter(middle, 0)) == bits && to_half_bits(middle) == bits + bits % 2 &&
      to_half_bits(nextafter(middle, high)) == bits + 1)
    return true;
  std::printf("rounding is wrong after the half %04x\n", bits);
  return false;
}

int main() {
  std::mt19937_64 random;
  const auto draw = [&] {
    const uint64_t exponents[] = {0, 1, 2, 970, 1023, 1024, 1076, 2045, 2046, 2047};
    const uint64_t fractions[] = {0, 1, ~0ull >> 12, random() >> 12};
    return __longlong_as_double(random() << 63 | exponents[random() % 10] << 52 | fractions[random() % 4]);
  };
  for (int i = 0; i < 200000; i++) {
    const double a = draw(), b = draw();
    if (!adds_as_the_processor(a, b, FE_DOWNWARD, __dadd_rd(a, b)) ||
        !adds_as_the_processor(a, b, FE_UPWARD, __dadd_ru(a, b)))
      return 1;
  }
  for (uint16_t bits = 0; bits < 0x7c00; bits++)
    if (!rounds_to_nearest_even(bits))
      return 1;
  return stand_in::from_half_bits(0xc100) != -2.5f;
}
