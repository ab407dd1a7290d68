// The ways in which a thread of `patch` takes one row of the input, for windows of SIZE x SIZE that lie STEP apart:
//
//   LANES, WINDOWS            how many of each it has results for
//   Row, ROW_WORDS            what it loads, and the registers that this takes
//   load(into, row, stride)   `stride` is the input's from row to row
//   term(job, row, result, tap)
//
// A tap in the padding reads the nearest element instead. That lies in the same window, so it changes no extreme.
#pragma once
#include "reducer.cuh"

// The window's row that starts at the position `first`. `line` is the address of the position 0 in the first row.
template <int TAPS> struct TapAddresses {
  const char *at[TAPS];

  DEVICE TapAddresses(const Job &job, const char *line, int first) {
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

  DEVICE static typename R::Term term(const Job &job, const Row &words, int, int tap) {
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

  DEVICE static typename R::Term term(const Job &job, const Row &chunks, int result, int tap) {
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

  DEVICE RunForm(const Job &, const char *line, int first)
      : chunk(stepped(line, first + LEAD, sizeof(typename R::Element))),
        before(stepped(line, greater(first, 0), sizeof(typename R::Element))) {}

  DEVICE void load(Row &loaded, int row, int stride) const {
    loaded.chunk = Vector::load(stepped(chunk, row, stride));
    loaded.before = LEAD ? load_element<typename R::Element>(stepped(before, row, stride)) : 0;
  }

  DEVICE static typename R::Term term(const Job &job, const Row &row, int result, int tap) {
    const int slot = result * STEP + tap - LEAD;
    return slot < 0 ? R::term(job, row.before, 0) : term_in<R>(job, row.chunk, slot);
  }
};
