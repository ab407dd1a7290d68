// The ways in which a thread of `stencil` takes one row of the input, for windows of SIZE x SIZE that lie STEP apart:
//
//   CHANNELS, WINDOWS         how many of each it has results for
//   Row, ROW_WORDS            what it reads, and the registers that this takes
//   read(into, row, stride)   `stride` is the input's from row to row
//   tap(row, result, tap)     one element of that
//
// A tap in the padding reads another of the same window instead, which changes no extreme.
// Later launches overwrite the sums that it spoils.
#pragma once
#include "blocks/sieve.cuh"
#include "core/window.cuh"

// The window's row that starts at the position `first`. `line` is the address of the position 0 in the first row.
// A tap that stands for padding comes last, and so loses its tie of indices.
template <int TAPS> struct TapAddresses {
  const char *at[TAPS];
  Indices indices;

  DEVICE TapAddresses(const StencilParams &params, const char *line, int first) {
    const Axis &axis = params.job.inner;
    const int low = nearest_real(first, axis.len), high = nearest_real(first + TAPS - 1, axis.len);
    UNROLLED for (int tap = 0; tap < TAPS; tap++) at[tap] = stepped(line, lesser(low + tap, high), axis.stride);
    indices = {low * axis.index_weight, axis.index_weight};
  }
};

// One result, from single elements at any addresses. Neighbouring threads share their cache lines.
template <class R, int SIZE, int STEP> struct ElementForm : TapAddresses<SIZE> {
  using E = typename R::Element;
  using TapAddresses<SIZE>::TapAddresses;
  static constexpr int CHANNELS = 1, WINDOWS = 1, ROW_WORDS = SIZE * sizeof(WordOf<E>) / sizeof(u32);
  using Row = Fragment<E, SIZE, 1>;

  DEVICE void read(Row &taps, int row, int stride) const {
    taps.first_slot = 0;
    UNROLLED for (int tap = 0; tap < SIZE; tap++) taps.words[tap] = load<E>(stepped(this->at[tap], row, stride));
  }

  DEVICE OneElement<E> tap(const Row &taps, int, int tap) const { return element_in<E>(taps.words[tap]); }
};

// An aligned chunk of channels.
template <class R, int SIZE, int STEP> struct ChannelsForm : TapAddresses<SIZE> {
  using E = typename R::Element;
  using TapAddresses<SIZE>::TapAddresses;
  static constexpr int CHANNELS = Chunk<E>::SLOTS, WINDOWS = 1, ROW_WORDS = SIZE * Chunk<E>::WORDS;
  using Row = Chunk<E>[SIZE];

  DEVICE void read(Row &chunks, int row, int stride) const {
    UNROLLED for (int tap = 0; tap < SIZE; tap++) chunks[tap] = load<Chunk<E>>(stepped(this->at[tap], row, stride));
  }

  DEVICE OneElement<E> tap(const Row &chunks, int result, int tap) const { return element_in(chunks[tap], result); }
};

// The windows that end in an aligned chunk of a single channel. The first may start one element before it.
template <class R, int SIZE, int STEP> struct RunForm {
  using E = typename R::Element;
  static constexpr int LEAD = SIZE - STEP, CHANNELS = 1, WINDOWS = Chunk<E>::SLOTS / STEP,
                       ROW_WORDS = Chunk<E>::WORDS + LEAD;
  static_assert(LEAD <= 1);
  struct Row {
    Chunk<E> chunk;
    WordOf<E> before;
  };
  const char *chunk, *before;

  DEVICE RunForm(const StencilParams &, const char *line, int first)
      : chunk(stepped(line, first + LEAD, sizeof(E))), before(stepped(line, greater(first, 0), sizeof(E))) {}

  DEVICE void read(Row &loaded, int row, int stride) const {
    loaded.chunk = load<Chunk<E>>(stepped(chunk, row, stride));
    loaded.before = LEAD ? load<E>(stepped(before, row, stride)) : 0;
  }

  DEVICE OneElement<E> tap(const Row &row, int result, int tap) const {
    const int slot = result * STEP + tap - LEAD;
    return slot < 0 ? element_in<E>(row.before) : element_in(row.chunk, slot);
  }
};

// The same behind a sieve, for windows that lie side by side. It reads all of a lap's rows at once.
template <class R, int SIZE, int STEP> struct SiftedRunForm {
  using E = typename R::Element;
  static_assert(SIZE == STEP);
  static constexpr int CHANNELS = 1, WINDOWS = Chunk<E>::SLOTS / STEP, ROW_WORDS = Chunk<E>::WORDS;
  using Row = Chunks<E, 1, SiftedValues<E, Chunk<E>::WORDS, SLOTS_PER_WORD<E>>>;
  const char *chunk;
  WordOf<E> filler;

  DEVICE SiftedRunForm(const StencilParams &params, const char *line, int first)
      : chunk(stepped(line, first, sizeof(E))), filler(params.job.filler) {}

  template <u32 N, class RowOf> DEVICE void read(Row (&loaded)[N], RowOf row_of, int stride) const {
    Unit<E, Chunk<E>::SLOTS> units[N];
    read_units<Caching::KEEP>(units, (1 << N) - 1, [&](u32 i) { return stepped(chunk, row_of(i), stride); });
    UNROLLED for (u32 i = 0; i < N; i++) loaded[i] = sifted<E, Chunk<E>::SLOTS, 1>({units[i]}, filler);
  }

  DEVICE Fragment<E, 1, 1, SiftedValues<E, 1, 1>> tap(const Row &row, int result, int tap) const {
    const int i = result * STEP + tap;
    return {{row.word(i)}, {{row.values.ones[i / SLOTS_PER_WORD<E>]}, u32(row.slot(i))}, row.slot(i)};
  }
};

// The 3 x 3 windows around each element of an aligned chunk, where a pixel has at most a word's bytes. The job's inner
// axis runs through all the channels.
template <class R, int SIZE, int STEP> struct CentredForm {
  using E = typename R::Element;
  static_assert(SIZE == 3 && STEP == 1);
  static constexpr int CHANNELS = 1, WINDOWS = Chunk<E>::SLOTS;
  // Many states, or large ones, leave room for fewer rows.
  static constexpr int ROW_WORDS = greater<int>(Chunk<E>::WORDS + 2, WINDOWS * sizeof(typename R::State) * 3 / 16);
  using Row = u32[Chunk<E>::WORDS + 2];
  const char *chunk, *before, *after;
  u32 pixel_bits;
  // At a row's end, these shifts turn its last word into one that repeats its last pixel.
  u32 before_shift, after_shift;

  DEVICE CentredForm(const StencilParams &params, const char *line, int first)
      : chunk(stepped(line, first + 1, sizeof(E))), pixel_bits(SLOTS_PER_WORD<E> > 1 ? params.pixel_bits : 32) {
    const bool is_first = first < 0, is_last = first + 1 + WINDOWS == int(params.job.inner.len);
    before = is_first ? chunk : chunk - sizeof(u32);
    after = chunk + (is_last ? CHUNK_BYTES - sizeof(u32) : CHUNK_BYTES);
    before_shift = is_first ? 32 - pixel_bits : 0;
    after_shift = is_last ? 32 - pixel_bits : 0;
  }

  DEVICE void read(Row &words, int row, int stride) const {
    const Chunk<E> loaded = load<Chunk<E>>(stepped(chunk, row, stride));
    UNROLLED for (int i = 0; i < Chunk<E>::WORDS; i++) words[i + 1] = loaded.words[i];
    words[0] = load<u32>(stepped(before, row, stride)) << before_shift;
    words[Chunk<E>::WORDS + 1] = load<u32>(stepped(after, row, stride)) >> after_shift;
  }

  DEVICE OneElement<E> tap(const Row &words, int result, int tap) const {
    const int at = result / SLOTS_PER_WORD<E> + 1;
    const u32 word = tap == 1 || SLOTS_PER_WORD<E> == 1 ? words[at + tap - 1]
                     : tap == 0                         ? __funnelshift_r(words[at - 1], words[at], 32 - pixel_bits)
                                                        : __funnelshift_l(words[at], words[at + 1], 32 - pixel_bits);
    return element_in<E>(word, result % SLOTS_PER_WORD<E>);
  }
};
