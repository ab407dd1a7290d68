// For small windows of bytes that lie one below the other and are not clipped, with results that are bytes. A warp
// works down a segment of the rows. It reduces the columns under a line of windows several to a word, leaves them in
// shared memory, and finishes a few lines at a time from there.
//
// Bytes are flipped by the neutral element, which makes them unsigned terms or keys.
#include "pool_rows.cuh"
#include "reducer.cuh"

using R = REDUCER;

// A chunk of columns. `Cell` is one column's state.
template <class R> struct alignas(CHUNK_BYTES) Columns;

template <> struct alignas(CHUNK_BYTES) Columns<Extreme<u8>> {
  using Cell = u8;
  u32 words[Chunk<u8>::WORDS];

  DEVICE void add(u32 i, u32 bytes) { words[i] = __vmaxu4(words[i], bytes); }
  DEVICE static u32 bits(const Job &job, u32 key) { return key ^ job.keys.neutral; }
};

template <> struct alignas(CHUNK_BYTES) Columns<SmallSum<u8>> {
  using Cell = u16;
  u32 words[2 * Chunk<u8>::WORDS];

  DEVICE void add(u32 i, u32 bytes) {
    words[2 * i] += __byte_perm(bytes, 0, 0x4140);
    words[2 * i + 1] += __byte_perm(bytes, 0, 0x4342);
  }

  // The quotient plus a half, in fixed point. With at most POOL_MEAN_AREA elements, it is less than half as far off as
  // any fraction is from 0, so a tie shows.
  DEVICE static u32 bits(const Job &job, u32 total) {
    const u32 inverse = u32(job.usual_inverse) + 1;
    const u64 quotient = u64(total) * inverse + (1u << 31);
    const u32 rounded_up = quotient >> 32;
    return (u32(quotient) < inverse / 4 ? rounded_up & ~1u : rounded_up) ^ u32(job.keys.neutral);
  }
};

using Line = Columns<R>[WARP];

// Writes the first `results` results of the first `count` lines.
DEVICE void finish(const PoolParams &params, const Line (&lines)[POOL_LINES], int count, u32 results,
                   const char *values) {
  using Cell = Columns<R>::Cell;
  constexpr u32 CELLS = WARP * Chunk<u8>::SLOTS;
  const Job &job = params.job;
  const u32 lanes = job.lanes.len, skip = (u32(job.inner.step) - 1) * lanes;
  ROLLED for (u32 result = threadIdx.x % WARP; result < results; result += WARP) {
    const Cell *tap =
        reinterpret_cast<const Cell *>(lines) + result + whole_pixels(result, params.lanes_reciprocal) * skip;
    u32 states[POOL_LINES];
    UNROLLED for (u32 line = 0; line < POOL_LINES; line++) states[line] = tap[line * CELLS];
    ROLLED for (u32 left = job.inner.size - 1; left > 0; left--) {
      tap += lanes;
      UNROLLED for (u32 line = 0; line < POOL_LINES; line++) states[line] = R::merge(states[line], tap[line * CELLS]);
    }
    const char *const first = opaque(values + result);
    UNROLLED for (int line = 0; line < int(POOL_LINES); line++) store_if<u8>(
        line < count, stepped(first, line, job.outer.values_stride), afresh(Columns<R>::bits(job, states[line])));
  }
}

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, 8)
    KERNEL_NAME(const __grid_constant__ PoolParams params, char *) {
  static_assert(POOL_LINES % LOADS_IN_FLIGHT == 0, "the last line ends with a round of loads");
  __shared__ Line lines_of_warp[NARROW_BLOCK / WARP][POOL_LINES];
  const u32 warp = warp_in_block();
  auto &lines = lines_of_warp[warp];
  const Job &job = params.job;
  u32 number = blockIdx.x * u32(NARROW_BLOCK / WARP) + warp;
  if (number >= params.warps)
    return;
  const u64 segment = take_digit(number, params.segments), strip = take_digit(number, params.strips);
  const Place place = {0, segment * params.windows, strip * params.lines, number};
  const u32 windows = lesser<u64>(job.inner.results.value - place.inner, params.windows);
  const u32 lanes = job.lanes.len, height = job.outer.size;
  int lines_left = lesser<u64>(job.outer.results.value - place.outer, params.lines);
  const Taps left = {i64(place.inner * job.inner.step), 0, 0}, top = {i64(place.outer * height), 0, 0};
  SegmentReader reader(job, region_of(job, place, left, top).origin,
                       ((windows - 1) * u32(job.inner.step) + u32(job.inner.size)) * lanes, lines_left * height);
  const char *values = target_of(job, place, {}, {}).value;

  Columns<R> columns = {};
  ROLLED for (u32 line = 0, rows = 0; reader.request(), true;) {
    // The next rows are in flight meanwhile.
    if (int(line) >= lesser<int>(lines_left, POOL_LINES)) {
      __syncwarp();
      finish(params, lines, lines_left, windows * lanes, values);
      if ((lines_left -= POOL_LINES) <= 0)
        return;
      values = stepped(values, POOL_LINES, job.outer.values_stride);
      line = 0;
      __syncwarp();
    }
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) {
      const Chunk<u8> row = reader.row(i);
      UNROLLED for (int w = 0; w < Chunk<u8>::WORDS; w++) columns.add(w, row.words[w] ^ u32(job.keys.neutral));
      if (++rows == height) {
        lines[line++][threadIdx.x % WARP] = columns;
        columns = {};
        rows = 0;
      }
    }
  }
}
