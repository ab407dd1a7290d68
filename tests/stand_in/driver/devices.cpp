// The GPUs' properties. All are alike.
#include "state.h"

#include <cstdio>

namespace stand_in {

void check_device(CUdevice device) {
  require(device >= 0 && device < setting("DEVICES", 1), CUDA_ERROR_INVALID_DEVICE, "no such device");
}

int compute_capability() { return setting("COMPUTE_CAPABILITY", 90); }
size_t device_memory_bytes() { return setting("MEMORY_BYTES", 16ll << 30); }
bool has_pools() { return setting("POOLS", 1); }

size_t shared_bytes_limit() {
  const std::map<int, size_t> kibibytes = {{70, 96}, {75, 64}, {80, 163}, {90, 227}, {100, 227}};
  const auto found = kibibytes.find(compute_capability());
  return (found == kibibytes.end() ? 99 : found->second) << 10;
}

static int attribute(int number) {
  switch (number) {
  case 1: // MAX_THREADS_PER_BLOCK
    return kMaxBlockThreads;
  case 5:  // MAX_GRID_DIM_X
  case 11: // MAX_PITCH
    return INT32_MAX;
  case 8: // MAX_SHARED_MEMORY_PER_BLOCK
    return 48 << 10;
  case 10: // WARP_SIZE
    return kWarpSize;
  case 16: // MULTIPROCESSOR_COUNT
    return setting("MULTIPROCESSORS", 4);
  case 38: // L2_CACHE_SIZE
    return 4 << 20;
  case 39: // MAX_THREADS_PER_MULTIPROCESSOR
    return 2048;
  case 19: // CAN_MAP_HOST_MEMORY
  case 41: // UNIFIED_ADDRESSING
  case 83: // MANAGED_MEMORY
  case 89: // CONCURRENT_MANAGED_ACCESS
    return 1;
  case 75: // COMPUTE_CAPABILITY_MAJOR
    return compute_capability() / 10;
  case 76: // COMPUTE_CAPABILITY_MINOR
    return compute_capability() % 10;
  case 81: // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
    return shared_bytes_limit() + (compute_capability() >= 80 ? 1024 : 0);
  case 82: // MAX_REGISTERS_PER_MULTIPROCESSOR
    return 65536;
  case 97: // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    return shared_bytes_limit();
  case 115: // MEMORY_POOLS_SUPPORTED
    return has_pools();
  }
  abort_on_misuse("device attribute " + std::to_string(number) + " is not modelled");
}

DRIVER_CALL(cuDeviceGetCount, int *count) { *count = setting("DEVICES", 1); }

DRIVER_CALL(cuDeviceGet, CUdevice *device, int ordinal) {
  check_device(ordinal);
  *device = ordinal;
}

DRIVER_CALL(cuDeviceGetName, char *name, int length, CUdevice device) {
  check_device(device);
  std::snprintf(name, length, "Stand-in GPU %d", device);
}

DRIVER_CALL(cuDeviceGetAttribute, int *value, int number, CUdevice device) {
  check_device(device);
  *value = attribute(number);
}

} // namespace stand_in
