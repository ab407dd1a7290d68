// Moves results from the scratch memory to an output whose fastest axis is another. A block turns a tile in shared
// memory, so that its warps both read and write runs of neighbours. Only the width of the reducer's elements matters.
#include "blocks/entry.cuh"
#include "blocks/writer.cuh"
#include "core/threads.cuh"

using E = R::Element;
// The lines of a tile that the block takes at once, and the turns that it needs for all.
constexpr u32 LINES = WIDE_BLOCK / TRANSPOSE_TILE, TURNS = TRANSPOSE_TILE / LINES;

KERNEL(const __grid_constant__ TransposeParams params, char *scratch) {
  u32 block = blockIdx.x, source = 0;
  char *target = reinterpret_cast<char *>(params.target);
  // Moves to the block's tile along an axis, and returns its length there.
  const auto enter = [&](const TransposeAxis &axis, u32 side) {
    const u32 first = take_digit(block, axis.tiles) * side;
    source += first * axis.source_stride;
    target += first * axis.target_stride;
    return lesser(axis.len - first, side);
  };
  const u32 written = enter(params.written, params.side), read = enter(params.read, params.side);
  UNROLLED for (const TransposeAxis &axis : params.others) enter(axis, 1);

  // With an odd number of words in a line, neighbouring lines start in different banks.
  __shared__ E tile[TRANSPOSE_TILE][TRANSPOSE_TILE + SLOTS_PER_WORD<E>];
  const u32 element = threadIdx.x % TRANSPOSE_TILE, line = threadIdx.x / TRANSPOSE_TILE, channels = params.channels.len;
  u32 pixel = element;
  const u32 channel = take_digit(pixel, params.channels.tiles);

  // A thread past the tile's edge loads its last element again, which costs less than a predicate.
  const E *const from = reinterpret_cast<const E *>(scratch + params.source_offset);
  const u32 first = source + lesser(pixel, read - 1) * params.read.source_stride + channel;
  const u32 apart = params.written.source_stride, last = first + (written - 1) * apart;
  E loaded[TURNS];
  UNROLLED for (u32 turn = 0; turn < TURNS; turn++) loaded[turn] =
      from[lesser(first + (line + turn * LINES) * apart, last)];
  UNROLLED for (u32 turn = 0; turn < TURNS; turn++) tile[line + turn * LINES][element] = loaded[turn];
  __syncthreads();

  if (pixel >= written)
    return;
  const char *to = target + pixel * params.written.target_stride + channel * params.channels.target_stride +
                   line * params.read.target_stride;
  const auto store = [&](E value) {
    store_if<Caching::STREAM>(true, advance(to, LINES * params.read.target_stride), value);
  };
  if (read == TRANSPOSE_TILE) {
    // There is only one channel.
    UNROLLED for (u32 turn = 0; turn < TURNS; turn++) store(tile[pixel][line + turn * LINES]);
  } else {
    ROLLED for (u32 own = line; own < read; own += LINES) store(tile[pixel][own * channels + channel]);
  }
}
