// What a kernel that sifts knows besides its job. The catalog defines SIFTED for those.
#pragma once
#include <stddef.h>

#include "core/base.cuh"

#ifdef SIFTED
constexpr bool SIFTS = true;
#else
constexpr bool SIFTS = false;
#endif

// A kernel's last argument.
struct NoSieve {};
using KernelSieve = std::conditional_t<SIFTS, Sieve, NoSieve>;

// It lies in shared memory, where functions that are out of line reach it too.
DEVICE Sieve &shared_sieve() {
  __shared__ Sieve sieve;
  return sieve;
}

// The whole block calls it, first of all.
DEVICE void share_sieve(NoSieve) {}
DEVICE void share_sieve(const Sieve &sieve) {
  const u32 words = (sieve.layout > MASKED_ALIKE || sieve.row_skew ? sizeof sieve : offsetof(Sieve, map)) / sizeof(u64);
  ROLLED for (u32 i = threadIdx.x; i < words; i += blockDim.x)
      memcpy(reinterpret_cast<u64 *>(&shared_sieve()) + i, reinterpret_cast<const u64 *>(&sieve) + i, sizeof(u64));
  __syncthreads();
}

// `positions` are the values and any counted padding.
DEVICE bool is_missing(const Job &job, u64 values, u64 positions) {
  return values < shared_sieve().missing.min_count || positions < job.divides;
}
DEVICE bool is_missing(const Member &member, u64 values, u64 positions) {
  return values < member.missing.min_count || positions < member.divides + member.is_sample;
}

// A member's result, or its fill where a kernel that sifts finds it missing.
DEVICE u64 or_fill(const Member &member, u64 values, u64 positions, u64 bits) {
  return SIFTS && is_missing(member, values, positions) ? member.missing.fill : bits;
}
