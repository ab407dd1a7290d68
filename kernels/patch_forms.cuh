// The ways in which a thread of `patch` takes one row of the input, for windows of SIZE x SIZE that lie STEP apart:
//
//   LANES, WINDOWS            how many of each it has results for
//   Row, ROW_WORDS            what it loads, and the registers that this takes
//   load(into, row, stride)   `stride` is the input's from row to row
//   term(job, row, result, tap)
//
// A tap in the padding reads the nearest element instead. That lies in the same window, so it changes no extreme.
// Later launches overwrite the sums that it spoils.
#pragma once
#include "reducer.cuh"

// The window's row that starts at the position `first`. `line` is the address of the position 0 in the first row.
template <int TAPS> struct TapAddresses {
  const char *at[TAPS];

  DEVICE TapAddresses(const PatchParams &params, const char *line, int first) {
    const Job &job = params.job;
    UNROLLED for (int tap = 0; tap < TAPS; tap++) at[tap] =
        stepped(line, clamped(first + tap, job.inner.len), job.inner.stride);
  }
};

// One result, from single elements at any addresses. Neighbouring threads share their cache lines.
template <class R, int SIZE, int STEP> struct ElementForm : TapAddresses<SIZE> {
  using TapAddresses<SIZE>::TapAddresses;
  static constexpr int LANES = 1, WINDOWS = 1, ROW_WORDS = SIZE;
  using Row = WordOf<typename R::Element>[SIZE];

  DEVICE void load(Row &words, int row, int stride) const {
    UNROLLED for (int tap = 0; tap < SIZE; tap++) words[tap] =
        load_element<typename R::Element>(stepped(this->at[tap], row, stride));
  }

  DEVICE typename R::Term term(const Job &job, const Row &words, int, int tap) const {
    return R::term(job, words[tap], 0);
  }
};

// An aligned chunk of lanes.
template <class R, int SIZE, int STEP> struct LanesForm : TapAddresses<SIZE> {
  using TapAddresses<SIZE>::TapAddresses;
  using Vector = Chunk<typename R::Element>;
  static constexpr int LANES = Vector::SLOTS, WINDOWS = 1, ROW_WORDS = SIZE * Vector::WORDS;
  using Row = Vector[SIZE];

  DEVICE void load(Row &chunks, int row, int stride) const {
    UNROLLED for (int tap = 0; tap < SIZE; tap++) chunks[tap] = Vector::load(stepped(this->at[tap], row, stride));
  }

  DEVICE typename R::Term term(const Job &job, const Row &chunks, int result, int tap) const {
    return term_in<R>(job, chunks[tap], result);
  }
};

// The windows that end in an aligned chunk of a single lane. The first may start one element before it.
template <class R, int SIZE, int STEP> struct RunForm {
  using Vector = Chunk<typename R::Element>;
  static constexpr int LEAD = SIZE - STEP, LANES = 1, WINDOWS = Vector::SLOTS / STEP, ROW_WORDS = Vector::WORDS + LEAD;
  static_assert(LEAD <= 1);
  struct Row {
    Vector chunk;
    typename Vector::Word before;
  };
  const char *chunk, *before;

  DEVICE RunForm(const PatchParams &, const char *line, int first)
      : chunk(stepped(line, first + LEAD, sizeof(typename R::Element))),
        before(stepped(line, greater(first, 0), sizeof(typename R::Element))) {}

  DEVICE void load(Row &loaded, int row, int stride) const {
    loaded.chunk = Vector::load(stepped(chunk, row, stride));
    loaded.before = LEAD ? load_element<typename R::Element>(stepped(before, row, stride)) : 0;
  }

  DEVICE typename R::Term term(const Job &job, const Row &row, int result, int tap) const {
    const int slot = result * STEP + tap - LEAD;
    return slot < 0 ? R::term(job, row.before, 0) : term_in<R>(job, row.chunk, slot);
  }
};

// The 3 x 3 windows around each element of an aligned chunk, where a pixel has at most a word's bytes. The job's inner
// axis runs through all the lanes.
template <class R, int SIZE, int STEP> struct CentredForm {
  static_assert(SIZE == 3 && STEP == 1);
  using Vector = Chunk<typename R::Element>;
  static constexpr int LANES = 1, WINDOWS = Vector::SLOTS, ROW_WORDS = greater(Vector::WORDS + 2, WINDOWS * 3 / 4);
  using Row = u32[Vector::WORDS + 2];
  const char *chunk, *before, *after;
  u32 pixel_bits;
  // At a row's end, these shifts turn its last word into one that repeats its last pixel.
  u32 before_shift, after_shift;

  DEVICE CentredForm(const PatchParams &params, const char *line, int first)
      : chunk(stepped(line, first + 1, sizeof(typename R::Element))),
        pixel_bits(Vector::SLOTS_PER_WORD > 1 ? params.pixel_bits : 32) {
    const bool is_first = first < 0, is_last = first + 1 + WINDOWS == int(params.job.inner.len);
    before = is_first ? chunk : chunk - sizeof(u32);
    after = chunk + (is_last ? CHUNK_BYTES - sizeof(u32) : CHUNK_BYTES);
    before_shift = is_first ? 32 - pixel_bits : 0;
    after_shift = is_last ? 32 - pixel_bits : 0;
  }

  DEVICE void load(Row &words, int row, int stride) const {
    const Vector loaded = Vector::load(stepped(chunk, row, stride));
    UNROLLED for (int i = 0; i < Vector::WORDS; i++) words[i + 1] = loaded.words[i];
    words[0] = load_element<u32>(stepped(before, row, stride)) << before_shift;
    words[Vector::WORDS + 1] = load_element<u32>(stepped(after, row, stride)) >> after_shift;
  }

  DEVICE typename R::Term term(const Job &job, const Row &words, int result, int tap) const {
    const int at = result / Vector::SLOTS_PER_WORD + 1;
    const u32 word = tap == 1 || Vector::SLOTS_PER_WORD == 1 ? words[at + tap - 1]
                     : tap == 0 ? __funnelshift_r(words[at - 1], words[at], 32 - pixel_bits)
                                : __funnelshift_l(words[at], words[at + 1], 32 - pixel_bits);
    return R::term(job, word, result % Vector::SLOTS_PER_WORD);
  }
};
