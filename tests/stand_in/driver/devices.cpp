// The GPUs' properties. All are alike.
#include "state.h"

namespace stand_in {

void check_device(CUdevice device) {
  require(device >= 0 && device < setting("DEVICES", 1), CUDA_ERROR_INVALID_DEVICE, "no such device");
}

int compute_capability() { return setting("COMPUTE_CAPABILITY", 90); }
size_t device_memory_bytes() { return setting("MEMORY_BYTES", 16ll << 30); }
bool has_pools() { return setting("POOLS", 1); }
bool shares_managed_memory() { return setting("CONCURRENT_MANAGED_ACCESS", 1); }

size_t shared_bytes_limit() {
  const std::map<int, size_t> kibibytes = {{70, 96}, {75, 64}, {80, 163}, {90, 227}, {100, 227}};
  const auto found = kibibytes.find(compute_capability());
  return (found == kibibytes.end() ? 99 : found->second) << 10;
}

static int attribute(int number) {
  switch (number) {
  case 16: // MULTIPROCESSOR_COUNT
    return setting("MULTIPROCESSORS", 4);
  case 75: // COMPUTE_CAPABILITY_MAJOR
    return compute_capability() / 10;
  case 76: // COMPUTE_CAPABILITY_MINOR
    return compute_capability() % 10;
  case 89: // CONCURRENT_MANAGED_ACCESS
    return shares_managed_memory();
  case 97: // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    return shared_bytes_limit();
  case 115: // MEMORY_POOLS_SUPPORTED
    return has_pools();
  }
  abort_on_misuse("device attribute " + std::to_string(number) + " is not modelled");
}

DRIVER_CALL(cuDeviceGetCount, int *count) { *count = setting("DEVICES", 1); }

DRIVER_CALL(cuDeviceGetAttribute, int *value, int number, CUdevice device) {
  check_device(device);
  *value = attribute(number);
}

} // namespace stand_in
