// A split result is cut into parts, each of which leaves a partial result in the scratch memory.
#pragma once
#include "blocks/merge.cuh"
#include "core/region.cuh"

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

template <class R> DEVICE typename R::State *partials_of(char *scratch, u64 result, u64 parts) {
  return reinterpret_cast<typename R::State *>(scratch + COUNTER_BYTES) + result * parts;
}

// Gives the first thread of each team the merged partials of its result. The whole block calls it.
template <class R>
DEVICE typename R::State merge_partials(const typename R::State *partials, u32 parts, u32 team_log2) {
  const u32 team = 1 << team_log2;
  typename R::State state = R::identity();
  ROLLED for (u32 first = threadIdx.x & (team - 1); first < parts; first += LOADS_IN_FLIGHT * team) {
    typename R::State loaded[LOADS_IN_FLIGHT];
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) loaded[i] =
        first + i * team < parts ? partials[first + i * team] : R::identity();
    UNROLLED for (const typename R::State &other : loaded) state = R::merge(state, other);
  }
  return merge_over_team<R>(state, team_log2);
}
