// What the simulated GPU offers to a running kernel. The shim gives these CUDA's names.
#pragma once
#include <stddef.h>
#include <stdint.h>

struct alignas(8) uint2 {
  unsigned x, y;
};
struct uint3 {
  unsigned x, y, z;
};
struct alignas(16) ulonglong2 {
  unsigned long long x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

namespace stand_in {

constexpr unsigned kWarpSize = 32;

// What a kernel's shared object exports, under the name `stand_in_kernel`.
struct KernelEntry {
  size_t argument_count;
  const size_t *argument_sizes;
  void (*run)(void *const *arguments);
};

// Each thread has a stack of its own, so within one these never change.
[[gnu::const]] uint3 thread_index();
[[gnu::const]] uint3 block_index();
[[gnu::const]] uint3 block_size();
[[gnu::const]] uint3 grid_size();

// Waits for the block's live threads, which must all come from the same line. Returns how many gave `vote`.
unsigned block_barrier(bool vote, const char *file, int line);

enum class WarpStep { sync, shuffle, vote };
struct WarpResult {
  uint64_t value;  // of `source_lane`; junk if that lane took no part
  unsigned ballot; // the lanes whose value was not zero
};
// Waits until the live lanes of `mask` all take the same step with the same mask.
WarpResult warp_exchange(WarpStep step, unsigned mask, uint64_t value, unsigned source_lane);

enum class Rounding { nearest, down, up, zero };
[[gnu::const]] double add_down(double a, double b);
[[gnu::const]] double multiply(double a, double b, Rounding rounding);
[[gnu::const]] double divide(double a, double b, Rounding rounding);
[[gnu::const]] double multiply_add(double a, double b, double c, Rounding rounding);
[[gnu::const]] float to_float(double value, Rounding rounding);
[[gnu::const]] long long to_integer(double value, Rounding rounding);
[[gnu::const]] uint16_t to_half_bits(double value);
[[gnu::const]] float from_half_bits(uint16_t bits);

} // namespace stand_in
