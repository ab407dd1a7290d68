// Reduces the columns under one line of windows, in registers.
#pragma once
#include "blocks/shared_states.cuh"
#include "blocks/sieve.cuh"
#include "core/window.cuh"

// A thread's share of a segment's columns: CHUNKS chunks, a team's width apart. Elements count from the team's first.
template <class R, int CHUNKS> struct Columns {
  using E = typename R::Element;
  using State = typename R::State;
  static constexpr int SLOTS = Chunk<E>::SLOTS, SIZE = sizeof(E);
  static constexpr int ROWS_AT_ONCE = LOADS_IN_FLIGHT / CHUNKS;
  using Shared = SharedStates<R, NARROW_BLOCK * CHUNKS>;

  State states[CHUNKS][SLOTS];
  u32 member, team;
  // The elements that are real and wanted. The first is a multiple of SLOTS.
  Range<int> real;

  DEVICE int element(int chunk, int slot) const { return (chunk * team + member) * SLOTS + slot; }

  // How many elements from a chunk's first on are real: none if that is not positive.
  DEVICE int real_from(int chunk) const { return element(chunk, 0) < real.first ? 0 : real.end - element(chunk, 0); }

  // `index_of(e)` is the index of the first row's element e.
  template <class IndexOf>
  DEVICE void reduce(const PoolingParams &params, const char *row, u32 rows, IndexOf index_of) {
    const Job &job = params.job;
    const i64 stride = job.outer.tap_stride;
    const u32 apart = team * CHUNK_BYTES;
    const char *at = opaque(row + member * CHUNK_BYTES);
    const auto loads_for = [&](u32 count) {
      const char *const last = at + (i64(count) - 1) * stride;
      return loads_between<E>(job, params.aligned, lesser(at, last), greater(at, last) + (CHUNKS - 1) * apart);
    };
    const Loads loads = loads_for(rows);
    int bytes[CHUNKS];
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      bytes[chunk] = real_from(chunk) * SIZE;
      UNROLLED for (State &state : states[chunk]) state = R::identity();
    }

    std::conditional_t<SIFTS, Unit<E, SLOTS>, Chunk<E>> loaded[ROWS_AT_ONCE * CHUNKS] = {};
    ROLLED for (u32 done = 0; done < rows; done += ROWS_AT_ONCE, at = opaque(at + ROWS_AT_ONCE * stride)) {
      const auto has_row = [&](u32 i) { return i == 0 || done + i < rows; };
      // Single bytes are slow, so only the round that needs them takes them.
      const bool has_bytes = SIZE < 4 && loads == Loads::BYTES;
      const Loads own = has_bytes ? loads_for(lesser<u32>(rows - done, ROWS_AT_ONCE)) : loads;
      const auto span_of = [&](u32 i) {
        return Span{at + i / CHUNKS * stride + i % CHUNKS * apart, has_row(i / CHUNKS) ? bytes[i % CHUNKS] : 0};
      };
      if constexpr (SIFTS)
        read_spans(loaded, own, span_of);
      else
        load_spans(loaded, own, span_of);
      const auto add_rows = [&](const Job &job) {
        UNROLLED for (int i = 0; i < ROWS_AT_ONCE; i++) {
          if (has_row(i))
            add_row(job, loaded + i * CHUNKS, i64(done + i) * job.outer.tap_weight, index_of);
        }
      };
      // Most sums skip no NaNs, and a copy that says so keeps that work out of their code.
      Job plain = job;
      plain.skips_nan = false;
      SIFTS || (!ALWAYS_SETTLES<R> && !job.skips_nan) ? add_rows(plain) : add_rows(job);
    }
  }

  template <class IndexOf> DEVICE void add_row(const Job &job, const Unit<E, SLOTS> *row, i64, IndexOf) {
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      UNROLLED for (int slot = 0; slot < SLOTS; slot++)
          R::add(job, states[chunk][slot], sifted_column<1>(row + chunk, slot, job.filler), {});
    }
  }

  template <class IndexOf> DEVICE void add_row(const Job &job, const Chunk<E> *row, i64 row_index, IndexOf index_of) {
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      UNROLLED for (int slot = 0; slot < SLOTS; slot++) R::add(job, states[chunk][slot], element_in(row[chunk], slot),
                                                               {row_index + index_of(element(chunk, slot)), 0});
    }
  }

  // Makes the columns in the padding change no result, so that every window has the same number.
  DEVICE void clear_padding() {
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      UNROLLED for (int slot = 0; slot < SLOTS; slot++) states[chunk][slot] =
          slot < real_from(chunk) ? states[chunk][slot] : R::identity();
    }
  }

  // Merges neighbours `folds` times over, and writes the LEFT or fewer states that remain of each chunk.
  template <int LEFT = SLOTS> DEVICE void share(Shared &shared, u32 first_chunk, u32 folds) {
    if constexpr (LEFT > 1) {
      if (folds > 0) {
        UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
          UNROLLED for (int i = 0; i < LEFT / 2; i++) states[chunk][i] =
              R::merge(states[chunk][2 * i], states[chunk][2 * i + 1]);
        }
        return share<LEFT / 2>(shared, first_chunk, folds - 1);
      }
    }
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++)
        shared.template set_run<LEFT>((first_chunk + chunk * team + member) * LEFT, states[chunk]);
  }
};
