// Reads a segment of many rows with aligned vectors, wherever each row starts.
#pragma once
#include "blocks/reader.cuh"
#include "core/threads.cuh"

// Gives each lane of a warp its chunk of a segment, in each of `rows` rows. Where a row starts between two chunks, a
// lane also needs what the next one has loaded, so the segment must then leave the last lane free.
class StackRows {
public:
  DEVICE StackRows(const Job &job, const char *segment, u32 bytes, u32 rows)
      : job(job), next(reinterpret_cast<u64>(segment)), bytes_ahead(bytes - lane_in_warp() * CHUNK_BYTES),
        rows_left(rows) {
    const u64 first = reinterpret_cast<u64>(segment), end = first + (rows - 1) * job.outer.stride + bytes;
    is_near_an_end = job.has_ragged_ends && (first < job.data_start + CHUNK_BYTES || end + CHUNK_BYTES > job.data_end);
  }

  // Starts the loads of the next few rows.
  DEVICE void request() {
    if (is_near_an_end) {
      const auto is_inside = [&](u64 chunk) { return chunk >= job.data_start && chunk + CHUNK_BYTES <= job.data_end; };
      for_wanted([&](Chunk<u8> &into, u64 chunk) {
        if (is_inside(chunk))
          load_whole(into, chunk);
      });
      for_wanted([&](Chunk<u8> &into, u64 chunk) {
        // Such a chunk straddles an end of the input, so the distance to that end is small.
        if (!is_inside(chunk))
          into = bit_cast<Chunk<u8>>(load_bytes(reinterpret_cast<const char *>(chunk),
                                                chunk < job.data_start ? job.data_start - chunk : 0,
                                                lesser<u64>(job.data_end - chunk, CHUNK_BYTES)));
      });
    } else {
      for_wanted(load_whole);
    }
    next += LOADS_IN_FLIGHT * job.outer.stride;
    rows_left -= LOADS_IN_FLIGHT;
  }

  // The i-th of those rows. Beyond the segment or the last row, it may hold anything. The whole warp calls it.
  DEVICE Chunk<u8> row(u32 i) const {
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
  Chunk<u8> loaded[LOADS_IN_FLIGHT] = {};

  DEVICE static void load_whole(Chunk<u8> &into, u64 chunk) {
    into = load<Chunk<u8>>(reinterpret_cast<const char *>(chunk));
  }

  // Calls `use` for each of this lane's aligned chunks that holds a byte of the segment.
  template <class Use> DEVICE void for_wanted(Use use) {
    UNROLLED for (int i = 0; i < int(LOADS_IN_FLIGHT); i++) {
      const u64 at = next + i * job.outer.stride;
      if (i < rows_left && bytes_ahead + int(at % CHUNK_BYTES) > 0)
        use(loaded[i], (at & -CHUNK_BYTES) + lane_in_warp() * CHUNK_BYTES);
    }
  }

  // `phase` lies in the word FIRST.
  template <int FIRST> DEVICE static Chunk<u8> shifted(const Chunk<u8> &own, u32 phase) {
    u32 words[Chunk<u8>::WORDS + 1];
    UNROLLED for (int i = 0; i <= Chunk<u8>::WORDS; i++) {
      const u32 word = own.words[(FIRST + i) % Chunk<u8>::WORDS];
      words[i] = FIRST + i < Chunk<u8>::WORDS ? word : __shfl_down_sync(ALL_LANES, word, 1);
    }
    Chunk<u8> chunk;
    UNROLLED for (int i = 0; i < Chunk<u8>::WORDS; i++) chunk.words[i] =
        __funnelshift_r(words[i], words[i + 1], 8 * phase);
    return chunk;
  }
};
