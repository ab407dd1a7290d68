// What a thread of `sliding_sums` reads, and in which order.
#pragma once
#include "blocks/reader.cuh"
#include "traversals/sliding_sums/tile.cuh"

// A thread's run of pixels.
struct Source {
  // Of the first pixel, at the position 0.
  const char *origin;
  // A bit for each that exists, repeated for each row.
  u32 pixels;
  // In a line, positions from a row's start to the run's.
  u32 lead;
  // How many runs lie from this one to the gap's end; 0 outside the gap.
  u32 gap_left;

  DEVICE Source(const Params &params, const Tile &tile) {
    const Job &job = params.job;
    const Seat seat(params);
    u32 map = seat.run;
    const u32 run = take_digit(map, params.map_runs), before_right = params.left_runs + params.gap_runs;
    const bool is_in_gap = run - params.left_runs < params.gap_runs;
    const i64 pixel = is_line(params)      ? tile.left
                      : run < before_right ? tile.left + RUN * run
                                           : tile.right + RUN * (run - before_right);
    const Place place = {tile.first.channel + seat.channel, u64(pixel), 0, tile.first.batch + map};
    lead = RUN * run * params.spacing;
    origin = reinterpret_cast<const char *>(job.data + weigh<&Axis::stride>(job, place) + lead * job.outer.stride);
    const bool exists =
        seat.exists && map < params.maps && place.batch < u64(job.batch.len) && place.channel < u64(job.channels.len);
    const i64 left = greater<i64>((is_in_gap ? lesser(tile.right, tile.end) : tile.end) - pixel, 0);
    pixels = !exists ? 0 : is_line(params) ? ~0u : ((1 << lesser<i64>(left, RUN)) - 1) * (~0u / ((1 << RUN) - 1));
    gap_left = is_in_gap ? left / RUN : 0;
  }

  DEVICE bool reads_vectors(const Params &params) const { return params.loads_vectors && pixels + 1 <= 1; }
};

// Counts through the reads of a *step*, which takes ROWS rows of results. Each read has one tap of each row.
template <u32 ROWS> class Schedule {
public:
  // Where the read's first row lies on the outer axis, and this thread's run there.
  i64 position;
  const char *at;
  // The end of all that may be read.
  i64 end;
  // Which of its runs a thread of the gap reads.
  u32 fold = ~0u;
  // The first step takes the whole window that comes before the first result, and nothing leaves.
  bool is_filling = true;

  // For the band's results from `done` on. `advance` then gives the first read.
  DEVICE Schedule(const Params &params, const Tile &tile, const Source &source, u32 done) {
    const Axis &axis = params.job.outer;
    const i64 start = window_start(axis, tile.first.outer + done) - axis.step;
    position = axis.step <= axis.size ? greater<i64>(start, 0) : start;
    at = source.origin + position * axis.stride;
    end = lesser(start + axis.size, axis.len);
    entry = start + params.reach;
    last_end = Tile::end_of(axis, tile.first.outer + tile.results - 1);
  }

  // The same, such that `advance` gives this step's first read again.
  DEVICE Schedule rewound() const {
    Schedule before = *this;
    before.fold = ~0u;
    return before;
  }

  // Makes the first step take all that the band reads.
  DEVICE void fill_to_the_end() { end = last_end; }

  // Returns whether the next read belongs to the same step.
  DEVICE bool advance(const Params &params) {
    if (++fold < params.folds)
      return true;
    fold = 0;
    if (++tap < params.taps) {
      move(1, params.job.outer.stride);
      return true;
    }
    tap = 0;
    move(ROWS * params.pitch - (params.taps - 1),
         ROWS * params.row_bytes - (params.taps - 1) * params.job.outer.stride);
    if (!is_filling)
      return false;
    if (position < end)
      return true;
    is_filling = false;
    move(entry - position, (entry - position) * params.job.outer.stride);
    end = last_end;
    return false;
  }

  // Whether all of the block's reads lie within the input, those that leave too.
  DEVICE bool is_inside(const Params &params) const {
    return position >= (is_filling ? 0 : params.reach) && position + ROWS * params.pitch <= end;
  }

private:
  u32 tap = 0;
  i64 entry, last_end;

  DEVICE void move(i64 positions, i64 bytes) {
    position += positions;
    at = opaque(at + bytes);
  }
};

// A bit for each pixel of a run in some rows that lies in [0, end), row by row.
OUT_OF_LINE u32 pixels_within(i64 first, i64 end, i64 pitch, u32 spacing, u32 rows) {
  const u32 together = spacing ? 1 : RUN;
  u32 bits = 0;
  ROLLED for (u32 row = 0; row < rows && first < end; row++, first += pitch) {
    ROLLED for (u32 i = 0; i < RUN; i += together) bits |=
        first + i * spacing >= 0 && first + i * spacing < end ? ((1 << together) - 1) << (RUN * row + i) : 0;
  }
  return bits;
}

// The elements that enter the windows with one read, and those that leave them. What lies outside the input is 0.
template <u32 ROWS> class Exchange {
public:
  DEVICE Exchange(const Params &params, const Source &source)
      : params(params), source(source), are_packed(source.reads_vectors(params)) {}

  DEVICE void request(const Schedule<ROWS> &schedule) {
    const char *at = schedule.at;
    u32 enters = source.pixels;
    if (schedule.fold > 0) {
      at += schedule.fold * params.fold_bytes;
      enters = schedule.fold * params.gap_runs < source.gap_left ? enters : 0;
    }
    u32 leaves = schedule.is_filling ? 0 : enters;
    if (!schedule.is_inside(params)) {
      const i64 first = schedule.position + source.lead;
      enters &= pixels_within(first, schedule.end, params.pitch, params.spacing, ROWS);
      leaves &= pixels_within(first - params.reach, schedule.end, params.pitch, params.spacing, ROWS);
    }
    if (are_packed) {
      read_vectors<Caching::KEEP>(entering, at, enters);
      read_vectors<Caching::STREAM>(leaving, at - params.reach_bytes, leaves);
    } else {
      read_elements(entering, at, enters);
      read_elements(leaving, at - params.reach_bytes, leaves);
    }
  }

  // Calls `use(row, pixel, entering, leaving)` for each element. A `use` that IS_BRIEF is compiled for each slot.
  template <bool IS_BRIEF, class Use> DEVICE void receive(Use use) const {
    const auto use_all = [&](auto element_of) {
      UNROLLED for (u32 row = 0; row < ROWS; row++) {
        UNROLLED for (u32 i = 0; i < RUN; i++) use(row, i, element_of(entering[row], i), element_of(leaving[row], i));
      }
    };
    if constexpr (!IS_BRIEF || SLOTS_PER_WORD<E> == 1)
      use_all([&](const auto &run, u32 i) { return run.unpacked(i, are_packed); });
    else if (are_packed)
      use_all([](const auto &run, u32 i) { return run.element(i, true); });
    else
      use_all([](const auto &run, u32 i) { return run.element(i, false); });
  }

private:
  using Runs = Loaded<E, RUN>[ROWS];
  const Params &params;
  const Source &source;
  const bool are_packed;
  Runs entering = {}, leaving = {};

  template <Caching CACHING> DEVICE void read_vectors(Runs &runs, const char *at, u32 real) {
    UNROLLED for (u32 row = 0; row < ROWS; row++) runs[row].template read_packed<CACHING>(advance(at, params.row_bytes),
                                                                                          real >> RUN * row & 1);
  }

  DEVICE void read_elements(Runs &runs, const char *at, u32 real) {
    UNROLLED for (u32 row = 0; row < ROWS; row++) runs[row].read(advance(at, params.row_bytes), params.pixel_bytes,
                                                                 MaskedValues{real >> RUN * row});
  }
};
