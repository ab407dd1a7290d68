// Sums floats without rounding, in registers. Each of a few doubles takes what the one before it lost to rounding. What
// even the last one would lose spills into an ExactSum, which happens once the data spans about 45 bits for each level.
#pragma once
#include "exact_sum.cuh"

// All that spilling needs stays in memory, so that it takes few registers from the loop that calls it.
struct Spill {
  // Unset until `batches` is above 0.
  ExactSum sum;
  Digits digits;
  u32 batches;
  double pending[LOADS_IN_FLIGHT];

  DEVICE explicit Spill(Digits digits) : digits(digits), batches(0) {}

  template <int N> DEVICE void add(const double (&terms)[N]) {
    static_assert(N <= LOADS_IN_FLIGHT);
    UNROLLED for (int i = 0; i < N; i++) pending[i] = terms[i];
    add_pending(N);
  }

  OUT_OF_LINE void add_pending(int count) {
    // Few enough that the digits of a whole warp can be added without a carry.
    constexpr u32 BATCHES_BETWEEN_CARRIES = 1 << 22;
    if (batches == 0)
      clear(sum, digits);
    ROLLED for (int i = 0; i < count; i++) {
      if (pending[i] != 0)
        add_to_digits(sum, pending[i]);
    }
    if (++batches == BATCHES_BETWEEN_CARRIES) {
      carry(sum, digits, 1);
      batches = 1;
    }
  }
};

template <int LEVELS> struct Cascade {
  double levels[LEVELS] = {};

  // Uses up its terms.
  template <int N> DEVICE void add(double (&terms)[N], Spill &spill) {
    // 2^63 such terms cannot overflow a level. Larger ones spill as they are, and so do infinities and NaNs.
    constexpr u32 UNSAFE = 1023 + 960;
    u32 largest = 0;
    UNROLLED for (const double term : terms) largest = greater<u32>(largest, 2 * u32(__double2hiint(term)));
    if (largest < UNSAFE << 21) {
      // The last level has no use for what it would lose, only for knowing that it loses nothing.
      double down = levels[LEVELS - 1], up = down;
      UNROLLED for (double &term : terms) {
        UNROLLED for (int i = 0; i < LEVELS - 1; i++) term = add_and_get_error(levels[i], term);
        down = __dadd_rd(down, term);
        up = __dadd_ru(up, term);
      }
      if (down == up) {
        levels[LEVELS - 1] = up;
        return;
      }
    }
    spill.add(terms);
  }

  // Moves the levels of a group of neighbouring lanes, a power of two, into its first. The whole warp calls it.
  DEVICE void gather(u32 lanes, Spill &spill) {
    ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
      const bool gives = threadIdx.x & distance;
      ROLLED for (int turn = 0; turn < LEVELS; turn++) {
        double taken[] = {__shfl_xor_sync(ALL_LANES, levels[0], distance)};
        if (gives) {
          UNROLLED for (int i = 1; i < LEVELS; i++) levels[i - 1] = levels[i];
          levels[LEVELS - 1] = 0;
        } else {
          add(taken, spill);
        }
      }
    }
  }
};
