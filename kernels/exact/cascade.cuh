// Sums floats without rounding, in registers. Each of a few *levels* takes what the one before it lost to rounding.
// What even the last of a cascade's doubles would lose spills into a Kulisch accumulator, once the data spans about 45
// bits for each level.
#pragma once
#include "exact/kulisch.cuh"

// The most terms that spill at once.
constexpr int SPILL_TERMS = 4;

// All that spilling needs stays in memory, so that it takes few registers from the loop that calls it.
struct Spill {
  Kulisch sum;
  // 0 until something spills.
  u32 batches = 0;
  double pending[SPILL_TERMS];

  template <int N> DEVICE void add(const double (&terms)[N]) {
    static_assert(N <= SPILL_TERMS);
    UNROLLED for (int i = 0; i < N; i++) pending[i] = terms[i];
    add_pending(N);
  }

  OUT_OF_LINE void add_pending(int count) {
    // A digit then stays below 2^22 * SPILL_TERMS * 2^32 = 2^56, so that a whole warp's can be added without a carry.
    constexpr u32 BATCHES_BETWEEN_CARRIES = 1 << 22;
    ROLLED for (int i = 0; i < count; i++) sum.add(pending[i]);
    if (++batches == BATCHES_BETWEEN_CARRIES) {
      if (sum.used.size() > 0)
        sum.carry(1);
      batches = 1;
    }
  }
};

template <class Real, int LEVELS> struct Levels {
  Real levels[LEVELS] = {};

  // Where the last level would lose anything, it returns false, and leaves in the terms what that level was to take.
  template <int N> DEVICE bool add_if_last_is_exact(Real (&terms)[N]) {
    // That level has no use for what it would lose, only for knowing that it loses nothing.
    Interval<Real> last = levels[LEVELS - 1];
    UNROLLED for (Real &term : terms) {
      UNROLLED for (int i = 0; i < LEVELS - 1; i++) term = two_sum(levels[i], term);
      last = last + term;
    }
    if (last.low == last.high)
      levels[LEVELS - 1] = last.high;
    return last.low == last.high;
  }
};

template <int LEVELS> struct Cascade : Levels<double, LEVELS> {
  using Levels<double, LEVELS>::levels;

  // Uses up its terms. Returns false if any spilled.
  template <int N> DEVICE bool add(double (&terms)[N], Spill &spill) {
    // 2^63 terms below 2^960 cannot overflow a level. Larger ones spill as they are, and so do infinities and NaNs.
    constexpr u32 UNSAFE = 1023 + 960;
    u32 largest = 0;
    UNROLLED for (const double term : terms) largest = greater<u32>(largest, 2 * u32(__double2hiint(term)));
    if (largest < UNSAFE << 21 && this->add_if_last_is_exact(terms))
      return true;
    spill.add(terms);
    return false;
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
