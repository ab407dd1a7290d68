// Shares the elements of some results out over a warp, for an exact sum: the fewer results, the more lanes to each.
#pragma once
#include "blocks/sieve.cuh"
#include "core/region.cuh"
#include "core/threads.cuh"

struct TapStrides {
  i64 inner, outer;
};

// A lane's place when the results of the lanes in a mask, which is not empty, are shared out.
struct Share {
  // How many neighbouring lanes have the same result, a power of two, and which of them this one is.
  u32 lanes, member;
  // The lane whose result it is. Lanes that are left over have none.
  u32 owner;
  bool has_result;

  DEVICE explicit Share(u32 mask) {
    const u32 lane = lane_in_warp(), results_log2 = ceil_log2(__popc(mask));
    lanes = WARP >> results_log2;
    member = lane & (lanes - 1);
    if (lanes == 1) {
      mask &= 1u << lane;
    } else {
      ROLLED for (u32 before = lanes; before <= lane; before += lanes) mask &= mask - 1;
    }
    has_result = mask != 0;
    owner = has_result ? __ffs(mask) - 1 : lane;
  }

  DEVICE bool leads() const { return has_result && member == 0; }

  // The result to work on, given each lane's own result's number. The whole warp calls it.
  DEVICE Result result(const Job &job, u64 own) const {
    const u64 number = __shfl_sync(ALL_LANES, own, owner);
    Result result = result_of(job, place_of(job, has_result ? number : 0));
    result.region.outer = has_result ? result.region.outer : 0;
    return result;
  }
};

// Removes a chunk's first element, and returns a word that has it at its low end.
DEVICE u64 take_first(Chunk<u32> &chunk, u32 bytes) {
  const auto [a, b, c, d] = chunk.words;
  const auto shifted = [&](u32 low, u32 high) { return __funnelshift_r(low, high, 8 * bytes); };
  chunk = bytes == 4   ? Chunk<u32>{b, c, d, 0}
          : bytes == 8 ? Chunk<u32>{c, d, 0, 0}
                       : Chunk<u32>{shifted(a, b), shifted(b, c), shifted(c, d), shifted(d, 0)};
  return bytes == 8 ? u64(b) << 32 | a : a;
}

// A chunk or one element, with 0 for each that is left out, and the number of those.
struct SiftedChunk {
  Chunk<u32> chunk;
  u32 left_out;

  template <class E, u32 COUNT> DEVICE static SiftedChunk read(const char *at) {
    Unit<E, COUNT> units[1];
    read_units<Caching::KEEP>(units, 1, [&](u32) { return at; });
    const auto fragment = sifted(units, 0);
    SiftedChunk own = {{}, COUNT - fragment.values.count()};
    memcpy(&own.chunk, fragment.words, sizeof fragment.words);
    return own;
  }
};

// For elements of `bytes` each, which are BYTES unless that is 0.
template <u32 BYTES> OUT_OF_LINE SiftedChunk read_sifted(const char *at, u32 bytes, bool is_chunk) {
  const auto read = [&](auto element) {
    using E = decltype(element);
    return is_chunk ? SiftedChunk::read<E, Chunk<E>::SLOTS>(at) : SiftedChunk::read<E, 1>(at);
  };
  bytes = BYTES ? BYTES : bytes;
  return bytes == 1 ? read(u8()) : bytes == 2 ? read(u16()) : bytes == 4 ? read(u32()) : read(u64());
}

// Gives each of a group of neighbouring lanes, a power of two, the total of their counts. The whole warp calls it.
DEVICE u64 count_over_lanes(u64 count, u32 lanes) {
  ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) count += shuffle_xor(count, distance);
  return count;
}

// Calls `add` with fragments of one of `count` even shares of a region, whose elements take `bytes` each. Each of their
// words has an element at its low end, or the filler 0. The region is dealt out in chunks if it consists of aligned
// ones, and otherwise in elements. Returns how many a sieve left out.
template <u32 BYTES, class Add>
DEVICE u64 read_share(Region region, TapStrides strides, u32 bytes, u32 share, u32 count, Add add) {
  const u64 boundaries =
      reinterpret_cast<u64>(region.origin) | region.inner * bytes | (region.outer > 1 ? strides.outer : 0);
  const bool in_chunks = strides.inner == bytes && boundaries % CHUNK_BYTES == 0;
  const u64 run = in_chunks ? region.inner * bytes / CHUNK_BYTES : region.inner;
  const i64 stride = in_chunks ? CHUNK_BYTES : strides.inner, wrap = strides.outer - run * stride;
  i64 left = run * region.outer - share;
  if (left <= 0)
    return 0;

  // Positions count along the runs, one after the other. One beyond a run's end wraps into the next.
  const u32 divisor = lesser<u64>(run, ~0u), first_run = share / divisor, runs_apart = count / divisor;
  const u32 advance = count - runs_apart * divisor;
  const i64 step = count * stride + runs_apart * wrap;
  const char *at = region.origin + i64(share * stride + first_run * wrap);
  i64 position = share - first_run * divisor - run;
  u64 left_out = 0;
  ROLLED while (left > 0) {
    const LeadingValues<> values = {int(lesser<i64>(left, INT32_MAX)), int(count)};
    Chunk<u32> loaded[LOADS_IN_FLIGHT] = {};
    UNROLLED for (Chunk<u32> &chunk : loaded) {
      if constexpr (SIFTS) {
        const SiftedChunk own = left > 0 ? read_sifted<BYTES>(at, bytes, in_chunks) : SiftedChunk{};
        chunk = own.chunk;
        left_out += own.left_out;
      } else {
        if (left > 0 && in_chunks)
          chunk = load<Chunk<u32>>(at);
        if (left > 0 && !in_chunks)
          load_any(chunk, at, bytes);
      }
      left -= count;
      position += advance;
      at += step;
      if (position >= 0) {
        position -= run;
        at += wrap;
      }
    }
    ROLLED for (u32 unread = in_chunks ? CHUNK_BYTES : bytes; unread > 0; unread -= bytes) {
      Fragment<u64, LOADS_IN_FLIGHT, 1, LeadingValues<>> fragment = {{}, values, 0};
      UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) fragment.words[i] = take_first(loaded[i], bytes);
      add(fragment);
    }
  }
  return left_out;
}
