// The prefix sums along a step's rows, in shared memory. The sum of any range of columns is the difference of two.
#pragma once
#include "traversals/sliding_sums/source.cuh"

extern __shared__ uint4 shared_memory[];

// A sum for each of some rows.
template <class Sum, u32 ROWS> struct Cell {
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

// The whole vectors that hold a T.
template <class T> struct Vectors {
  static constexpr u32 COUNT = (sizeof(T) + CHUNK_BYTES - 1) / CHUNK_BYTES;
  uint4 at[COUNT];

  DEVICE static Vectors of(const T &value) {
    Vectors vectors = {};
    memcpy(&vectors, &value, sizeof value);
    return vectors;
  }

  DEVICE T value() const {
    T value;
    memcpy(&value, this, sizeof value);
    return value;
  }
};

template <class T> DEVICE T &in_shared_memory(u32 offset) {
  return *reinterpret_cast<T *>(reinterpret_cast<char *>(shared_memory) + offset);
}

// The shared memory begins with planes of vectors: one for each pixel of a run, and then the same again for a column's
// second vector. A plane has a vector for each thread, and then padding that sends neighbouring pixels to different
// banks.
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
  static_assert(sizeof(Vectors<Group>) * (ROWS / GROUP) == sizeof(Vectors<Column>) && sizeof(Column) <= CELL_BYTES);

  DEVICE explicit Prefixes(const Params &params) : params(params) {
    const u32 first_total = Seat(params).channel * TOTAL_BYTES;
    seat = pinned(bit_cast<u32>(ScanSeat{lane_in_warp(), first_total,
                                         first_total + threadIdx.x / WARP * u32(params.channels.value) * TOTAL_BYTES}));
    if (threadIdx.x < TOTAL_BYTES / CHUNK_BYTES)
      vector_at(threadIdx.x, blockDim.x * CHUNK_BYTES) = {};
  }

  // Makes all the reads of the schedule's step, and leaves the prefix sums of what they change. Returns false instead
  // if any thread's tier has met a misfit. The whole block calls it.
  //
  // Each read is requested while the one before is worked on, so `exchange` holds the next step's first afterwards. To
  // begin with it holds none, and the schedule is rewound.
  DEVICE bool take_step(Tier &tier, const Source &source, Schedule<ROWS> &schedule, Exchange<ROWS> &exchange) const {
    Column columns[RUN] = {};
    bool has_misfit;
    ROLLED for (bool continues = true; continues; exchange.request(params, source, schedule)) {
      if constexpr (R::HAS_MEMBERS) {
        exchange.template take_both<Tier::IS_BRIEF>([&](u32 row, u32 i, auto entering, auto leaving) {
          tier.exchange(columns[i].rows[row], entering, leaving);
        });
      } else {
        exchange.template take_both<Tier::IS_BRIEF>(
            [&](u32 row, u32 i, auto element, auto) { tier.add(columns[i].rows[row], element); });
        if (Tier::ALWAYS_SUBTRACTS || !schedule.is_filling)
          exchange.template take_both<Tier::IS_BRIEF>(
              [&](u32 row, u32 i, auto, auto element) { tier.subtract(columns[i].rows[row], element); });
      }
      // Anything that comes from memory for this would otherwise wait behind the next loads.
      has_misfit = pinned(tier.has_misfit());
      continues = schedule.advance(params);
    }
    return scan(columns, has_misfit);
  }

  DEVICE Group group_at(u32 group, u32 offset) const {
    Vectors<Group> vectors;
    UNROLLED for (u32 i = 0; i < vectors.COUNT; i++) vectors.at[i] = vector_at(group * vectors.COUNT + i, offset);
    return vectors.value();
  }

  DEVICE typename Tier::Sum sum_at(u32 row, u32 offset) const {
    if constexpr (GROUP == 1)
      return group_at(row, offset).rows[0];
    else
      return reinterpret_cast<Group &>(vector_at(row / GROUP, offset)).rows[row % GROUP];
  }

private:
  static constexpr u32 TOTAL_BYTES = sizeof(Vectors<Column>);
  const Params &params;
  // A thread has no three registers to spare for this.
  struct ScanSeat {
    u32 lane : 5;
    // Bytes among the warps' totals: to this channel's first, and to that of this warp.
    u32 first_total : 11, own_total : 16;
  };
  u32 seat;

  DEVICE uint4 &vector_at(u32 vector, u32 offset) const {
    return in_shared_memory<uint4>(vector * RUN * params.plane_bytes + offset);
  }
  DEVICE Vectors<Column> &total_at(u32 offset) const {
    return in_shared_memory<Vectors<Column>>(params.totals_offset + offset);
  }

  DEVICE bool scan(Column (&columns)[RUN], bool has_misfit) const {
    const u32 channels = params.channels.value;
    const auto [lane, first_total, own_total] = bit_cast<ScanSeat>(pinned(seat));
    UNROLLED for (u32 i = 1; i < RUN; i++) columns[i] = columns[i] + columns[i - 1];
    Column sum = columns[RUN - 1];
    ROLLED for (u32 distance = channels; distance < params.lanes; distance *= 2) {
      const Column earlier = shuffle_up(sum, distance);
      if (lane >= distance)
        sum = sum + earlier;
    }
    if (params.lanes - 1 - lane < channels)
      total_at(own_total) = Vectors<Column>::of(sum);
    // This also waits for those who still read the cells of the step before.
    if (__syncthreads_or(has_misfit))
      return false;

    ROLLED for (u32 other = first_total; other < own_total; other += channels * TOTAL_BYTES) sum =
        sum + Vectors<Column>(total_at(other)).value();
    const Column before = sum - columns[RUN - 1];
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const Column prefix = i + 1 < RUN ? before + columns[i] : sum;
      UNROLLED for (u32 group = 0; group < ROWS / GROUP; group++)
          store_group(group, threadIdx.x * CHUNK_BYTES + i * params.plane_bytes, prefix);
    }
    __syncthreads();
    return true;
  }

  DEVICE void store_group(u32 group, u32 offset, const Column &column) const {
    Group rows;
    UNROLLED for (u32 row = 0; row < GROUP; row++) rows.rows[row] = column.rows[group * GROUP + row];
    const auto vectors = Vectors<Group>::of(rows);
    UNROLLED for (u32 i = 0; i < vectors.COUNT; i++) vector_at(group * vectors.COUNT + i, offset) = vectors.at[i];
  }
};
