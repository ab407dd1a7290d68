// Copies and fills, which wait for the host only where CUDA promises that they do.
#include "state.h"

#include <algorithm>
#include <cstring>

namespace stand_in {
namespace {

// One side of a copy: rows that lie `pitch` apart, in pageable memory if there is no allocation.
struct Rows {
  char *start;
  size_t pitch, extent;
  std::shared_ptr<Allocation> allocation;

  Rows(const void *first, size_t pitch, size_t width, size_t height)
      : start(static_cast<char *>(const_cast<void *>(first))), pitch(pitch), extent(pitch * (height - 1) + width),
        allocation(allocation_at(first)) {
    require(first && width <= pitch, CUDA_ERROR_INVALID_VALUE, "NULL, or a pitch below the width");
    require(!allocation || allocation->range().holds(reinterpret_cast<uintptr_t>(first), extent),
            CUDA_ERROR_INVALID_VALUE, "the bytes run past their allocation");
  }

  bool is_on_host() const { return !allocation || allocation->kind == MemoryKind::pinned; }

  OpenPages open() const {
    if (allocation && !allocation->accessible)
      abort_on_misuse("a copy or fill runs before its memory is allocated, or after it is freed");
    return {allocation.get(), start, extent};
  }
};

void copy_rows(const void *target, size_t target_pitch, const void *source, size_t source_pitch, size_t width,
               size_t height, Stream &stream, bool async) {
  if (width == 0 || height == 0)
    return;
  const Rows to(target, target_pitch, width, height);
  Rows from(source, source_pitch, width, height);
  const bool from_pageable = !from.allocation;
  // A small pageable source is staged at once, and arrives later.
  std::shared_ptr<std::vector<char>> staged;
  if (from_pageable && !to.is_on_host() && !stream.capture && from.extent <= 1 << 20) {
    if (!async)
      synchronize(stream);
    staged = std::make_shared<std::vector<char>>(from.extent);
    for (size_t row = 0; row < height; row++)
      std::memcpy(staged->data() + row * from.pitch, from.start + row * from.pitch, width);
    from.start = staged->data();
  }
  enqueue(stream, [to, from, width, height, staged] {
    const OpenPages open_target = to.open(), open_source = from.open();
    for (size_t row = 0; row < height; row++)
      std::memmove(to.start + row * to.pitch, from.start + row * from.pitch, width);
  });
  const bool waits = from_pageable || !to.allocation || (!async && (to.is_on_host() || from.is_on_host()));
  if (waits && !staged && !(async && stream.capture))
    synchronize(stream);
}

struct Copy2D {
  struct Side {
    size_t x, y;
    int memory_type; // 1: `host` holds the address; 2 and 4: `device` does
    const char *host, *device;
    void *array;
    size_t pitch;
    const char *start() const { return (memory_type == 1 ? host : device) + y * pitch + x; }
  } from, to;
  size_t width, height;
};

} // namespace

DRIVER_CALL(cuMemcpy, void *to, const void *from, size_t bytes) {
  copy_rows(to, bytes, from, bytes, bytes, 1, resolve(nullptr), false);
}

DRIVER_CALL(cuMemcpyAsync, void *to, const void *from, size_t bytes, CUstream stream) {
  copy_rows(to, bytes, from, bytes, bytes, 1, resolve(stream), true);
}

DRIVER_CALL(cuMemcpy2DAsync_v2, const void *description, CUstream stream) {
  const auto &[from, to, width, height] = *static_cast<const Copy2D *>(description);
  require(std::max(from.pitch, to.pitch) <= INT32_MAX, CUDA_ERROR_INVALID_VALUE, "the pitch is too large");
  copy_rows(to.start(), to.pitch, from.start(), from.pitch, width, height, resolve(stream), true);
}

DRIVER_CALL(cuMemsetD8Async, CUdeviceptr target, uint8_t value, size_t count, CUstream stream) {
  if (count == 0)
    return;
  const Rows to(target, count, count, 1);
  require(bool(to.allocation), CUDA_ERROR_INVALID_VALUE, "the memory is pageable");
  enqueue(resolve(stream), [to, value] {
    const OpenPages open = to.open();
    std::memset(to.start, value, to.extent);
  });
}

} // namespace stand_in
