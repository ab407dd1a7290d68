// The element types, as bits and as exact numbers. The data and the reference use this on both devices.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstring>
#include <matreduce.h>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

using int128 = __int128;
using uint128 = unsigned __int128;

// ±magnitude * 2^exponent. An infinity is the power of two after its type's largest value.
struct Number {
  bool negative;
  uint128 magnitude;
  int exponent;
  bool nan = false;

  HOST_DEVICE double approximately() const {
    return nan ? NAN : ldexp(double(uint64_t(magnitude)), exponent) * (negative ? -1 : 1);
  }
};

HOST_DEVICE inline int top_bit(uint128 x) {
  uint64_t high = uint64_t(x >> 64), word = high ? high : uint64_t(x);
#ifdef __CUDA_ARCH__
  return (high ? 127 : 63) - __clzll(word);
#else
  return (high ? 127 : 63) - __builtin_clzll(word);
#endif
}

// x / 2^places, rounded to nearest, ties to even.
HOST_DEVICE inline uint128 shift_and_round(uint128 x, int places) {
  if (places <= 0)
    return x << -places;
  if (places >= 128)
    return places == 128 && x > uint128(1) << 127;
  uint128 kept = x >> places, rest = x - (kept << places), half = uint128(1) << (places - 1);
  return kept + (rest > half || (rest == half && kept % 2));
}

struct Format {
  int bits, fraction_bits; // integers have no fraction
  bool is_signed;

  HOST_DEVICE bool is_float() const { return fraction_bits > 0; }
  HOST_DEVICE uint64_t sign() const { return uint64_t(1) << (bits - 1); }
  HOST_DEVICE uint64_t ones() const { return sign() - 1 + sign(); }
  HOST_DEVICE uint64_t infinity() const { return (sign() - 1) >> fraction_bits << fraction_bits; }
  HOST_DEVICE int subnormal_exponent() const { return 2 - (1 << (bits - fraction_bits - 2)) - fraction_bits; }

  HOST_DEVICE uint64_t load(const char *at) const {
    return bits == 8    ? *reinterpret_cast<const uint8_t *>(at)
           : bits == 16 ? *reinterpret_cast<const uint16_t *>(at)
           : bits == 32 ? *reinterpret_cast<const uint32_t *>(at)
                        : *reinterpret_cast<const uint64_t *>(at);
  }

  HOST_DEVICE void store(char *at, uint64_t element) const {
    if (bits == 8)
      *reinterpret_cast<uint8_t *>(at) = uint8_t(element);
    else if (bits == 16)
      *reinterpret_cast<uint16_t *>(at) = uint16_t(element);
    else if (bits == 32)
      *reinterpret_cast<uint32_t *>(at) = uint32_t(element);
    else
      *reinterpret_cast<uint64_t *>(at) = element;
  }

  HOST_DEVICE Number decode(uint64_t element) const {
    bool negative = is_signed && (element & sign());
    if (!is_float())
      return {negative, negative ? -element & ones() : element, 0};
    uint64_t rest = element & ~sign();
    int binades = std::max(int(rest >> fraction_bits) - 1, 0); // above the one that the subnormals adjoin
    return {negative, rest - (uint64_t(binades) << fraction_bits), subnormal_exponent() + binades, rest > infinity()};
  }

  // The nearest element, ties to even. A number that is too large becomes an infinity, or is clamped in an integer.
  HOST_DEVICE uint64_t encode(const Number &x) const {
    if (!is_float()) {
      uint64_t limit = !is_signed ? (x.negative ? 0 : ones()) : sign() - !x.negative;
      bool huge = x.magnitude && top_bit(x.magnitude) + x.exponent >= 64;
      uint64_t whole = huge ? limit : uint64_t(std::min<uint128>(shift_and_round(x.magnitude, -x.exponent), limit));
      return x.negative ? -whole & ones() : whole;
    }
    if (x.nan)
      return infinity() | uint64_t(1) << (fraction_bits - 1);
    uint64_t rest = 0;
    if (x.magnitude) {
      int last_place = std::max(top_bit(x.magnitude) + x.exponent - fraction_bits, subnormal_exponent());
      rest = uint64_t(last_place - subnormal_exponent()) << fraction_bits;
      rest += uint64_t(shift_and_round(x.magnitude, last_place - x.exponent)); // a carry raises the exponent
    }
    return std::min(rest, infinity()) | (x.negative ? sign() : 0);
  }
};

HOST_DEVICE inline Format format_of(matreduce_dtype dtype) {
  switch (dtype) {
  case MATREDUCE_F64:
    return {64, 52, true};
  case MATREDUCE_F32:
    return {32, 23, true};
  case MATREDUCE_F16:
    return {16, 10, true};
  case MATREDUCE_BF16:
    return {16, 7, true};
  default: // the integers follow in pairs, the unsigned one first
    return {8 << (dtype - MATREDUCE_U8) / 2, 0, (dtype - MATREDUCE_U8) % 2 == 1};
  }
}

HOST_DEVICE inline size_t size_of(matreduce_dtype dtype) { return format_of(dtype).bits / 8; }

HOST_DEVICE inline Number exactly(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return format_of(MATREDUCE_F64).decode(bits);
}
