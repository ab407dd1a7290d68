// Redoes, without rounding, the float sums that a warp has left unsettled.
#pragma once
#include "cascade.cuh"
#include "share.cuh"

// A cascade's levels have the elements' sum with the cancelling done, so a reducer's own rounding nearly always settles
// them.
template <class Float, int N>
DEVICE u64 round_levels(QuickSum<Float>, const double (&levels)[N], u64 divisor, const Job &job) {
  Bracket sum = {levels[0], levels[0]};
  UNROLLED for (int i = 1; i < N; i++) sum = sum + Bracket{levels[i], levels[i]};
  return round_bracket(job.output, sum, divisor, quick_divisor(job, divisor));
}

template <class Float, int N>
DEVICE u64 round_levels(CarefulSum<Float>, const double (&levels)[N], u64 divisor, const Job &job) {
  double sum = levels[0];
  Bracket error = {0, 0};
  UNROLLED for (int i = 1; i < N; i++) {
    const double lost = add_and_get_error(sum, levels[i]);
    error = error + Bracket{lost, lost};
  }
  return round_enclosed(job.output, sum, error, divisor);
}

template <class Float> DEVICE void widen(const Batch &batch, u32 fraction_bits, double (&terms)[LOADS_IN_FLIGHT]) {
  UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) terms[i] = Float::widen(batch[i], 0, fraction_bits);
}

template <class Float> using CascadeOf = Cascade<sizeof(typename Float::Bits) == 8 ? 4 : 3>;

// Gives the first of `lanes` neighbouring lanes the sum of their region, less what each has spilled.
template <class Float>
OUT_OF_LINE CascadeOf<Float> sum_region(Spill &spill, Region region, TapStrides strides, u32 fraction_bits, u32 lanes) {
  CascadeOf<Float> cascade;
  read_share(region, strides, sizeof(typename Float::Bits), threadIdx.x & (lanes - 1), lanes, [&](const Batch &batch) {
    double terms[LOADS_IN_FLIGHT];
    widen<Float>(batch, fraction_bits, terms);
    cascade.add(terms, spill);
  });
  cascade.gather(lanes, spill);
  return cascade;
}

// Redoes the results of the lanes in the mask `unsettled`, whose numbers they give. The whole warp calls it. Their
// reducer has left them unsettled, so they hold no NaN or infinity that counts.
template <template <class> class Sum, class Float>
DEVICE void redo(Sum<Float> reducer, const Job &job, u32 unsettled, u64 number) {
  // The lane that redoes a result may overwrite what another has stored there.
  __syncwarp();
  const Share share(unsettled);
  const auto [region, target] = share.result(job, number);
  Spill spill(digits_of(job.input));
  const auto cascade = sum_region<Float>(spill, region, {job.inner.tap_stride, job.outer.tap_stride},
                                         job.input.fraction_bits, share.lanes);

  u64 bits = UNSETTLED;
  if (!__any_sync(ALL_LANES, spill.batches) && share.leads())
    bits = round_levels(reducer, cascade.levels, target.divisor, job);
  if (__any_sync(ALL_LANES, share.leads() && bits == UNSETTLED)) {
    spill.add(cascade.levels);
    total_over_lanes(spill.sum, spill.digits, share.lanes);
    if (share.leads())
      bits = round_exactly(spill.sum, spill.digits, target.divisor, job.output);
  }
  if (share.leads())
    store(target.value, bits, job.output.bytes);
}
