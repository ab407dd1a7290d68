// Which elements make a result, and where the result goes.
#pragma once
#include "base.cuh"

// The real taps of one window along one axis.
struct Taps {
  i64 first;
  u64 count;
  // This axis's factor in a mean's divisor.
  u64 counted;
};

// A rectangle of taps, job.inner.tap_stride and job.outer.tap_stride apart.
struct Region {
  const char *origin;
  // The origin's index, less Target::index_base.
  i64 index;
  u64 inner, outer;
};

struct Target {
  char *value;
  i64 *index;
  i64 index_base;
  u64 elements;
  // What a mean divides by before NaNs are skipped; 1 for a sum.
  u64 divisor;
};

// A result's place along each axis.
struct Place {
  u64 lane, inner, outer, batch;
};

OUT_OF_LINE u64 divide_up(u64 distance, u64 dilation) { return (distance + dilation - 1) / dilation; }

DEVICE Taps taps_of(const Axis &axis, u64 result) {
  const i64 start = axis.start + i64(result) * axis.step;
  if (u64(start) < axis.unclipped_starts)
    return {start, u64(axis.size), u64(axis.size)};
  const auto taps_before = [&](i64 position) {
    const i64 distance = greater<i64>(position - start, 0);
    return lesser<i64>(axis.size, axis.dilation == 1 ? distance : divide_up(distance, axis.dilation));
  };
  const i64 skipped = taps_before(0);
  return {start + skipped * axis.dilation, u64(taps_before(axis.len) - skipped),
          u64(taps_before(axis.counted_end) - taps_before(axis.counted_start))};
}

DEVICE Place place_of(const Job &job, u64 result) {
  Place place;
  place.lane = take_digit(result, job.lanes.results);
  place.inner = take_digit(result, job.inner.results);
  place.outer = take_digit(result, job.outer.results);
  place.batch = result;
  return place;
}

DEVICE u64 result_at(const Job &job, const Place &place) {
  return ((place.batch * job.outer.results.value + place.outer) * job.inner.results.value + place.inner) *
             job.lanes.results.value +
         place.lane;
}

// The sum over the axes of a place's coordinate times one of the axis's fields.
template <i64 Axis::*FIELD> DEVICE i64 weigh(const Job &job, const Place &place) {
  return place.lane * job.lanes.*FIELD + place.inner * job.inner.*FIELD + place.outer * job.outer.*FIELD +
         place.batch * job.batch.*FIELD;
}

DEVICE Region region_of(const Job &job, const Place &place, const Taps &inner, const Taps &outer) {
  const i64 offset = weigh<&Axis::stride>(job, {place.lane, u64(inner.first), u64(outer.first), place.batch});
  return {reinterpret_cast<const char *>(job.data + offset),
          inner.first * job.inner.index_weight + outer.first * job.outer.index_weight, inner.count, outer.count};
}

DEVICE Target target_of(const Job &job, const Place &place, const Taps &inner, const Taps &outer) {
  return {reinterpret_cast<char *>(job.values + weigh<&Axis::values_stride>(job, place)),
          reinterpret_cast<i64 *>(job.indices + weigh<&Axis::indices_stride>(job, place)),
          job.first_index + weigh<&Axis::result_weight>(job, place), inner.count * outer.count,
          job.is_mean ? inner.counted * outer.counted : 1};
}

struct Result {
  Region region;
  Target target;
};

DEVICE Result result_of(const Job &job, const Place &place) {
  const Taps inner = taps_of(job.inner, place.inner), outer = taps_of(job.outer, place.outer);
  return {region_of(job, place, inner, outer), target_of(job, place, inner, outer)};
}

// The target of the result that lies some lanes and some windows further on, with the same counts.
DEVICE Target moved(const Job &job, Target target, u32 lanes, u32 windows) {
  const Place by = {lanes, windows, 0, 0};
  target.value += weigh<&Axis::values_stride>(job, by);
  target.index += weigh<&Axis::indices_stride>(job, by) >> 3;
  target.index_base += weigh<&Axis::result_weight>(job, by);
  return target;
}

// One rectangle of a split region. A clipped window may leave it empty.
DEVICE Region part_of(const Job &job, const Split &split, const Region &region, u32 part) {
  if (split.parts.value == 1)
    return region;
  const u32 before = take_digit(part, split.inner_parts), large = lesser<u32>(before, split.large_parts);
  const u64 inner = lesser(large * split.inner_share + (before - large) * split.small_share, region.inner);
  const u64 inner_share = before < u32(split.large_parts) ? split.inner_share : split.small_share;
  const u64 outer = lesser(part * split.outer_share, region.outer);
  return {region.origin + i64(inner * job.inner.tap_stride + outer * job.outer.tap_stride),
          region.index + i64(inner * job.inner.tap_weight + outer * job.outer.tap_weight),
          lesser(region.inner - inner, inner_share), lesser(region.outer - outer, split.outer_share)};
}
