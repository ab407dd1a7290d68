// Sums large results without rounding, many warps to each. It follows every split float sum, since the host must not
// wait to learn whether one is unsettled, and usually finds nothing to do. It also totals input that arrives in pieces.
// A warp takes one part of a group of results. The element type is taken at run time.
#include "redo.cuh"

using Atomic = unsigned long long;

DEVICE void add_floats(Cascade<4> &cascade, Spill &spill, const Batch &batch, const Format &format) {
  double terms[LOADS_IN_FLIGHT];
  if (format.fraction_bits == 23)
    widen<F32>(batch, format.fraction_bits, terms);
  else if (format.fraction_bits == 52)
    widen<F64>(batch, format.fraction_bits, terms);
  else
    widen<Half>(batch, format.fraction_bits, terms);
  cascade.add(terms, spill);
}

DEVICE void add_integers(i128 &total, const Batch &batch, const Format &format) {
  // Flipping the sign bit, if there is one, gives the distance from the lowest value.
  const u64 mask = 2 * sign_bit(format) - 1;
  UNROLLED for (const u64 bits : batch) total += i128((bits ^ format.lowest) & mask) + format.lowest;
}

// The quick way through a region of one run, with many loads in flight. Leaves the region what fills no whole round.
template <class Float>
DEVICE void add_rounds(Cascade<4> &cascade, Spill &spill, Region &region, i64 stride, u32 share, u32 count) {
  using Bits = typename Float::Bits;
  constexpr u32 LOADS = 2 * LOADS_IN_FLIGHT;
  const i64 step = count * stride;
  const char *at = region.origin + share * stride;
  ROLLED for (; region.inner >= LOADS * count; region.inner -= LOADS * count, region.origin += LOADS * step) {
    Bits loaded[LOADS];
    UNROLLED for (Bits &bits : loaded) {
      bits = load_element<Bits>(at);
      at = opaque(at + step);
    }
    UNROLLED for (u32 first = 0; first < LOADS; first += LOADS_IN_FLIGHT) {
      double terms[LOADS_IN_FLIGHT];
      UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) terms[i] = Float::widen(loaded[first + i], 0, 0);
      cascade.add(terms, spill);
    }
  }
}

// Sets the spill's sum to that of one of `count` shares of a region.
DEVICE void sum_share(const Job &job, Spill &spill, Region region, u32 share, u32 count) {
  Cascade<4> cascade;
  if (region.outer == 1 && job.input.fraction_bits == 23)
    add_rounds<F32>(cascade, spill, region, job.inner.tap_stride, share, count);
  if (region.outer == 1 && job.input.fraction_bits == 52)
    add_rounds<F64>(cascade, spill, region, job.inner.tap_stride, share, count);
  i128 integers = 0;
  read_share(region, {job.inner.tap_stride, job.outer.tap_stride}, job.input.bytes, share, count,
             [&](const Batch &batch) {
               if (job.input.fraction_bits)
                 add_floats(cascade, spill, batch, job.input);
               else
                 add_integers(integers, batch, job.input);
             });
  spill.add(cascade.levels);
  UNROLLED for (int i = 0; i < 3; i++) spill.sum.digits[SUM_UNIT_DIGIT + i] += u32(integers >> 32 * i);
  spill.sum.digits[SUM_UNIT_DIGIT + 3] += integers >> 96;
}

DEVICE void add_atomically(ExactSum &total, const ExactSum &sum, Digits digits, bool skips_nan) {
  ROLLED for (int i = digits.first; i < digits.end; i++) {
    if (sum.digits[i])
      atomicAdd(reinterpret_cast<Atomic *>(&total.digits[i]), Atomic(sum.digits[i]));
  }
  if (sum.skipped && skips_nan)
    atomicAdd(reinterpret_cast<Atomic *>(&total.skipped), Atomic(sum.skipped));
  if (const u32 specials = sum.specials | (sum.skipped && !skips_nan ? SAW_NAN : 0))
    atomicOr(&total.specials, specials);
}

// Whether this part is the last of the result's to arrive; `sum` is then the whole sum.
DEVICE bool arrive(ExactSum &total, ExactSum &sum, Digits digits, u32 parts) {
  __threadfence();
  if (atomicAdd(&total.arrivals, 1u) != parts - 1)
    return false;
  __threadfence();
  const volatile ExactSum &whole = total;
  ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] = whole.digits[i];
  sum.skipped = whole.skipped;
  return true;
}

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK, 3)
    KERNEL_NAME(const __grid_constant__ ExactParams params, char *scratch) {
  const Job &job = params.job;
  const u32 lane = threadIdx.x % WARP, parts = params.parts.value;
  const u32 *unsettled = reinterpret_cast<const u32 *>(scratch + params.redo.flags_offset);
  u64 group = thread_in_grid() / WARP;
  const u32 part = take_digit(group, params.parts);
  const u64 first = group * params.group;
  const bool exists = lane < params.group && first + lane < job.results;
  const u32 wanted = __ballot_sync(ALL_LANES, exists && (params.running_sums || unsettled[first + lane]));
  if (!wanted)
    return;

  const Share share(wanted);
  const Result result = share.result(job, first + lane);
  const Digits digits = digits_of(job.input);
  Spill spill(digits);
  sum_share(job, spill, result.region, part * share.lanes + share.member, parts * share.lanes);
  ExactSum &sum = spill.sum;
  total_over_lanes(sum, digits, share.lanes);
  if (!share.leads())
    return;

  ExactSum *totals = params.running_sums ? reinterpret_cast<ExactSum *>(params.running_sums)
                                         : reinterpret_cast<ExactSum *>(scratch + params.redo.sums_offset);
  ExactSum &total = totals[first + share.owner];
  carry(sum, digits, 1);
  add_atomically(total, sum, digits, job.skips_nan);
  if (!params.running_sums && arrive(total, sum, digits, parts))
    store(result.target.value, round_exactly(sum, digits, result.target.divisor, job.output), job.output.bytes);
}
