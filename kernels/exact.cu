// Sums large results without rounding, many warps to each. It follows every split float sum, since the host must not
// wait to learn whether one is unsettled, and usually finds nothing to do. It also totals input that arrives in pieces.
#include "exact_sum.cuh"

using Atomic = unsigned long long;

DEVICE void add_atomically(ExactSum &total, const ExactSum &sum, Digits digits) {
  ROLLED for (int i = digits.first; i < digits.end; i++) {
    if (sum.digits[i])
      atomicAdd(reinterpret_cast<Atomic *>(&total.digits[i]), Atomic(sum.digits[i]));
  }
  if (sum.skipped)
    atomicAdd(reinterpret_cast<Atomic *>(&total.skipped), Atomic(sum.skipped));
  if (sum.specials)
    atomicOr(&total.specials, sum.specials);
}

// Whether this warp is the last of the result's to arrive; it then has the whole sum.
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

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK)
    KERNEL_NAME(const __grid_constant__ ExactParams params, char *scratch) {
  const Job &job = params.job;
  const u32 lane = threadIdx.x % WARP, parts = params.parts.value;
  const u32 *unsettled = reinterpret_cast<const u32 *>(scratch + params.redo.flags_offset);
  ExactSum *totals = params.running_sums ? reinterpret_cast<ExactSum *>(params.running_sums)
                                         : reinterpret_cast<ExactSum *>(scratch + params.redo.sums_offset);
  const u64 warps = u64(gridDim.x) * (WIDE_BLOCK / WARP), tasks = job.results * parts;
  const Digits digits = digits_of(job.input);

  // Each lane looks at one of the warp's tasks, so that finding none takes a single round of loads.
  ROLLED for (u64 first = thread_in_grid() / WARP; first < tasks; first += WARP * warps) {
    const u64 looked_at = first + lane * warps;
    const bool wanted = looked_at < tasks && (params.running_sums || unsettled[looked_at / params.parts]);
    ROLLED for (u32 pending = __ballot_sync(ALL_LANES, wanted); pending; pending &= pending - 1) {
      u64 number = first + (__ffs(pending) - 1) * warps;
      const u64 part = take_digit(number, params.parts);
      const Result result = result_of(job, place_of(job, number));
      ExactSum sum;
      sum_exactly(exact_job(job), sum, result.region, part * WARP + lane, u64(parts) * WARP);
      total_over_warp(sum, digits);
      if (lane != 0)
        continue;
      carry(sum, digits, 1);
      add_atomically(totals[number], sum, digits);
      if (!params.running_sums && arrive(totals[number], sum, digits, parts))
        finish_exactly(exact_job(job), sum, result.target.value, result.target.divisor);
    }
  }
}
