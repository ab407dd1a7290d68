// Reads a segment of many rows with aligned vectors, wherever each row starts.
#pragma once
#include "chunk.cuh"

// The bytes of an aligned chunk that lie in [start, end).
OUT_OF_LINE uint4 load_within(u64 chunk, u64 start, u64 end) {
  u128 bytes = 0;
  ROLLED for (u64 at = chunk + CHUNK_BYTES; at-- > chunk;) bytes =
      bytes << 8 | (at >= start && at < end ? load_element<u8>(reinterpret_cast<const char *>(at)) : 0);
  return bit_cast<uint4>(bytes);
}

// Gives each lane of a warp its chunk of a segment, in each of `rows` rows. Where a row starts between two chunks, a
// lane also needs what the next one has loaded, so the segment must then leave the last lane free.
class SegmentReader {
public:
  using Vector = Chunk<u8>;

  DEVICE SegmentReader(const Job &job, const char *segment, u32 bytes, u32 rows)
      : job(job), next(reinterpret_cast<u64>(segment)), bytes_ahead(bytes - threadIdx.x % WARP * CHUNK_BYTES),
        rows_left(rows) {
    const u64 first = reinterpret_cast<u64>(segment), end = first + (rows - 1) * job.outer.stride + bytes;
    is_near_an_end = job.has_ragged_ends && (first < job.data_start + CHUNK_BYTES || end + CHUNK_BYTES > job.data_end);
  }

  // Starts the loads of the next few rows.
  DEVICE void request() {
    if (is_near_an_end) {
      const auto is_inside = [&](u64 chunk) { return chunk >= job.data_start && chunk + CHUNK_BYTES <= job.data_end; };
      for_wanted([&](Vector &into, u64 chunk) {
        if (is_inside(chunk))
          load(into, chunk);
      });
      for_wanted([&](Vector &into, u64 chunk) {
        if (!is_inside(chunk))
          into = bit_cast<Vector>(load_within(chunk, job.data_start, job.data_end));
      });
    } else {
      for_wanted(load);
    }
    next += LOADS_IN_FLIGHT * job.outer.stride;
    rows_left -= LOADS_IN_FLIGHT;
  }

  // The i-th of those rows. Beyond the segment or the last row, it may hold anything. The whole warp calls it.
  DEVICE Vector row(u32 i) const {
    const u32 phase = (u32(next) - (LOADS_IN_FLIGHT - i) * u32(job.outer.stride)) % CHUNK_BYTES;
    if (phase == 0)
      return loaded[i];
    if (phase < 8)
      return phase < 4 ? shifted<0>(loaded[i], phase) : shifted<1>(loaded[i], phase);
    return phase < 12 ? shifted<2>(loaded[i], phase) : shifted<3>(loaded[i], phase);
  }

private:
  const Job &job;
  // The segment in the next row to request.
  u64 next;
  // How much of it follows the chunks of the lanes before this one, if it starts with a chunk.
  const int bytes_ahead;
  int rows_left;
  bool is_near_an_end;
  Vector loaded[LOADS_IN_FLIGHT] = {};

  DEVICE static void load(Vector &into, u64 chunk) { into = Vector::load(reinterpret_cast<const char *>(chunk)); }

  // Calls `use` for each of this lane's aligned chunks that holds a byte of the segment.
  template <class Use> DEVICE void for_wanted(Use use) {
    UNROLLED for (int i = 0; i < int(LOADS_IN_FLIGHT); i++) {
      const u64 at = next + i * job.outer.stride;
      if (i < rows_left && bytes_ahead + int(at % CHUNK_BYTES) > 0)
        use(loaded[i], (at & -CHUNK_BYTES) + threadIdx.x % WARP * CHUNK_BYTES);
    }
  }

  // `phase` lies in the word FIRST.
  template <int FIRST> DEVICE static Vector shifted(const Vector &own, u32 phase) {
    u32 words[Vector::WORDS + 1];
    UNROLLED for (int i = 0; i <= Vector::WORDS; i++) {
      const u32 word = own.words[(FIRST + i) % Vector::WORDS];
      words[i] = FIRST + i < Vector::WORDS ? word : __shfl_down_sync(ALL_LANES, word, 1);
    }
    Vector chunk;
    UNROLLED for (int i = 0; i < Vector::WORDS; i++) chunk.words[i] =
        __funnelshift_r(words[i], words[i + 1], 8 * phase);
    return chunk;
  }
};
