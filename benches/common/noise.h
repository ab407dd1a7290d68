// Random values and pictures, as functions of a position: any thread can make any element.
#pragma once
#include "number.h"

HOST_DEVICE inline uint64_t random_bits(uint64_t key) {
  uint64_t bits = key + 1;
  for (int round = 0; round < 3; round++) {
    bits *= 0xd6e8feb86659fd93;
    bits ^= bits >> 32;
  }
  return bits;
}

// In [0, 1).
HOST_DEVICE inline double uniform(uint64_t key) { return double(int64_t(random_bits(key) >> 11)) * 0x1p-53; }

// By the Box-Muller transform.
HOST_DEVICE inline double normal(uint64_t key) {
  return sqrt(-2 * log(1 - uniform(2 * key))) * cos(2 * M_PI * uniform(2 * key + 1));
}

// Value noise in [0, 1): random values `scale` pixels apart, and linear in between. Each layer has values of its own.
HOST_DEVICE inline float smooth_noise(size_t row, size_t col, unsigned scale, uint64_t layer) {
  auto node = [=](size_t down, size_t across) {
    return float(int(random_bits((layer << 56) + ((row / scale + down) << 28) + col / scale + across) >> 40)) *
           0x1p-24f;
  };
  auto between = [=](float from, float to, size_t at) { return from + (to - from) * float(int(at % scale)) / scale; };
  return between(between(node(0, 0), node(0, 1), col), between(node(1, 0), node(1, 1), col), row);
}

// A whole number from 0 to 255, with what matters of a photograph: shading, objects with sharp edges, texture, grain,
// and flat areas of clipped black and white.
HOST_DEVICE inline double photograph(size_t row, size_t col, size_t channel) {
  float shade = smooth_noise(row, col, 128, 1 + channel % 4), texture = smooth_noise(row, col, 8, 5);
  float object = shade + texture / 16 > 0.55f ? 50 : 0,
        grain = float(int(random_bits((row << 32) + col * 4 + channel) % 5));
  return std::clamp(rintf(260 * shade + object + 30 * texture + grain - 45), 0.f, 255.f);
}

// True in ragged blobs, which cover a quarter of the plane.
HOST_DEVICE inline bool in_blob(size_t row, size_t col) {
  return smooth_noise(row, col, 64, 6) + smooth_noise(row, col, 4, 7) / 4 > 0.76f;
}
