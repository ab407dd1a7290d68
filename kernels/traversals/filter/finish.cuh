// Writes a thread's word of results, in each row of a step.
#pragma once
#include "blocks/part_of_word.cuh"
#include "blocks/writer.cuh"
#include "traversals/filter/rows.cuh"

class Finisher {
public:
  DEVICE Finisher(const FilterParams &params, const Column &column)
      : params(params), job(params.job), column(column),
        values(opaque(target_of(job, {0, 0, column.top, column.map}).value + column.left * sizeof(E))) {
    if constexpr (DIVIDES_BY_TAPS) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) counted[slot] =
          int(slot) < column.results ? taps_of(job.inner, (column.left + slot) / job.channels.results).counted : 1;
    }
  }

  // For the step from this row of the band on. The whole block calls it.
  DEVICE void write(const Windows<P> &windows, u32 top, Board &board) const {
    Word words[STEP];
    round(windows, top, words);
    const u32 rows = column.rows - top;
    const int stride = opaque(u32(job.outer.values_stride));
    const char *const first = opaque(stepped(values, top, stride));
    const auto address = [&](u32 row) { return row ? stepped(first, row, stride) : first; };
    bool is_stored = column.results >= int(SLOTS);
    if (SLOTS > 1 && params.shifts_stores) {
      // A thread stores the aligned word that starts within its own, and relies on the thread before for the rest.
      board.show(words);
      const bool has_next = column.results >= int(2 * SLOTS);
      if (has_next) {
        Word next[STEP];
        Board::read(next, board.shown_by(threadIdx.x + 1));
        UNROLLED for (u32 row = 0; row < STEP; row++) {
          const u32 skipped_bits = 8 * -u32(reinterpret_cast<u64>(address(row)));
          store_if<Caching::STREAM>(row < rows, word_around(address(row) + sizeof(Word) - 1),
                                    __funnelshift_r(words[row], next[row], skipped_bits));
        }
      }
      is_stored = has_next && column.left > 0 && threadIdx.x > 0;
    } else if (is_stored && rows >= STEP) {
      UNROLLED for (u32 row = 0; row < STEP; row++) store_if<Caching::STREAM>(true, address(row), words[row]);
    } else {
      UNROLLED for (u32 row = 0; row < STEP; row++)
          store_if<Caching::STREAM>(is_stored && row < rows, address(row), words[row]);
    }
    if (SLOTS > 1 && !is_stored) {
      ROLLED for (int byte = 0; byte < lesser<int>(column.results, SLOTS) * int(sizeof(E)); byte += sizeof(E)) {
        UNROLLED for (u32 row = 0; row < STEP; row++)
            store_if<Caching::STREAM>(row < rows, address(row) + byte, E(words[row] >> 8 * byte));
      }
    }
  }

private:
  // A state that sifts has its own count.
  static constexpr bool DIVIDES_BY_TAPS = R::USES_COUNTS && !SIFTS;
  const FilterParams &params;
  const Job &job;
  const Column &column;
  const char *const values;
  // The inner axis's factors in the divisors.
  u32 counted[SLOTS];

  DEVICE void round(const Windows<P> &windows, u32 top, Word (&words)[STEP]) const {
    const auto round_with = [&](auto counted_in) {
      const auto divisor_of = [&](u32 row, u32 slot) { return FloatDivisor(counted[slot] * counted_in(row)); };
      P::finish(job, windows.cells, windows.totals, divisor_of, words);
    };
    const Axis &axis = job.outer;
    const int start = int(axis.start) + int(column.top + top);
    if (!DIVIDES_BY_TAPS ||
        (start >= int(axis.counted_start) && start + int(STEP - 1 + axis.size) <= int(axis.counted_end)))
      round_with([&](u32) { return u32(axis.size); });
    else
      round_with([&](u32 row) { return greater<int>(undilated_taps<int>(axis, start + row).counted, 1); });
  }
};
