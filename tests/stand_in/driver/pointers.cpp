// What the driver says about an address.
#include "state.h"

namespace stand_in {
namespace {

enum Attribute {
  CONTEXT = 1,
  MEMORY_TYPE = 2,
  DEVICE_POINTER = 3,
  BUFFER_ID = 7,
  IS_MANAGED = 8,
  DEVICE_ORDINAL = 9,
  RANGE_START_ADDR = 11,
  RANGE_SIZE = 12,
  ACCESS_FLAGS = 16
};
constexpr unsigned kHostMemory = 1, kDeviceMemory = 2, kReadAndWrite = 3;
constexpr CUdevice kNoDevice = -2;

std::shared_ptr<Allocation> known_allocation_at(const char *pointer) {
  const auto found = allocation_at(pointer);
  return found && found->known ? found : nullptr;
}

bool is_reachable(const Allocation *allocation) {
  const Context *current = current_context_or_null();
  return allocation && current && can_reach(*current, *allocation);
}

void write_attribute(Attribute attribute, void *slot, const char *pointer) {
  const auto found = known_allocation_at(pointer);
  const auto write = [slot](auto value) { *static_cast<decltype(value) *>(slot) = value; };
  switch (attribute) {
  case CONTEXT:
    return write(found ? found->context : nullptr);
  case MEMORY_TYPE:
    return write(!found ? 0 : found->kind == MemoryKind::pinned ? kHostMemory : kDeviceMemory);
  case DEVICE_POINTER:
    return write(is_reachable(found.get()) ? pointer : nullptr);
  case BUFFER_ID:
    return write(found ? found->id : 0);
  case IS_MANAGED:
    return write(unsigned{found && found->kind == MemoryKind::managed});
  case DEVICE_ORDINAL:
    return write(found ? found->device : kNoDevice);
  case RANGE_START_ADDR:
    return write(found ? found->start : nullptr);
  case RANGE_SIZE:
    return write(found ? found->size : 0);
  case ACCESS_FLAGS:
    return write(is_reachable(found.get()) ? kReadAndWrite : 0);
  }
  abort_on_misuse("pointer attribute " + std::to_string(attribute) + " is not modelled");
}

} // namespace

// Unlike the call for one attribute, this one succeeds on any address, and without a context.
DRIVER_CALL(cuPointerGetAttributes, unsigned count, const Attribute *attributes, void **slots, CUdeviceptr pointer) {
  for (unsigned i = 0; i < count; i++)
    write_attribute(attributes[i], slots[i], pointer);
}

DRIVER_CALL(cuPointerGetAttribute, void *slot, Attribute attribute, CUdeviceptr pointer) {
  const auto found = known_allocation_at(pointer);
  require(bool(found), CUDA_ERROR_INVALID_VALUE, "no allocation holds the address");
  if (attribute == DEVICE_POINTER)
    require(can_reach(current_context(), *found), CUDA_ERROR_INVALID_VALUE, "the context cannot reach the address");
  write_attribute(attribute, slot, pointer);
}

} // namespace stand_in
