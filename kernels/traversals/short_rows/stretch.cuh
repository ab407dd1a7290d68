// What a warp of `short_rows` holds in shared memory.
#pragma once
#include "blocks/reader.cuh"
#include "core/threads.cuh"

// A stretch of the input in shared memory. Offsets count in bytes from the aligned chunk of its first element.
template <class Element> struct Stretch {
  static constexpr u32 LOADS = STRETCH_BYTES / (WARP * CHUNK_BYTES);
  // A word that starts off alignment is read with the one after it.
  uint4 chunks[STRETCH_BYTES / CHUNK_BYTES + 1];

  template <class T> DEVICE T &at(u32 offset) {
    return *reinterpret_cast<T *>(reinterpret_cast<char *>(chunks) + offset);
  }

  // Copies the bytes [first, end) from `base` on. The whole warp calls it.
  DEVICE void fill(const Job &job, u64 base, u32 first, u32 end) {
    const u32 lane = lane_in_warp();
    // The chunks at the input's own ends may reach outside it, and are then copied by element.
    const u32 whole_first = base < job.data_start ? CHUNK_BYTES : 0;
    const u32 whole_end =
        (base + end + (-end & (CHUNK_BYTES - 1)) > job.data_end ? end : end + CHUNK_BYTES - 1) & -CHUNK_BYTES;
    if (whole_first < whole_end) {
      // Beyond those, the nearest chunk is loaded again.
      const char *const from = opaque(reinterpret_cast<const char *>(base));
      uint4 loaded[LOADS];
      UNROLLED for (u32 i = 0; i < LOADS; i++) {
        const u32 wanted = i ? i * WARP + lane : greater<u32>(lane, whole_first / CHUNK_BYTES);
        loaded[i] = load<uint4>(from + lesser<u32>(wanted, whole_end / CHUNK_BYTES - 1) * CHUNK_BYTES);
      }
      UNROLLED for (u32 i = 0; i < LOADS; i++) chunks[i * WARP + lane] = loaded[i];
    }
    if (whole_first > 0 || whole_end < end) {
      __syncwarp();
      const u32 i = lane < CHUNK_BYTES ? lane : greater(whole_first, whole_end) + lane - CHUNK_BYTES;
      if (i >= first && i < end && i % sizeof(Element) == 0 && (lane >= CHUNK_BYTES || whole_first > 0))
        at<Element>(i) = load<Element>(reinterpret_cast<const char *>(base + i));
    }
    __syncwarp();
  }
};
