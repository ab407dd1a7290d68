// Which elements make a result, and where the result goes.
#pragma once
#include "core/divisor.cuh"
#include "core/sieve.cuh"
#include "core/window.cuh"

// A rectangle of taps, job.inner.tap_stride and job.outer.tap_stride apart.
struct Region {
  const char *origin;
  // The origin's index, less Target::index_base.
  i64 index;
  u64 inner, outer;
};

struct Counts {
  u64 elements;
  // What a mean divides by before NaNs are skipped; 1 for a sum.
  u64 divisor;

  // Those that remain where only so many elements are values.
  DEVICE Counts with_values(const Job &job, u64 values) const {
    return {values, divisor - (job.divides ? elements - values : 0)};
  }
};

struct Target {
  char *value;
  i64 *index;
  i64 index_base;
  Counts counts;
};

// A result's place along each axis.
struct Place {
  u64 channel, inner, outer, batch;
};

// A u32 is below 2^31.
template <class Number> DEVICE Place place_of(const Job &job, Number result) {
  static_assert(std::is_unsigned_v<Number>);
  Place place;
  place.channel = take_digit(result, job.channels.results);
  place.inner = take_digit(result, job.inner.results);
  place.outer = take_digit(result, job.outer.results);
  place.batch = result;
  return place;
}

DEVICE u64 result_at(const Job &job, const Place &place) {
  return ((place.batch * job.outer.results.value + place.outer) * job.inner.results.value + place.inner) *
             job.channels.results.value +
         place.channel;
}

// The sum over the axes of a place's coordinate times one of the axis's fields.
template <i64 Axis::*FIELD> DEVICE i64 weigh(const Job &job, const Place &place) {
  return place.channel * job.channels.*FIELD + place.inner * job.inner.*FIELD + place.outer * job.outer.*FIELD +
         place.batch * job.batch.*FIELD;
}

DEVICE Region region_of(const Job &job, const Place &place, const Taps &inner, const Taps &outer) {
  const i64 offset = weigh<&Axis::stride>(job, {place.channel, u64(inner.first), u64(outer.first), place.batch});
  return {reinterpret_cast<const char *>(job.data + offset),
          inner.first * job.inner.index_weight + outer.first * job.outer.index_weight, inner.count, outer.count};
}

DEVICE Counts counts_of(const Job &job, const Taps &inner, const Taps &outer) {
  return {inner.count * outer.count, job.divides ? inner.counted * outer.counted : 1};
}

// Those of a window that is not clipped.
DEVICE Counts full_counts(const Job &job) { return {job.full_elements, job.full_divisor.value}; }

DEVICE Target target_of(const Job &job, const Place &place, Counts counts = {}) {
  return {reinterpret_cast<char *>(job.values + weigh<&Axis::values_stride>(job, place)),
          reinterpret_cast<i64 *>(job.indices + weigh<&Axis::indices_stride>(job, place)),
          job.first_index + weigh<&Axis::result_weight>(job, place), counts};
}

// Where a member of a bundle has the value that the lead has at `lead`.
DEVICE char *value_of(const Member &member, const char *lead) {
  return reinterpret_cast<char *>(reinterpret_cast<u64>(lead) * member.ratio + member.values_offset);
}

struct Result {
  Region region;
  Target target;
};

DEVICE Result result_of(const Job &job, const Place &place) {
  const Taps inner = taps_of(job.inner, place.inner), outer = taps_of(job.outer, place.outer);
  return {region_of(job, place, inner, outer), target_of(job, place, counts_of(job, inner, outer))};
}

// The target of the result that lies this much further on, with the same counts.
DEVICE Target moved(const Job &job, Target target, const Place &by) {
  target.value += weigh<&Axis::values_stride>(job, by);
  target.index += weigh<&Axis::indices_stride>(job, by) >> 3;
  target.index_base += weigh<&Axis::result_weight>(job, by);
  return target;
}
