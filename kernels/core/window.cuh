// Clips a window to its axis.
#pragma once
#include "core/base.cuh"

// The positions [first, end).
template <class Position = i64> struct Range {
  Position first, end;

  DEVICE Position size() const { return end - first; }
  DEVICE bool has(Position position) const { return position >= first && position < end; }
  DEVICE Range within(Position from, Position to) const { return {greater(first, from), lesser(end, to)}; }
};

// The nearest position in [0, len).
DEVICE int nearest_real(int position, int len) { return greater(lesser(position, len - 1), 0); }

// The real taps of one window along one axis.
struct Taps {
  i64 first;
  u64 count;
  // This axis's factor in a mean's divisor.
  u64 counted;
};

// For an axis without dilation, whose positions fit the type.
template <class Position> DEVICE Taps undilated_taps(const Axis &axis, Position start) {
  const Range<Position> window = {start, Position(start + u64(axis.size))}, real = window.within(0, axis.len);
  return {real.first, u64(real.size()), u64(window.within(axis.counted_start, axis.counted_end).size())};
}

OUT_OF_LINE u64 divide_up(u64 distance, u64 dilation) { return (distance + dilation - 1) / dilation; }

DEVICE i64 window_start(const Axis &axis, u64 result) { return axis.start + result * axis.step; }

DEVICE Taps full_taps(const Axis &axis, i64 start = 0) { return {start, u64(axis.size), u64(axis.size)}; }

DEVICE Taps taps_of(const Axis &axis, u64 result) {
  const i64 start = window_start(axis, result);
  if (u64(start) < axis.unclipped_starts)
    return full_taps(axis, start);
  const auto taps_before = [&](i64 position) {
    const i64 distance = greater<i64>(position - start, 0);
    return lesser<i64>(axis.size, axis.dilation == 1 ? distance : divide_up(distance, axis.dilation));
  };
  const i64 skipped = taps_before(0);
  return {start + skipped * axis.dilation, u64(taps_before(axis.len) - skipped),
          u64(taps_before(axis.counted_end) - taps_before(axis.counted_start))};
}
