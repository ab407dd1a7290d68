// The simulated GPU as the driver sees it: it runs one grid at a time, on the calling thread.
#pragma once
#include "intrinsics.h"

#include <functional>
#include <optional>
#include <string>

namespace stand_in {

constexpr unsigned kMaxBlockThreads = 1024;
constexpr size_t kMaxSharedBytes = 227 << 10;

struct Range {
  uintptr_t start = 0;
  size_t size = 0;
  bool holds(uintptr_t address, size_t bytes = 1) const {
    return address - start < size && bytes <= size - (address - start);
  }
};

// A kernel source that was compiled for the host.
struct HostKernel {
  const KernelEntry *entry;
  void *handle;
  Range image;
  size_t static_shared_bytes;
};
// Throws std::runtime_error if there is no such file.
HostKernel load_host_kernel(const std::string &path);

struct Grid {
  const HostKernel *kernel;
  void *const *arguments;
  unsigned blocks, threads;
  size_t dynamic_shared_bytes;
  // The allocation around an address, or an empty range if this GPU cannot reach one there.
  std::function<Range(uintptr_t)> reach;
};
// Returns the fault that stopped the grid, if one did. The caller keeps other threads out.
std::optional<std::string> run_grid(const Grid &grid);

// What memory holds before its first write.
void fill_with_junk(void *start, size_t bytes);

} // namespace stand_in
