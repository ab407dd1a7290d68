// Notes the results that a reducer leaves unsettled, and has them redone without rounding.
#pragma once
#include "blocks/share.cuh"
#include "blocks/writer.cuh"
#include "exact/kulisch.cuh"

// A fallback's state, and in a kernel that sifts how many elements it left out.
template <class State> struct WithLeftOut : State { u64 left_out; };
template <class Fallback>
using Redone = std::conditional_t<SIFTS, WithLeftOut<typename Fallback::State>, typename Fallback::State>;

// Gives the first of `lanes` neighbouring lanes that of their region.
template <class Fallback, u32 BYTES>
OUT_OF_LINE Redone<Fallback> reduce_exactly(typename Fallback::Memory &memory, Region region, TapStrides strides,
                                            u32 fraction_bits, u32 lanes) {
  Redone<Fallback> state;
  const Format format = {BYTES, fraction_bits, 0, 0, 0};
  [[maybe_unused]] const u64 left_out =
      read_share<BYTES>(region, strides, BYTES, threadIdx.x & (lanes - 1), lanes,
                        [&](const auto &fragment) { Fallback::add(format, state, memory, fragment); });
  Fallback::gather(state, memory, lanes);
  if constexpr (SIFTS)
    state.left_out = count_over_lanes(left_out, lanes);
  return state;
}

// Redoes the results of the lanes in a mask, whose numbers they give. The whole warp calls it.
template <class R> DEVICE void redo_in_warp(const Job &job, const MembersOf<R> &members, u32 lanes, u64 number) {
  using Fallback = typename R::Fallback;
  // The lane that redoes a result may overwrite what another has stored there.
  __syncwarp();
  const Share share(lanes);
  auto [region, target] = share.result(job, number);
  typename Fallback::Memory memory;
  [[maybe_unused]] const auto state = reduce_exactly<Fallback, sizeof(typename R::Element)>(
      memory, region, {job.inner.tap_stride, job.outer.tap_stride}, job.input.fraction_bits, share.lanes);
  if constexpr (SIFTS)
    target.counts = target.counts.with_values(job, target.counts.elements - state.left_out);
  if constexpr (R::HAS_MEMBERS) {
    if (share.leads())
      write_exactly(job, members, memory, target);
  } else {
    const u64 bits = Fallback::finish(job, state, memory, target.counts, share.lanes, share.leads());
    if (share.leads())
      store_value(job.output, target.value, bits);
  }
}

// A thread's results are numbered by *turn*, and this has a bit for each; `Bits` is bool where it has only one. For a
// reducer that always settles, all of it compiles to nothing.
template <class R, class Bits = u32> class Unsettled {
public:
  DEVICE Unsettled() : members() {}
  DEVICE explicit Unsettled(const MembersOf<R> &members) : members(members) {}

  // Writes a result, or notes it.
  template <Expect EXPECT = Expect::ANY_RESULT>
  DEVICE void write(const Job &job, typename R::State state, const Target &target, u32 turn = 0) {
    if constexpr (R::HAS_MEMBERS)
      turns |= Bits(!write_members<R>(job, members, state, target)) << turn;
    else if (!::write<R, EXPECT>(job, state, target))
      turns |= Bits(1) << turn;
  }

  // Redoes the noted results, where turn i has the number `first() + i * step`. The whole warp calls it, last of all,
  // so that the registers which this takes are not missed earlier.
  template <class First> DEVICE void redo(const Job &job, First first, u64 step = 0) const {
    if constexpr (!ALWAYS_SETTLES<R> && std::is_same_v<Bits, bool>) {
      if (const u32 lanes = __ballot_sync(ALL_LANES, turns))
        redo_in_warp<R>(job, members, lanes, first());
    } else if constexpr (!ALWAYS_SETTLES<R>) {
      if (!__any_sync(ALL_LANES, turns != 0))
        return;
      // These copies may be spilled, while the originals stay in registers.
      u64 left = pinned<u64>(turns);
      const u64 number = pinned<u64>(first());
      ROLLED for (u32 lanes; (lanes = __ballot_sync(ALL_LANES, left != 0)); left &= left - 1)
          redo_in_warp<R>(job, members, lanes, number + (__ffsll(left) - 1) * step);
    }
  }

  // Tells the `exact` pass whether it must redo this thread's one result, which is too large for a warp.
  DEVICE void defer(const Job &job, const Deferred &deferred, char *scratch, u64 number) const {
    if constexpr (!ALWAYS_SETTLES<R>) {
      reinterpret_cast<u32 *>(scratch + deferred.flags_offset)[number] = turns;
      using Total = typename R::Fallback::Total;
      if (turns)
        R::Fallback::clear(job, reinterpret_cast<Total *>(scratch + deferred.sums_offset)[number]);
    }
  }

private:
  std::conditional_t<R::HAS_MEMBERS, const Members &, NoMembers> members;
  Bits turns = 0;
};
