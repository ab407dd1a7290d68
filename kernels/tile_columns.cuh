// The first half of the `tile` kernel: reduces the columns under a row of windows, in registers.
#pragma once
#include "shared_states.cuh"

// A thread's share of a segment's columns: CHUNKS chunks, a team's width apart. Elements count from the team's first.
template <class R> struct Columns {
  using Vector = Chunk<typename R::Element>;
  using State = typename R::State;
  static constexpr int SLOTS = Vector::SLOTS, SIZE = sizeof(typename R::Element);
  static constexpr int CHUNKS =
      lesser<int>(greater<int>(TILE_STATE_BYTES / (SLOTS * sizeof(State)), 1), LOADS_IN_FLIGHT);
  static constexpr int ROWS_AT_ONCE = LOADS_IN_FLIGHT / CHUNKS;
  using Shared = SharedStates<R, NARROW_BLOCK * CHUNKS>;

  State states[CHUNKS][SLOTS];
  u32 member, team;
  // The elements in [first, end) are real and wanted. `first` is a multiple of SLOTS.
  int first, end;

  DEVICE int element(int chunk, int slot) const { return (chunk * team + member) * SLOTS + slot; }

  // `index_of(e)` is the index of the first row's element e.
  template <class IndexOf> DEVICE void reduce(const TileParams &params, const char *row, u32 rows, IndexOf index_of) {
    const Job &job = params.job;
    const i64 stride = job.outer.tap_stride;
    const u32 apart = team * CHUNK_BYTES;
    const char *at = opaque(row + member * CHUNK_BYTES);
    const auto loads_for = [&](u32 count) {
      const char *const last = at + (i64(count) - 1) * stride;
      return loads_between<typename R::Element>(job, params.aligned, lesser(at, last),
                                                greater(at, last) + (CHUNKS - 1) * apart);
    };
    const Loads loads = loads_for(rows);
    int bytes[CHUNKS];
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      bytes[chunk] = element(chunk, 0) < first ? 0 : (end - element(chunk, 0)) * SIZE;
      UNROLLED for (State &state : states[chunk]) state = R::identity();
    }

    Vector loaded[ROWS_AT_ONCE * CHUNKS] = {};
    ROLLED for (u32 done = 0; done < rows; done += ROWS_AT_ONCE, at = opaque(at + ROWS_AT_ONCE * stride)) {
      const auto has_row = [&](u32 i) { return i == 0 || done + i < rows; };
      // Single bytes are slow, so only the round that needs them takes them.
      const bool has_bytes = SIZE < 4 && loads == Loads::BYTES;
      load_chunks(loaded, has_bytes ? loads_for(lesser<u32>(rows - done, ROWS_AT_ONCE)) : loads, [&](u32 i) {
        return Span{at + i / CHUNKS * stride + i % CHUNKS * apart, has_row(i / CHUNKS) ? bytes[i % CHUNKS] : 0};
      });
      UNROLLED for (int i = 0; i < ROWS_AT_ONCE; i++) {
        if (has_row(i))
          add_row(job, loaded + i * CHUNKS, i64(done + i) * job.outer.tap_weight, index_of);
      }
    }
  }

  template <class IndexOf> DEVICE void add_row(const Job &job, const Vector *row, i64 row_index, IndexOf index_of) {
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      UNROLLED for (int slot = 0; slot < SLOTS; slot++) add_term<R>(
          job, states[chunk][slot], term_in<R>(job, row[chunk], slot), row_index + index_of(element(chunk, slot)));
    }
  }

  // Makes the columns in the padding change no result, so that every window has the same number.
  DEVICE void clear_padding() {
    UNROLLED for (int chunk = 0; chunk < CHUNKS; chunk++) {
      const int real = element(chunk, 0) < first ? 0 : end - element(chunk, 0);
      UNROLLED for (int slot = 0; slot < SLOTS; slot++) states[chunk][slot] =
          slot < real ? states[chunk][slot] : R::identity();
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
