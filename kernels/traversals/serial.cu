// A thread reduces one small result by itself. That suits reducers whose states are costly to merge and to finish: it
// merges none, and no lane idles while another finishes.
//
// A window's rows are read one after the other, in *units*: aligned vectors or words where the plan finds that all rows
// consist of such, and else single elements. Neighbouring threads share their cache lines.
#include "blocks/entry.cuh"
#include "blocks/unsettled.cuh"

using E = R::Element;
using Word = WordOf<E>;
// A round loads two fragments.
constexpr int WORDS = LOADS_IN_FLIGHT * Chunk<E>::WORDS / 2;

// Goes through a region's units.
class Walk {
public:
  DEVICE Walk(const Job &job, const Region &region, u32 units_in_row, i64 step)
      : at(region.origin), step(step), to_next_row(job.outer.tap_stride - (units_in_row - 1) * step),
        units_in_row(units_in_row), left_in_row(units_in_row) {}

  DEVICE const char *next() {
    const bool ends_row = --left_in_row == 0;
    left_in_row = ends_row ? units_in_row : left_in_row;
    return advance(at, ends_row ? to_next_row : step);
  }

private:
  const char *at;
  const i64 step, to_next_row;
  const u32 units_in_row;
  u32 left_in_row;
};

template <class Part, class Values>
DEVICE void load_units(Word (&words)[2 * WORDS], Walk &walk, Values values, Word filler) {
  constexpr int PER_UNIT = greater<int>(sizeof(Part) / sizeof(Word), 1);
  UNROLLED for (int i = 0; i < 2 * WORDS; i += PER_UNIT) {
    const char *const at = walk.next();
    UNROLLED for (int w = 0; w < PER_UNIT; w++) words[i + w] = filler;
    if constexpr (PER_UNIT == 1) {
      if (values.has(i))
        words[i] = load<Part>(at);
    } else if (values.has(i)) {
      const Part unit = load<Part>(at);
      memcpy(words + i, &unit, sizeof unit);
    }
  }
}

// Loads a round's units, as far as `left` words remain.
template <class Part> DEVICE void load_round(Word (&words)[2 * WORDS], Walk &walk, int left, Word filler) {
  // A full round needs no fillers, which would cost more instructions than its few vectors do.
  if (sizeof(Part) == CHUNK_BYTES && left >= 2 * WORDS)
    load_units<Part>(words, walk, AllValues(), filler);
  else
    load_units<Part>(words, walk, LeadingValues<>{left}, filler);
}

// Each word has TAKEN elements. `load(words, left)` fills a round.
template <int TAKEN, class State, class Load>
DEVICE void add_rounds(const Job &job, State &state, int left, Load load) {
  ROLLED for (; left > 0; left -= 2 * WORDS) {
    Word words[2 * WORDS];
    load(words, left);
    UNROLLED for (int first = 0; first < 2 * WORDS; first += WORDS) {
      Fragment<E, WORDS, TAKEN, LeadingValues<TAKEN>> fragment = {{}, {left - first}, 0};
      UNROLLED for (int i = 0; i < WORDS; i++) fragment.words[i] = words[first + i];
      if (first < left)
        R::add(job, state, fragment, {});
    }
  }
}

// Adds `left` units of COUNT elements through a sieve.
template <u32 COUNT> DEVICE void sift_rounds(const Job &job, R::State &state, int left, Walk &walk) {
  ROLLED for (; left > 0; left -= LOADS_IN_FLIGHT) {
    Unit<E, COUNT> units[LOADS_IN_FLIGHT];
    read_units<Caching::KEEP>(units, bits_of<LOADS_IN_FLIGHT, 1>(LeadingValues<>{left}),
                              [&](u32) { return walk.next(); });
    R::add(job, state, sifted(units, job.filler), {});
  }
}

template <class State> DEVICE State reduce(const SerialParams &params, const Region &region) {
  const Job &job = params.job;
  const u32 unit = params.unit_bytes, row_bytes = u32(region.inner) * sizeof(E), rows = region.outer;
  Walk walk(job, region, row_bytes >> (__ffs(unit) - 1), unit > sizeof(E) ? unit : job.inner.tap_stride);
  State state = R::identity();
  if constexpr (SIFTS) {
    const int units = rows * (row_bytes >> (__ffs(unit) - 1));
    if (unit == CHUNK_BYTES)
      sift_rounds<Chunk<E>::SLOTS>(job, state, units, walk);
    else if (sizeof(E) >= sizeof(Word) || unit == sizeof(Word))
      sift_rounds<SLOTS_PER_WORD<E>>(job, state, units, walk);
    else
      sift_rounds<1>(job, state, units, walk);
  } else if (unit >= sizeof(Word)) {
    add_rounds<SLOTS_PER_WORD<E>>(job, state, rows * row_bytes / sizeof(Word), [&](auto &words, int left) {
      if (unit == sizeof(uint4))
        load_round<uint4>(words, walk, left, job.filler);
      else if (unit > sizeof(Word))
        load_round<u64>(words, walk, left, job.filler);
      else
        load_round<Word>(words, walk, left, job.filler);
    });
  } else if constexpr (sizeof(E) < sizeof(Word)) {
    add_rounds<1>(job, state, rows * u32(region.inner),
                  [&](auto &words, int left) { load_round<E>(words, walk, left, job.filler); });
  }
  return state;
}

KERNEL(const __grid_constant__ SerialParams params, char *, const __grid_constant__ MembersOf<R> members,
       const __grid_constant__ KernelSieve sieve) {
  share_sieve(sieve);
  const Job &job = params.job;
  const u32 number = blockIdx.x * u32(WIDE_BLOCK) + threadIdx.x;
  Unsettled<R, bool> unsettled(members);
  if (number < u32(job.results)) {
    const Place place = place_of(job, number);
    const Taps inner = taps_of(job.inner, place.inner), outer = taps_of(job.outer, place.outer);
    const R::State state =
        params.unit_bytes ? reduce<R::State>(params, region_of(job, place, inner, outer)) : R::identity();
    constexpr bool IS_LARGE = sizeof state > 2 * CHUNK_BYTES;
    // Beside a large state this is worked out again, since what the registers cannot keep meanwhile would go all the
    // way to memory.
    const Place again = IS_LARGE ? place_of(job, pinned(number)) : place;
    unsettled.write(job, state,
                    IS_LARGE ? result_of(job, again).target : target_of(job, place, counts_of(job, inner, outer)));
  }
  unsettled.redo(job, [&] { return number; });
}
