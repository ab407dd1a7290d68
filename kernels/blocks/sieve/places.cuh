// Finds an element and its mask byte from its address, for each of a sieve's layouts.
#pragma once
#include "blocks/reader.cuh"
#include "blocks/sieve/unit.cuh"
#include "core/divisor.cuh"

// For the layout MASKED_ALIKE.
template <class E> DEVICE const char *mask_of(const char *at, bool has_skew) {
  const Sieve &sieve = shared_sieve();
  const u64 address = reinterpret_cast<u64>(at);
  const u64 skew = has_skew ? (address - sieve.first_row) / sieve.row_pitch * sieve.row_skew : 0;
  return reinterpret_cast<const char *>(address / sizeof(E) + sieve.mask_offset + skew);
}

// For that layout and MASKED_BY_PIXEL: an element's mask byte, and how many bytes into its pixel the element lies.
struct Pixel {
  const char *mask;
  u32 phase;

  DEVICE explicit Pixel(const char *at) {
    const Sieve &sieve = shared_sieve();
    const u64 offset = reinterpret_cast<u64>(at) - sieve.first_row;
    const u64 row = sieve.row_pitch.value > 1 ? offset / sieve.row_pitch : 0;
    const u64 within = offset - row * sieve.row_pitch.value, pixel = within / sieve.pixel_bytes;
    mask = reinterpret_cast<const char *>(sieve.first_mask + row * sieve.mask_pitch + pixel);
    phase = u32(within) - u32(pixel) * u32(sieve.pixel_bytes.value);
  }

  // The mask bytes of a unit that starts here.
  template <class E, u32 COUNT> DEVICE void read(Unit<E, COUNT> &unit) const {
    const u32 reciprocal = shared_sieve().pixel_reciprocal, first = phase / u32(sizeof(E)) * reciprocal;
    UNROLLED for (u32 i = 0; i < COUNT; i++) unit.set(i, 0, load<u8>(mask + (i ? (first + i * reciprocal) >> 16 : 0)));
  }
};

// Evenly spaced elements, and their mask bytes. Either address may be null: the elements are then the border's
// constant, or have no mask.
struct Spaced {
  const char *data, *mask;
  i64 stride, mask_stride;
  u32 count;

  // Reads those of the first COUNT that have a bit in `wanted`, all in flight together.
  template <class E, u32 COUNT> DEVICE Unit<E, COUNT> read(u32 wanted) const {
    Unit<E, COUNT> unit;
    UNROLLED for (u32 i = 0; i < COUNT; i++) {
      const bool is_wanted = wanted >> i & 1;
      unit.set(i, is_wanted ? load<E>(data + i * stride) : 0,
               is_wanted && mask ? load<u8>(mask + i * mask_stride) : is_wanted);
    }
    return unit;
  }
};

// Where the map has the element of an address, and up to `most` that follow it `stride` apart.
DEVICE Spaced locate(const char *at, i64 stride, u32 most) {
  const Map &map = shared_sieve().map;
  Spaced run = {reinterpret_cast<const char *>(map.data), reinterpret_cast<const char *>(map.mask), 0, 0, 1};
  u64 rest = reinterpret_cast<u64>(at) - map.origin;
  ROLLED for (u32 i = 0; i < map.count; i++) {
    const MapDigit &digit = map.digits[i];
    const u64 whole = rest / digit.pitch;
    rest -= whole * digit.pitch.value;
    i64 position = whole - digit.before;
    if (u64(position) < u64(digit.len)) {
      if (u64(stride) == digit.pitch.value)
        run = {run.data, run.mask, digit.stride, digit.mask_stride, u32(lesser<i64>(digit.len - position, most))};
    } else if (map.has_constant) {
      return {nullptr, nullptr, 0, 0, 1};
    } else if (digit.period.value == 1) {
      position = position < 0 ? 0 : digit.len - 1;
    } else {
      u64 periods = position + digit.bias;
      position = take_digit(periods, digit.period);
      position = position < digit.len ? position : digit.turn - position;
    }
    run.data += position * digit.stride;
    run.mask += position * digit.mask_stride;
  }
  return run;
}

// Reads elements that lie `stride` apart through the map: those that have a bit in `wanted`, which is not 0.
template <class E, u32 COUNT> OUT_OF_LINE Unit<E, COUNT> read_mapped(const char *at, i64 stride, u32 wanted) {
  Unit<E, COUNT> unit;
  ROLLED while (wanted) {
    const u32 first = __ffs(wanted) - 1;
    const Spaced run = locate(at + first * stride, stride, COUNT - first);
    const u32 taken = wanted & ((1u << run.count) - 1) << first;
    wanted -= taken;
    if (run.data) {
      const Spaced moved = {run.data - first * run.stride, run.mask ? run.mask - first * run.mask_stride : nullptr,
                            run.stride, run.mask_stride, COUNT};
      const auto more = moved.read<E, COUNT>(taken);
      UNROLLED for (u32 w = 0; w < unit.WORDS; w++) unit.words[w] |= more.words[w];
      UNROLLED for (u32 w = 0; w < (COUNT + 3) / 4; w++) unit.mask[w] |= more.mask[w];
    } else {
      UNROLLED for (u32 i = 0; i < COUNT; i++) unit.set(i, i == first ? shared_sieve().map.constant : 0, i == first);
    }
  }
  return unit;
}
