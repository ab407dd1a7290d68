// The block widens a step's windows along the rows. In each *pass*, every column merges a few *taps*: the states of
// columns further on. That multiplies the width, so the cost follows its logarithm.
//
// A register now holds several rows of one column. So a tap at any distance is an aligned vector in shared memory.
#pragma once
#include "traversals/filter/column.cuh"

// One column, in all the rows of a step.
constexpr u32 CELL_REGISTERS = STEP / P::STATES;
using Cell = Register[CELL_REGISTERS];

// What a thread shows the others. With an odd number of vectors, neighbouring records share no bank.
struct Record {
  uint4 sides[2][SLOTS * sizeof(Cell) / CHUNK_BYTES], padding;
};
static_assert(sizeof(Record) == 2 * STEP * sizeof(States) + CHUNK_BYTES);

// The shared memory begins with a record for each thread.
extern __shared__ uint4 shared_memory[];

// Those records. Their two sides take turns, so one barrier serves for each exchange.
class Board {
public:
  // The whole block calls it.
  template <class T> DEVICE void show(const T &value) {
    static_assert(sizeof value <= sizeof Record::sides[0]);
    side ^= sizeof Record::sides[0];
    uint4 vectors[sizeof value / CHUNK_BYTES];
    memcpy(vectors, &value, sizeof value);
    uint4 *const own = at(shown_by(threadIdx.x));
    UNROLLED for (u32 i = 0; i < sizeof value / CHUNK_BYTES; i++) own[i] = vectors[i];
    __syncthreads();
  }

  // The offset of what a thread showed last.
  DEVICE u32 shown_by(u32 thread) const { return opaque(thread * u32(sizeof(Record)) + side); }

  template <class T> DEVICE static void read(T &value, u32 offset) {
    uint4 vectors[sizeof value / CHUNK_BYTES];
    UNROLLED for (u32 i = 0; i < sizeof value / CHUNK_BYTES; i++) vectors[i] = at(offset)[i];
    memcpy(&value, vectors, sizeof value);
  }

private:
  u32 side = 0;

  DEVICE static uint4 *at(u32 offset) {
    return reinterpret_cast<uint4 *>(reinterpret_cast<char *>(shared_memory) + offset);
  }
};

// Those that start in a thread's columns, in the rows of a step.
template <class P> struct Windows {
  Cell cells[SLOTS];
  // The taps that are in no cell.
  typename P::Total totals[SLOTS][CELL_REGISTERS] = {};

  // One column wide.
  DEVICE explicit Windows(const States (&rows)[STEP]) {
    UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
      const auto of_row = [&](u32 row) { return rows[row].registers[slot % P::REGISTERS]; };
      UNROLLED for (u32 i = 0; i < CELL_REGISTERS; i++) cells[slot][i] =
          P::STATES == 1 ? of_row(i)
                         : __byte_perm(of_row(2 * i), of_row(2 * i + 1), slot < P::REGISTERS ? 0x5410 : 0x7632);
    }
  }

  // The whole block calls it.
  DEVICE void widen(const FilterParams &params, Board &board) {
    ROLLED for (u32 number = 0; number < params.pass_count; number++) {
      const FilterPass &pass = params.passes[number];
      board.show(cells);
      // Threads whose states are not needed repeat the last one's reads, which is cheaper than a branch that diverges.
      const auto reader = [&](u32 threads) {
        return [&, own = board.shown_by(lesser(threadIdx.x, threads - 1))](Cell &cell, u32 tap, u32 slot) {
          Board::read(cell, own + params.offsets[tap * SLOTS + slot]);
        };
      };
      if constexpr (!P::IS_IDEMPOTENT)
        add_to_totals({pass.end, pass.end_of_totals}, reader(params.words));
      merge(pass, reader(pass.threads));
    }
  }

private:
  template <class Read> DEVICE void merge(const FilterPass &pass, Read read) {
    u32 tap = pass.first;
    if (SLOTS > 1 && pass.replaces) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) read(cells[slot], tap, slot);
      tap++;
    }
    ROLLED for (; tap + 1 < pass.end; tap += 2) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
        Cell one, other;
        read(one, tap, slot);
        read(other, tap + 1, slot);
        UNROLLED for (u32 i = 0; i < CELL_REGISTERS; i++) cells[slot][i] = P::merge(cells[slot][i], one[i], other[i]);
      }
    }
    if (tap < pass.end) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
        Cell last;
        read(last, tap, slot);
        UNROLLED for (u32 i = 0; i < CELL_REGISTERS; i++) cells[slot][i] = P::merge(cells[slot][i], last[i]);
      }
    }
  }

  template <class Read> DEVICE void add_to_totals(Range<u32> taps, Read read) {
    ROLLED for (u32 tap = taps.first; tap < taps.end; tap++) {
      UNROLLED for (u32 slot = 0; slot < SLOTS; slot++) {
        Cell cell;
        read(cell, tap, slot);
        UNROLLED for (u32 i = 0; i < CELL_REGISTERS; i++) P::add(totals[slot][i], cell[i]);
      }
    }
  }
};
