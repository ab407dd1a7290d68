// For small windows and short rows, where one result's elements are too few to fill vectors. A team takes a segment of
// one row of windows. It reduces the segment's columns in registers, with vector loads, leaves their states in shared
// memory, and then gives each thread whole windows to finish.
#include "team.cuh"

using R = REDUCER;

template <class R> struct Columns {
  using Vector = Chunk<typename R::Element>;
  using State = typename R::State;
  static constexpr u32 SLOTS = Vector::SLOTS, SIZE = sizeof(typename R::Element);
  // A thread has this many chunks of a row, a team's width apart, and loads this many rows at once.
  static constexpr u32 CHUNKS =
      lesser<u32>(greater<u32>(TILE_STATE_BYTES / (SLOTS * sizeof(State)), 1), LOADS_IN_FLIGHT);
  static constexpr u32 ROWS = LOADS_IN_FLIGHT / CHUNKS;
  using Shared = SharedStates<State, NARROW_BLOCK * CHUNKS * SLOTS, SLOTS>;
  State states[CHUNKS][SLOTS];

  // Reduces `rows` rows of `len` elements. `index_of(e)` is the index of the first row's element e.
  template <class IndexOf>
  DEVICE void reduce(const TileParams &params, const char *row, u32 rows, int len, u32 member, IndexOf index_of) {
    const Job &job = params.job;
    const u32 team = 1 << params.team_log2;
    const i64 stride = job.outer.tap_stride;
    const int bytes = len * SIZE - member * CHUNK_BYTES, apart = team * CHUNK_BYTES;
    const char *at = opaque(row + member * CHUNK_BYTES), *last_row = at + (i64(rows) - 1) * stride;
    const Loads loads = loads_between<typename R::Element>(job, params.aligned, lesser(at, last_row),
                                                           greater(at, last_row) + (CHUNKS - 1) * apart);
    UNROLLED for (u32 i = 0; i < CHUNKS * SLOTS; i++) states[i / SLOTS][i % SLOTS] = R::identity();

    Vector loaded[ROWS * CHUNKS] = {};
    ROLLED for (u32 done = 0; done < rows; done += ROWS, at = opaque(at + ROWS * stride)) {
      const u32 left = rows - done;
      load_chunks(loaded, loads, [&](u32 i) {
        const u32 offset = i % CHUNKS * apart;
        return Span{at + i / CHUNKS * stride + offset, i / CHUNKS == 0 || i / CHUNKS < left ? bytes - int(offset) : 0};
      });
      UNROLLED for (u32 i = 0; i < ROWS * CHUNKS; i++) {
        if (i / CHUNKS > 0 && i / CHUNKS >= left)
          break;
        const i64 row_index = i64(done + i / CHUNKS) * job.outer.tap_weight;
        UNROLLED for (u32 slot = 0; slot < SLOTS; slot++)
            add_term<R>(job, states[i % CHUNKS][slot], term_in<R>(job, loaded[i], slot),
                        row_index + index_of((i % CHUNKS * team + member) * SLOTS + slot));
      }
    }
  }

  // Merges neighbours `folds` times over, and writes the LEFT or fewer states that remain of each chunk.
  template <u32 LEFT = SLOTS> DEVICE void share(Shared &shared, u32 first_chunk, u32 team, u32 folds) {
    if constexpr (LEFT > 1) {
      if (folds > 0) {
        UNROLLED for (auto &chunk : states) {
          UNROLLED for (u32 i = 0; i < LEFT / 2; i++) chunk[i] = R::merge(chunk[2 * i], chunk[2 * i + 1]);
        }
        return share<LEFT / 2>(shared, first_chunk, team, folds - 1);
      }
    }
    UNROLLED for (u32 i = 0; i < CHUNKS; i++) shared.template write<LEFT>((first_chunk + i * team) * LEFT, states[i]);
  }
};

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, resident_blocks(sizeof(Columns<R>)))
    KERNEL_NAME(const __grid_constant__ TileParams params, char *) {
  using Tile = Columns<R>;
  __shared__ Tile::Shared shared;
  const Job &job = params.job;
  const u32 team = 1 << params.team_log2, member = threadIdx.x & (team - 1);
  const int lanes = job.lanes.len;
  const auto whole_pixels = [&](u32 elements) { return int(__umulhi(2 * elements, params.lanes_reciprocal)); };
  u32 number = thread_in_grid() >> params.team_log2;
  const bool live = number < params.teams;
  number = live ? number : 0;
  const u32 segment = take_digit(number, params.segments), row = take_digit(number, job.outer.results);
  const Place place = {0, u64(segment) * params.windows, row, number};

  // From here on, positions count from the segment's first real one, and fit an int.
  const int windows = lesser<u64>(job.inner.results.value - place.inner, params.windows);
  const int size = job.inner.size, step = job.inner.step, reach = (windows - 1) * step + size;
  const i64 segment_start = job.inner.start + i64(place.inner) * u32(step), origin = greater<i64>(segment_start, 0);
  const int start = segment_start - origin, end = lesser<i64>(start + reach, job.inner.len - origin);
  const Taps rows = taps_of(job.outer, row);
  const Region region = region_of(job, place, {origin, 0, 0}, rows);
  // Loads begin this many elements early, at a whole number of chunks into the row.
  const int lead = u32(origin) * lanes % Tile::SLOTS;

  Tile columns;
  columns.reduce(params, region.origin - lead * Tile::SIZE, live ? rows.count : 0, lead + end * lanes, member,
                 [&](u32 element) { return region.index + whole_pixels(element - lead) * job.inner.index_weight; });
  const u32 first_chunk = (threadIdx.x - member) * Tile::CHUNKS;
  columns.share(shared, first_chunk + member, team, params.fold_log2);
  if (team > WARP)
    __syncthreads();
  else
    __syncwarp();

  // A position's place among the shared states. Only a single lane is ever folded.
  const auto states_in = [&](int positions) { return positions * lanes >> params.fold_log2; };
  const int first_state = (first_chunk * Tile::SLOTS + lead) >> params.fold_log2,
            end_state = first_state + states_in(end);
  const int start_state = first_state + states_in(start), state_step = states_in(step), state_size = states_in(size);
  const int counted_start = greater<i64>(start, job.inner.counted_start - origin);
  const int counted_end = lesser<i64>(start + reach, job.inner.counted_end - origin);
  const Target first_target = target_of(job, place, {0, 1, 1}, rows);
  const u32 results = live ? windows * lanes : 0;
  // All lanes must stay while a result may need the warp to redo it.
  const u32 stop = R::ALWAYS_SETTLES ? results : params.windows * lanes + member;
  ROLLED for (u32 result = member; result < stop; result += team) {
    const bool wanted = R::ALWAYS_SETTLES || result < results;
    const int window = whole_pixels(result), lane = result - window * lanes;
    R::State state = R::identity();
    if (wanted) {
      const int left = start_state + window * state_step, right = lesser(left + state_size, end_state);
      state = shared.template merged<R>(greater(left, first_state) + lane, right, lanes);
    }
    Target target = moved(job, first_target, lane, window);
    const int left = start + window * step;
    target.elements *= u32(lesser(left + size, end) - greater(left, 0));
    if (job.is_mean)
      target.divisor *= u32(lesser(left + size, counted_end) - greater(left, counted_start));
    finish_warp<R>(job, wanted, state, target, [&] { return result_at(job, place) + result; });
  }
}
