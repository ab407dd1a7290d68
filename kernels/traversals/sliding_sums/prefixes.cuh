// The prefix sums along a step's rows, in shared memory. The sum of any range of columns is the difference of two.
#pragma once
#include "traversals/sliding_sums/source.cuh"

extern __shared__ uint4 shared_memory[];

// A sum for each of some rows.
template <class Sum, u32 ROWS> struct alignas(ROWS * sizeof(Sum) % CHUNK_BYTES ? sizeof(u64) : CHUNK_BYTES) Cell {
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

// Cells lie by group of rows, then by pixel of a run, then by thread. The padding after the threads is all zero, and
// sends neighbouring pixels to different banks.
DEVICE u32 cells_per_pixel() { return blockDim.x + SLIDING_SUM_PADDING; }

// That of the strip's columns up to this one, which may be -1.
DEVICE u32 cell_of(const Params &params, int column, u32 channel) {
  return column < 0 ? blockDim.x : column % RUN * cells_per_pixel() + Seat::thread_of(params, column / RUN, channel);
}

template <class Tier> class Prefixes {
public:
  static constexpr u32 ROWS = Tier::ROWS, GROUP = Tier::GROUP;
  using Column = Cell<typename Tier::Sum, ROWS>;
  using Group = Cell<typename Tier::Sum, GROUP>;
  static_assert(sizeof(Column) <= SLIDING_SUM_CELL_BYTES && ROWS % GROUP == 0);

  DEVICE explicit Prefixes(const Params &params) : params(params), channel(Seat(params).channel) {}

  // Makes all the reads of the schedule's step, and leaves the prefix sums of what they change. Returns false instead
  // if any thread's tier has met a misfit. The whole block calls it.
  //
  // Each read is requested while the one before is worked on, and so `exchange` holds the next step's first afterwards.
  // A new schedule begins with an empty one.
  DEVICE bool take_step(Tier &tier, Schedule<ROWS> &schedule, Exchange<ROWS> &exchange) const {
    Column columns[RUN] = {};
    bool continues;
    ROLLED do {
      exchange.template receive<Tier::IS_BRIEF>(
          [&](u32 row, u32 i, auto entering, auto leaving) { tier.exchange(columns[i].rows[row], entering, leaving); });
      continues = schedule.advance(params);
      exchange.request(schedule);
    }
    while (continues)
      ;
    return scan(columns, tier.has_misfit());
  }

  DEVICE static Group &at(u32 group, u32 cell) {
    return reinterpret_cast<Group *>(shared_memory)[group * RUN * cells_per_pixel() + cell];
  }

private:
  const Params &params;
  const u32 channel;

  DEVICE bool scan(Column (&columns)[RUN], bool has_misfit) const {
    const u32 channels = params.channels.value, lanes = channels * u32(params.warp_runs.value), lane = lane_in_warp();
    UNROLLED for (u32 i = 1; i < RUN; i++) columns[i] = columns[i] + columns[i - 1];
    Column sum = columns[RUN - 1];
    ROLLED for (u32 distance = channels; distance < lanes; distance *= 2) {
      const Column earlier = shuffle_up(sum, distance);
      if (lane >= distance)
        sum = sum + earlier;
    }
    Column *const of_warps =
        reinterpret_cast<Column *>(shared_memory + cells_per_pixel() * (RUN * SLIDING_SUM_CELL_BYTES / CHUNK_BYTES)) +
        channel;
    const Column *const own = of_warps + threadIdx.x / WARP * channels;
    if (lanes - 1 - lane < channels)
      *const_cast<Column *>(own) = sum;
    // This also waits for those who still read the cells of the step before.
    if (__syncthreads_or(has_misfit))
      return false;

    ROLLED for (const Column *other = of_warps; other < own; other += channels) sum = sum + *other;
    const Column before = sum - columns[RUN - 1];
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      const Column prefix = i + 1 < RUN ? before + columns[i] : sum;
      UNROLLED for (u32 group = 0; group < ROWS / GROUP; group++)
          store_group(at(group, i * cells_per_pixel() + threadIdx.x), prefix, group);
    }
    if (threadIdx.x < ROWS / GROUP)
      at(threadIdx.x, blockDim.x) = {};
    __syncthreads();
    return true;
  }

  DEVICE static void store_group(Group &to, const Column &from, u32 group) {
    Group cell;
    UNROLLED for (u32 row = 0; row < GROUP; row++) cell.rows[row] = from.rows[group * GROUP + row];
    to = cell;
  }
};
