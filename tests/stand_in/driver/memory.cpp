// Device, pool, managed and pinned memory, and what the driver knows about a pointer.
#include "state.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>

namespace stand_in {
namespace {

auto &by_address = *new std::map<const char *, std::shared_ptr<Allocation>>;
size_t peak_device_bytes, allocations_ever;

template <typename Predicate> size_t bytes_in_use(Predicate counts) {
  size_t bytes = 0;
  for (const auto &[start, allocation] : by_address)
    bytes += !allocation->released && counts(*allocation) ? allocation->size : 0;
  return bytes;
}
bool is_on_device(const Allocation &allocation) { return allocation.kind == MemoryKind::device; }

// The spare page keeps the byte after an allocation out of the next one.
size_t mapped_size(const Allocation &allocation) { return allocation.size + getpagesize(); }

Allocation &map(Allocation wanted, size_t bytes) {
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
  require(bytes <= (is_on_device(wanted) ? free_bytes(wanted.device) : device_memory_bytes()), CUDA_ERROR_OUT_OF_MEMORY,
          "the GPU's memory is full");
  allocations_ever++;
  wanted.size = bytes;
  void *start = mmap(nullptr, mapped_size(wanted), is_on_device(wanted) ? PROT_NONE : PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "mmap failed");
  wanted.start = static_cast<char *>(start);
  Allocation &allocation = create(wanted);
  by_address[allocation.start] = checked(&allocation);
  peak_device_bytes = std::max(peak_device_bytes, bytes_in_use(is_on_device));
  return allocation;
}

char *make_accessible(Allocation &allocation) {
  const OpenPages open(&allocation, allocation.start, allocation.size);
  fill_with_junk(allocation.start, allocation.size);
  allocation.accessible = true;
  return allocation.start;
}

char *allocate(MemoryKind kind, size_t bytes) {
  Context &context = usable(current_context());
  refuse_if_unsafe_in_capture();
  return make_accessible(map({kind, context.device, context.whole()}, bytes));
}

char *allocate_in_order(CUdevice device, size_t bytes, Stream &stream) {
  require(has_pools(), CUDA_ERROR_NOT_SUPPORTED, "the device has no pools");
  usable(*stream.context);
  const auto allocation = checked(&map({MemoryKind::device, device, nullptr}, bytes));
  allocation->accessible = false;
  if (stream.capture) {
    allocation->known = false;
    stream.capture->allocations.push_back(allocation);
  }
  enqueue(stream, [allocation] { make_accessible(*allocation); });
  return allocation->start;
}

std::shared_ptr<Allocation> allocation_to_free(const void *start, bool pinned) {
  const auto allocation = allocation_at(start);
  require(allocation && allocation->start == start && !allocation->released, CUDA_ERROR_INVALID_VALUE,
          "no allocation starts here");
  require((allocation->kind == MemoryKind::pinned) == pinned, CUDA_ERROR_INVALID_VALUE, "the wrong kind of memory");
  return allocation;
}

// Freeing waits for all of the context's streams, except for pool memory.
void free_now(const void *start, bool pinned) {
  Context &context = usable(current_context());
  refuse_if_unsafe_in_capture();
  const auto allocation = allocation_to_free(start, pinned);
  if (allocation->context)
    finish_work(*allocation->context);
  unmap(*allocation);
  usable(context);
}

} // namespace

std::shared_ptr<Allocation> allocation_at(const void *address) {
  auto next = by_address.upper_bound(static_cast<const char *>(address));
  if (next == by_address.begin() || !(--next)->second->range().holds(reinterpret_cast<uintptr_t>(address)))
    return nullptr;
  return next->second;
}

bool can_reach(const Context &context, const Allocation &allocation) {
  return !is_on_device(allocation) || setting("PEER_ACCESS", 0) ||
         (allocation.context ? allocation.context == context.whole() : allocation.device == context.device);
}

void unmap(Allocation &allocation) {
  allocation.accessible = false;
  if (!allocation.registered)
    munmap(allocation.start, mapped_size(allocation));
  by_address.erase(allocation.start);
  destroy(&allocation);
}

void close_managed_memory(bool closed) {
  if (shares_managed_memory())
    return;
  for (const auto &[start, allocation] : by_address)
    if (allocation->kind == MemoryKind::managed)
      mprotect(allocation->start, allocation->size, closed ? PROT_NONE : PROT_READ | PROT_WRITE);
}

OpenPages::OpenPages(const Allocation *allocation, const void *start, size_t bytes) {
  if (!allocation || !is_on_device(*allocation))
    return;
  const auto address = reinterpret_cast<uintptr_t>(start);
  pages_ = {address - address % getpagesize(), bytes + address % getpagesize()};
  mprotect(reinterpret_cast<void *>(pages_.start), pages_.size, PROT_READ | PROT_WRITE);
}

OpenPages::~OpenPages() {
  if (pages_.size)
    mprotect(reinterpret_cast<void *>(pages_.start), pages_.size, PROT_NONE);
}

size_t free_bytes(CUdevice device) {
  const size_t used = bytes_in_use([&](const Allocation &a) { return is_on_device(a) && a.device == device; });
  return device_memory_bytes() - std::min(used, device_memory_bytes());
}

DRIVER_CALL(cuMemAlloc_v2, CUdeviceptr *pointer, size_t bytes) { *pointer = allocate(MemoryKind::device, bytes); }

DRIVER_CALL(cuMemAllocManaged, CUdeviceptr *pointer, size_t bytes, unsigned) {
  *pointer = allocate(MemoryKind::managed, bytes);
}

DRIVER_CALL(cuMemHostAlloc, CUdeviceptr *pointer, size_t bytes, unsigned) {
  *pointer = allocate(MemoryKind::pinned, bytes);
}

DRIVER_CALL(cuMemHostRegister_v2, void *start, size_t bytes, unsigned) {
  Context &context = usable(current_context());
  Allocation &allocation = create(Allocation{MemoryKind::pinned, context.device, &context});
  allocation.start = static_cast<char *>(start);
  allocation.size = bytes;
  allocation.registered = true;
  by_address[allocation.start] = checked(&allocation);
}

DRIVER_CALL(cuMemHostUnregister, void *start) { free_now(start, true); }
DRIVER_CALL(cuMemFree_v2, CUdeviceptr pointer) { free_now(pointer, false); }
DRIVER_CALL(cuMemFreeHost, void *pointer) { free_now(pointer, true); }

struct PoolProperties {
  int allocation_type, handle_types, location_type;
  CUdevice device;
};
DRIVER_CALL(cuMemPoolCreate, CUmemoryPool *pool, const PoolProperties *properties) {
  require(has_pools(), CUDA_ERROR_NOT_SUPPORTED, "the device has no pools");
  require(properties->allocation_type == 1 && properties->location_type == 1, CUDA_ERROR_INVALID_VALUE,
          "a pool must be pinned memory on a device");
  check_device(properties->device);
  refuse_if_unsafe_in_capture();
  allocations_ever++;
  *pool = &create(Pool{properties->device});
}

DRIVER_CALL(cuMemPoolSetAttribute, CUmemoryPool pool, int attribute, void *value) {
  checked(pool);
  require(attribute >= 1 && attribute <= 4 && value, CUDA_ERROR_INVALID_VALUE, "not a reuse policy or threshold");
}

DRIVER_CALL(cuMemPoolDestroy, CUmemoryPool pool) { destroy(pool); }

DRIVER_CALL(cuMemAllocFromPoolAsync, CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool, CUstream stream) {
  *pointer = allocate_in_order(checked(pool)->device, bytes, resolve(stream));
}

DRIVER_CALL(cuMemAllocAsync, CUdeviceptr *pointer, size_t bytes, CUstream stream) {
  *pointer = allocate_in_order(resolve(stream).context->device, bytes, resolve(stream));
}

DRIVER_CALL(cuMemFreeAsync, CUdeviceptr pointer, CUstream handle) {
  Stream &stream = resolve(handle);
  const auto allocation = allocation_to_free(pointer, false);
  // A graph keeps its memory's address for the next replay.
  enqueue(stream, [allocation, in_graph = stream.capture != nullptr] {
    if (!allocation->accessible)
      abort_on_misuse("memory is freed on a stream that does not wait for its allocation");
    allocation->accessible = false;
    if (!in_graph)
      unmap(*allocation);
  });
  allocation->released = true;
}

extern "C" size_t stand_in_allocations_ever() {
  const std::lock_guard lock(driver_lock);
  return allocations_ever;
}

extern "C" StandInUsage stand_in_usage() {
  const std::lock_guard lock(driver_lock);
  StandInUsage usage{};
  usage.device_bytes = bytes_in_use(is_on_device);
  usage.peak_device_bytes = peak_device_bytes;
  usage.pinned_bytes = bytes_in_use([](const Allocation &a) { return a.kind == MemoryKind::pinned; });
  for (const auto &[start, allocation] : by_address)
    usage.allocations += !allocation->released;
  for (const auto &[handle, stream] : live<Stream>())
    usage.streams += !stream->is_default;
  for (const auto &[handle, context] : live<Context>())
    usage.primary_context_retains += context->retains;
  usage.events = live<Event>().size();
  usage.pools = live<Pool>().size();
  usage.libraries = live<Kernel>().size();
  return usage;
}

} // namespace stand_in
