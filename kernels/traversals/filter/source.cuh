// Reads the column down which a thread slides the window.
#pragma once
#include "blocks/part_of_word.cuh"
#include "traversals/filter/mask.cuh"

// Rows count from the top of the band's first window. Whatever lies outside the matrix or the band's windows is blank.
class ColumnReader {
public:
  // `line` has `params.delayed_rows` words for each of the block's threads.
  DEVICE ColumnReader(const FilterParams &params, const Column &column, Prepared *line)
      : params(params), job(params.job), line(line), oldest(threadIdx.x * sizeof(Prepared)) {
    const int first = params.first + column.left, top = job.outer.start + column.top;
    const int end = column.exists(job) ? params.real_end - first : 0;
    const Range<int> slots = Range<int>{params.real_first - first, end}.within(0, SLOTS);
    const char *const at = region_of(job, {0, 0, 0, column.map}, {}, {top, 0, 0}).origin + first * i64(sizeof(E));
    whole = Range<int>{-top, int(job.outer.len) - top}.within(0, column.rows + job.outer.size - 1);
    word = {opaque(at), slots.size() > 0 && whole.size() > 0 ? PartOfWord<E>::mask_of(slots) : 0};
    if (SIFTS)
      mask = MaskReader(at, stride(), slots, whole);
    is_ragged = word.mask &&
                !(word.down(whole.first, stride()).is_within(job) && word.down(whole.end - 1, stride()).is_within(job));
    whole = {whole.first + is_ragged, whole.end - is_ragged};
    UNROLLED for (u32 row = 0; row < STEP; row++) first_loads[row] = second_loads[row] = P::blank(job);
    ROLLED for (u32 row = 0; row < params.delayed_rows; row++) line[row * blockDim.x + threadIdx.x] =
        prepared_blank(job);
  }

  // Starts the loads for the step whose first window has this top.
  DEVICE void request(int top) {
    if (!word.mask)
      return;
    read<Caching::KEEP>(first_loads, first_entering(top), is_shifted() ? word.first_byte() : word.at);
    if (SIFTS)
      mask.request(first_entering(top));
    if (is_shifted() || rereads())
      read<Caching::STREAM>(second_loads, is_shifted() ? first_entering(top) : top,
                            is_shifted() ? word.last_byte() : word.at);
  }

  // Before the first request, the rows are blank.
  DEVICE Rows receive(int top) {
    if (is_shifted()) {
      UNROLLED for (u32 row = 0; row < STEP; row++) first_loads[row] =
          word.down(first_entering(top) + row, stride()).joined(first_loads[row], second_loads[row]);
    }
    Rows rows;
    prepare(first_loads, first_entering(top), rows.entering);
    if (rereads()) {
      prepare(second_loads, top, rows.leaving);
    } else if (params.delayed_rows) {
      const u32 pitch = blockDim.x * sizeof(Prepared), line_bytes = opaque(params.delayed_rows * pitch);
      UNROLLED for (u32 row = 0; row < STEP; row++) {
        Prepared &slot = *reinterpret_cast<Prepared *>(reinterpret_cast<char *>(line) + oldest);
        rows.leaving[row] = slot;
        slot = rows.entering[row];
        oldest += pitch;
        oldest = lesser(oldest, oldest - line_bytes);
      }
    } else {
      UNROLLED for (u32 row = 0; row < STEP; row++) rows.leaving[row] = pinned(rows.entering[row]);
    }
    return rows;
  }

private:
  const FilterParams &params;
  const Job &job;
  Prepared *const line;
  // In bytes along the line.
  u32 oldest;
  // In the row 0.
  PartOfWord<E> word;
  // The rows that are read in words. A *ragged* thread has one more at either end, which may touch an end of the input.
  Range<int> whole;
  bool is_ragged;
  // The entering rows; and the words that follow those in memory, or else the leaving rows.
  Word first_loads[STEP], second_loads[STEP];
  MaskReader mask;

  DEVICE bool is_shifted() const { return SLOTS > 1 && params.shifts_loads; }
  DEVICE bool rereads() const { return HAS_BRANCH<Branch::Reread> && params.rereads; }
  DEVICE int stride() const { return job.outer.stride; }
  DEVICE int first_entering(int top) const { return top + int(job.outer.size) - 1; }

  // Loads the aligned words that hold a byte, which is given in the row 0.
  template <Caching CACHING> DEVICE void read(Word (&words)[STEP], int first, const char *byte) const {
    const char *const top = opaque(stepped(byte, first, stride()));
    const auto at = [&, stride = opaque(u32(stride()))](int row) { return row ? stepped(top, row, stride) : top; };
    const auto load_around = [&](int row) { return load<Word, CACHING>(SLOTS > 1 ? word_around(at(row)) : at(row)); };
    if (first < whole.first || first + int(STEP) > whole.end) {
      UNROLLED for (int i = 0; i < int(STEP); i++) words[i] = whole.has(first + i) ? load_around(i) : P::blank(job);
    } else if (is_shifted()) {
      UNROLLED for (int i = 0; i < int(STEP); i++) words[i] = load_around(i);
    } else {
      UNROLLED for (int i = 0; i < int(STEP); i++) words[i] = load<Word, CACHING>(at(i));
    }
  }

  template <class Form = P> DEVICE void prepare(Word (&loaded)[STEP], int first, Prepared (&words)[STEP]) const {
    if (SLOTS > 1 && is_ragged) {
      ROLLED for (int end = 0; end < 2; end++) {
        if (const int row = end ? whole.end : whole.first - 1; u32(row - first) < STEP) {
          const Word exact = word.down(row, stride()).load_exactly();
          UNROLLED for (int i = 0; i < int(STEP); i++) loaded[i] = first + i == row ? exact : loaded[i];
        }
      }
    }
    UNROLLED for (u32 row = 0; row < STEP; row++) {
      // A thread of one slot either has it, or keeps the blanks with which it began.
      const Word real = SLOTS > 1 ? (loaded[row] & word.mask) | (P::blank(job) & ~word.mask) : loaded[row];
      if constexpr (SIFTS)
        words[row] = Form::prepared(job, loaded[row], Unit<E, SLOTS>{{loaded[row]}, {mask.words[row]}}.ones(0));
      else
        words[row] = Form::prepared(job, real);
    }
  }
};
