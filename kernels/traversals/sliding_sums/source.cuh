// What a thread of `sliding_sums` reads, and in which order.
#pragma once
#include "blocks/sieve.cuh"
#include "reducers/fixed_point/sifted_tier.cuh"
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
  bool reads_vectors;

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
    const bool exists =
        seat.exists && map < params.maps && place.batch < u64(job.batch.len) && place.channel < u64(job.channels.len);
    const i64 left = greater<i64>((is_in_gap ? lesser(tile.right, tile.end) : tile.end) - pixel, 0);
    pixels = !exists ? 0 : is_line(params) ? ~0u : ((1 << lesser<i64>(left, RUN)) - 1) * (~0u / ((1 << RUN) - 1));
    gap_left = is_in_gap ? left / RUN : 0;
    lead = RUN * run * params.spacing;

    // A thread without pixels is in no window. It reads the tile's first run, so that its warp need not diverge.
    const Place read = pixels ? place : Place{tile.first.channel, u64(tile.left), 0, tile.first.batch};
    origin = reinterpret_cast<const char *>(job.data + weigh<&Axis::stride>(job, read) + lead * job.outer.stride);
    reads_vectors = params.loads_vectors && (pixels ? pixels == ~0u : tile.end - tile.left >= RUN);
  }
};

// Counts through the reads of a *step*, which takes ROWS rows of results. Each read has one tap of each row.
// Positions count from the start of the window before the first result.
template <u32 ROWS> class Schedule {
public:
  // This thread's run at the position 0.
  const char *origin;
  // The positions that may be read.
  Range<int> real;
  // That of the read's first row.
  int position;
  // Which of its runs a thread of the gap reads.
  u32 fold = 0;
  // The first step takes that whole window, and nothing leaves.
  bool is_filling = true;
  // As the source says.
  bool reads_vectors;

  // For some of the band's results.
  DEVICE Schedule(const Params &params, const Tile &tile, const Source &source, Range<u32> results)
      : reads_vectors(source.reads_vectors) {
    const Axis &axis = params.job.outer;
    const i64 zero = params.start + (i64(tile.first.outer + results.first) - 1) * axis.step;
    origin = opaque(source.origin + zero * axis.stride);
    last_end = pinned<int>(lesser(results.size() * axis.step + params.size, axis.len - zero));
    real = {pinned<int>(greater<i64>(-zero, 0)), lesser<int>(params.size, last_end)};
    position = axis.step <= params.size ? real.first : 0;
  }

  // The same, such that `advance` gives this read again.
  DEVICE Schedule rewound() const {
    Schedule before = *this;
    before.fold = ~0u;
    return before;
  }

  // Makes the first step take all that the results read.
  DEVICE void fill_to_the_end() { real.end = last_end; }

  // Moves on to the next read, and returns whether that belongs to the same step.
  DEVICE bool advance(const Params &params) {
    if (++fold < params.folds)
      return true;
    fold = 0;
    position++;
    if (++tap < params.taps)
      return true;
    tap = 0;
    position += ROWS * params.pitch - params.taps;
    if (!is_filling)
      return false;
    if (position < real.end)
      return true;
    is_filling = false;
    position = params.reach;
    real.end = last_end;
    return false;
  }

  // Whether all of the block's reads lie within the input, those that leave too.
  DEVICE bool is_inside(const Params &params) const {
    return position - (is_filling ? 0 : params.reach) >= real.first && position + int(ROWS) * params.pitch <= real.end;
  }

private:
  u32 tap = 0;
  int last_end;
};

// A bit for each pixel of a run in some rows that lies in `real`, row by row.
DEVICE u32 pixels_within(int first, Range<int> real, int pitch, u32 spacing, u32 rows) {
  const u32 together = spacing ? 1 : RUN;
  u32 bits = 0;
  ROLLED for (u32 row = 0; row < rows && first < real.end; row++, first += pitch) {
    ROLLED for (u32 i = 0; i < RUN; i += together) {
      if (const int position = first + i * spacing; position >= real.first && position < real.end)
        bits |= ((1 << together) - 1) << (RUN * row + i);
    }
  }
  return bits;
}

// A run as it was loaded, for a kernel that sifts. It is always packed.
class SiftedRun {
  static constexpr u32 COUNT = lesser<u32>(RUN, Chunk<E>::SLOTS), PER_WORD = SLOTS_PER_WORD<E>;
  Unit<E, COUNT> units[RUN / COUNT];

public:
  template <Caching CACHING> DEVICE void read_packed(const char *at) {
    read_units<CACHING>(units, ~0u, [&](u32 i) { return at + i * CHUNK_BYTES; });
  }

  // Those that have a bit in `wanted`. Rows are never merged under windows that overlap.
  DEVICE void read(const char *at, i64 stride, u32 wanted) {
    UNROLLED for (u32 i = 0; i < RUN / COUNT; i++) units[i] =
        read_scattered<E, COUNT, true>(at + i * COUNT * stride, stride, wanted >> i * COUNT & ((1 << COUNT) - 1));
  }

  DEVICE SiftedElement<E> element(u32 i) const {
    const u32 word = i % COUNT / PER_WORD, slot = i % PER_WORD;
    return {element_in<E>(units[i / COUNT].filled(word, 0), slot),
            u32(units[i / COUNT].ones(word) >> 8 * sizeof(E) * slot) & 1};
  }
};

// The elements that enter the windows with one read, and those that leave them. What lies outside the input is 0.
template <u32 ROWS> class Exchange {
public:
  // Starts the loads.
  DEVICE void request(const Params &params, const Source &source, const Schedule<ROWS> &schedule) {
    const bool is_inside = schedule.is_inside(params);
    const int stride = params.job.outer.stride;
    const auto position = [&](u32 row) { return schedule.position + int(row) * params.pitch; };
    if ((are_packed = is_inside && schedule.reads_vectors)) {
      const auto address = [&](u32 row, int back) { return stepped(schedule.origin, position(row) - back, stride); };
      UNROLLED for (u32 row = 0; row < ROWS; row++) entering[row].template read_packed<Caching::KEEP>(address(row, 0));
      // They are still 0 while the windows fill.
      if (!schedule.is_filling) {
        UNROLLED for (u32 row = 0; row < ROWS; row++) leaving[row].template read_packed<Caching::STREAM>(
            address(row, params.reach));
      }
      return;
    }

    const char *origin = schedule.origin;
    u32 enters = source.pixels;
    if (schedule.fold > 0) {
      origin += schedule.fold * params.fold_bytes;
      enters = schedule.fold * params.gap_runs < source.gap_left ? enters : 0;
    }
    u32 leaves = schedule.is_filling ? 0 : enters;
    if (!is_inside) {
      const int first = schedule.position + source.lead;
      enters &= pixels_within(first, schedule.real, params.pitch, params.spacing, ROWS);
      leaves &= pixels_within(first - params.reach, schedule.real, params.pitch, params.spacing, ROWS);
    }
    const char *pixels[RUN];
    UNROLLED for (const char *&pixel : pixels) pixel = advance(origin, params.pixel_bytes);
    const auto read = [&](auto &run, int position, u32 real) {
      if constexpr (SIFTS)
        run.read(stepped(pixels[0], position, stride), params.pixel_bytes, real);
      else
        run.read(MaskedValues{real}, [&](u32 i) { return stepped(pixels[i], position, stride); });
    };
    UNROLLED for (u32 row = 0; row < ROWS; row++) read(entering[row], position(row), enters >> RUN * row);
    UNROLLED for (u32 row = 0; row < ROWS; row++) read(leaving[row], position(row) - params.reach, leaves >> RUN * row);
  }

  // Calls `use(row, pixel, entering, leaving)` for each. A `use` that IS_BRIEF is compiled for each slot.
  template <bool IS_BRIEF, class Use> DEVICE void take_both(Use use) const {
    const auto use_all = [&](auto element_of) {
      UNROLLED for (u32 row = 0; row < ROWS; row++) {
        UNROLLED for (u32 i = 0; i < RUN; i++) use(row, i, element_of(entering[row], i), element_of(leaving[row], i));
      }
    };
    if constexpr (SIFTS)
      use_all([](const auto &run, u32 i) { return run.element(i); });
    else if constexpr (!IS_BRIEF || SLOTS_PER_WORD<E> == 1)
      use_all([&](const auto &run, u32 i) { return run.unpacked(i, are_packed); });
    else if (are_packed)
      use_all([](const auto &run, u32 i) { return run.element(i, true); });
    else
      use_all([](const auto &run, u32 i) { return run.element(i, false); });
  }

private:
  std::conditional_t<SIFTS, SiftedRun, Loaded<E, RUN>> entering[ROWS] = {}, leaving[ROWS] = {};
  bool are_packed = false;
};
