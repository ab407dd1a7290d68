// The prefix sums along a step's rows, in shared memory. The sum of any range of columns is the difference of two.
#pragma once
#include "traversals/sliding_sums/source.cuh"

extern __shared__ uint4 shared_memory[];

// A sum for each of some rows.
template <class Sum, u32 ROWS> struct alignas(CHUNK_BYTES) Cell {
  Sum rows[ROWS];

  DEVICE Cell operator+(Cell other) const {
    UNROLLED for (u32 row = 0; row < ROWS; row++) other.rows[row] = rows[row] + other.rows[row];
    return other;
  }
  DEVICE Cell operator-(Cell other) const {
    UNROLLED for (u32 row = 0; row < ROWS; row++) other.rows[row] = rows[row] - other.rows[row];
    return other;
  }
};

// The shared memory has planes of vectors: one for each pixel of a run, and then the same again for a column's second
// vector. A plane has a vector for each thread, and then padding that sends neighbouring pixels to different banks.
//
// This gives the offset of the sums of a strip's columns up to one of them. That may be -1, whose sums are the first
// plane's padding, which is zero.
DEVICE u32 offset_of(const Params &params, int column, u32 channel) {
  return column < 0 ? blockDim.x * CHUNK_BYTES
                    : column % RUN * params.plane_bytes + Seat::thread_of(params, column / RUN, channel) * CHUNK_BYTES;
}

template <class Tier> class Prefixes {
public:
  static constexpr u32 ROWS = Tier::ROWS, GROUP = Tier::GROUP;
  using Column = Cell<typename Tier::Sum, ROWS>;
  using Group = Cell<typename Tier::Sum, GROUP>;
  static_assert(ROWS / GROUP * sizeof(Group) <= SLIDING_SUM_CELL_BYTES && ROWS % GROUP == 0);

  DEVICE explicit Prefixes(const Params &params) : params(params), lane(pinned(lane_in_warp())) {
    const u32 channels = params.channels.value;
    first_total = pinned<u32>(Seat(params).channel * sizeof(Column));
    own_total = pinned<u32>(first_total + threadIdx.x / WARP * channels * sizeof(Column));
    own_offset = pinned<u32>(threadIdx.x * CHUNK_BYTES);
    if (threadIdx.x < sizeof(Column) / CHUNK_BYTES)
      vector_at(threadIdx.x, blockDim.x * CHUNK_BYTES) = {};
  }

  // Makes all the reads of the schedule's step, and leaves the prefix sums of what they change. Returns false instead
  // if any thread's tier has met a misfit. The whole block calls it.
  DEVICE bool take_step(Tier &tier, const Source &source, Schedule<ROWS> &schedule) const {
    Column columns[RUN] = {};
    ROLLED for (bool continues = true; continues; continues = schedule.advance(params)) {
      Exchange<ROWS>(params, source, schedule)
          .template receive<Tier::IS_BRIEF>([&](u32 row, u32 i, auto entering, auto leaving) {
            tier.exchange(columns[i].rows[row], entering, leaving);
          });
    }
    return scan(columns, tier.has_misfit());
  }

  DEVICE Group group_at(u32 group, u32 offset) const {
    Vectors vectors;
    UNROLLED for (u32 i = 0; i < VECTORS; i++) vectors.at[i] = vector_at(group * VECTORS + i, offset);
    return bit_cast<Group>(vectors);
  }

  DEVICE typename Tier::Sum sum_at(u32 row, u32 offset) const {
    if constexpr (GROUP == 1)
      return group_at(row, offset).rows[0];
    else
      return reinterpret_cast<Group &>(vector_at(row / GROUP, offset)).rows[row % GROUP];
  }

private:
  static constexpr u32 VECTORS = sizeof(Group) / CHUNK_BYTES;
  struct Vectors {
    uint4 at[VECTORS];
  };
  const Params &params;
  const u32 lane;
  // Bytes among the warps' totals to this channel's first, and to that of this warp.
  u32 first_total, own_total;
  // This thread's in a plane.
  u32 own_offset;

  template <class T> DEVICE static T &shared(u32 offset) {
    return *reinterpret_cast<T *>(reinterpret_cast<char *>(shared_memory) + offset);
  }
  DEVICE uint4 &vector_at(u32 vector, u32 offset) const {
    return shared<uint4>(vector * RUN * params.plane_bytes + offset);
  }
  DEVICE Column &total_at(u32 offset) const { return shared<Column>(params.cells_bytes + offset); }

  DEVICE bool scan(Column (&columns)[RUN], bool has_misfit) const {
    const u32 channels = params.channels.value;
    UNROLLED for (u32 i = 1; i < RUN; i++) columns[i] = columns[i] + columns[i - 1];
    Column sum = columns[RUN - 1];
    ROLLED for (u32 distance = channels; distance < params.lanes; distance *= 2) {
      const Column earlier = shuffle_up(sum, distance);
      if (lane >= distance)
        sum = sum + earlier;
    }
    if (params.lanes - 1 - lane < channels)
      total_at(own_total) = sum;
    // This also waits for those who still read the cells of the step before.
    if (__syncthreads_or(has_misfit))
      return false;

    ROLLED for (u32 other = first_total; other < own_total; other += channels * sizeof(Column)) sum =
        sum + total_at(other);
    const Column before = sum - columns[RUN - 1];
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const Column prefix = i + 1 < RUN ? before + columns[i] : sum;
      UNROLLED for (u32 group = 0; group < ROWS / GROUP; group++)
          store_group(group, own_offset + i * params.plane_bytes, prefix);
    }
    __syncthreads();
    return true;
  }

  DEVICE void store_group(u32 group, u32 offset, const Column &column) const {
    Vectors vectors = {};
    memcpy(&vectors, column.rows + group * GROUP, GROUP * sizeof(typename Tier::Sum));
    UNROLLED for (u32 i = 0; i < VECTORS; i++) vector_at(group * VECTORS + i, offset) = vectors.at[i];
  }
};
