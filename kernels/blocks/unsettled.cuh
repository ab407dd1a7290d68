// Notes the results that a reducer leaves unsettled, and has them redone without rounding.
#pragma once
#include "blocks/share.cuh"
#include "blocks/writer.cuh"
#include "exact/kulisch.cuh"

// Gives the first of `lanes` neighbouring lanes the state of their region.
template <class Fallback, u32 BYTES>
OUT_OF_LINE typename Fallback::State reduce_exactly(typename Fallback::Memory &memory, Region region,
                                                    TapStrides strides, u32 fraction_bits, u32 lanes) {
  typename Fallback::State state;
  read_share(region, strides, BYTES, threadIdx.x & (lanes - 1), lanes,
             [&](const auto &fragment) { Fallback::add(fraction_bits, state, memory, fragment); });
  Fallback::gather(state, memory, lanes);
  return state;
}

// Redoes the results of the lanes in a mask, whose numbers they give. The whole warp calls it.
template <class R> DEVICE void redo_in_warp(const Job &job, u32 lanes, u64 number) {
  using Fallback = typename R::Fallback;
  // The lane that redoes a result may overwrite what another has stored there.
  __syncwarp();
  const Share share(lanes);
  const auto [region, target] = share.result(job, number);
  typename Fallback::Memory memory;
  const auto state = reduce_exactly<Fallback, sizeof(typename R::Element)>(
      memory, region, {job.inner.tap_stride, job.outer.tap_stride}, job.input.fraction_bits, share.lanes);
  const u64 bits = Fallback::finish(job, state, memory, target.counts, share.lanes, share.leads());
  if (share.leads())
    store_value(job, target.value, bits);
}

// A thread's results are numbered by *turn*, and this has a bit for each; `Bits` is bool where it has only one. For a
// reducer that always settles, all of it compiles to nothing.
template <class R, class Bits = u32> class Unsettled {
public:
  // Writes a result, or notes it.
  template <Expect EXPECT = Expect::ANY_RESULT>
  DEVICE void write(const Job &job, typename R::State state, const Target &target, u32 turn = 0) {
    if (!::write<R, EXPECT>(job, state, target))
      turns |= Bits(1) << turn;
  }

  // Redoes the noted results, where turn i has the number `first() + i * step`. The whole warp calls it, last of all,
  // so that the registers which this takes are not missed earlier.
  template <class First> DEVICE void redo(const Job &job, First first, u64 step = 0) const {
    if constexpr (!ALWAYS_SETTLES<R> && std::is_same_v<Bits, bool>) {
      if (const u32 lanes = __ballot_sync(ALL_LANES, turns))
        redo_in_warp<R>(job, lanes, first());
    } else if constexpr (!ALWAYS_SETTLES<R>) {
      if (!__any_sync(ALL_LANES, turns != 0))
        return;
      // These copies may be spilled, while the originals stay in registers.
      u64 left = pinned<u64>(turns);
      const u64 number = pinned<u64>(first());
      ROLLED for (u32 lanes; (lanes = __ballot_sync(ALL_LANES, left != 0)); left &= left - 1)
          redo_in_warp<R>(job, lanes, number + (__ffsll(left) - 1) * step);
    }
  }

  // Tells the `exact` pass whether it must redo this thread's one result, which is too large for a warp.
  DEVICE void defer(const Job &job, const Deferred &deferred, char *scratch, u64 number) const {
    if constexpr (!ALWAYS_SETTLES<R>) {
      reinterpret_cast<u32 *>(scratch + deferred.flags_offset)[number] = turns;
      if (turns) {
        ExactSum &sum = reinterpret_cast<ExactSum *>(scratch + deferred.sums_offset)[number];
        const Digits digits = digits_of(job.input);
        ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] = 0;
        sum.skipped = sum.specials = sum.arrivals = 0;
      }
    }
  }

private:
  Bits turns = 0;
};
