// What is reduced. Every traversal is compiled once for each reducer, which the macro REDUCER names. A reducer has:
//
//   Element                   an unsigned integer of the element's width
//   Term, State               one element ready to be added, and any number of them combined
//   term(job, word, slot)     the term of one of a word's elements
//   identity(), merge(a, b)   no elements, and those of two states; the order of merges never changes the result
//   add(job, state, terms, first_index, index_step)
//                             adds terms whose indices rise evenly; any but the first may be neutral filling
//   finish(job, state, target)
//                             writes the result, or returns false if it is unsettled
//   is_plain(state), plain_bits(job, state), state_of(term)
//                             optional: the result of a window that is small and not clipped, where `job.converts` is
//                             0, if it needs no second look. Integers have it for means only.
//   ALWAYS_SETTLES            whether finish never returns false
//   USES_COUNTS               whether finish reads the target's elements and divisor
#pragma once
#include "extremes.cuh"
#include "float_sums.cuh"
#include "integer_sums.cuh"
#include "redo.cuh"

template <class R, class = void> constexpr bool FINISHES_PLAINLY = false;
template <class R> constexpr bool FINISHES_PLAINLY<R, std::void_t<decltype(&R::plain_bits)>> = true;

// Whether a result is `plain_bits` wherever its state `is_plain`, and its divisor the usual one.
template <class R> DEVICE bool has_plain_results(const Job &job) {
  return !job.converts && (job.is_mean || !std::is_same_v<R, SmallSum<typename R::Element>>);
}

// Writes such a result, or returns false.
template <class R> DEVICE bool finish_plainly(const Job &job, typename R::State state, char *value) {
  const bool is_plain = R::is_plain(state) && has_plain_results<R>(job);
  const typename R::Element bits = R::plain_bits(job, state);
  if (is_plain)
    *reinterpret_cast<typename R::Element *>(value) = bits;
  return is_plain;
}

// As R::finish, but plainly where it can be.
template <class R> DEVICE bool finish_quickly(const Job &job, typename R::State state, const Target &target) {
  if constexpr (FINISHES_PLAINLY<R>) {
    const bool is_usual =
        !R::USES_COUNTS || (target.divisor == job.usual_divisor.value && target.divisor < QUICK_DIVISORS);
    if (is_usual && has_plain_results<R>(job) && finish_plainly<R>(job, state, target.value))
      return true;
  }
  return R::finish(job, state, target);
}

template <class R> DEVICE void add_term(const Job &job, typename R::State &state, typename R::Term term, i64 index) {
  const typename R::Term terms[] = {term};
  R::add(job, state, terms, index, 0);
}

// Writes the result of each `live` lane, exactly. The whole warp calls it.
template <class R>
DEVICE void finish_warp(const Job &job, bool live, typename R::State state, const Target &target, u64 number) {
  const bool settled = !live || R::finish(job, state, target);
  if constexpr (!R::ALWAYS_SETTLES) {
    if (const u32 unsettled = __ballot_sync(ALL_LANES, !settled))
      redo(R(), job, unsettled, number);
  }
}

// Redoes the results in each lane's mask, where bit i stands for the result `first + i * step`. The whole warp calls
// it, last of all, so that the registers which this takes are not missed earlier.
template <class R> DEVICE void redo_masked(const Job &job, u64 mask, u64 first, u64 step) {
  if constexpr (!R::ALWAYS_SETTLES) {
    if (!__any_sync(ALL_LANES, mask != 0))
      return;
    // These copies may be spilled, while the originals stay in registers.
    mask = afresh64(mask), first = afresh64(first);
    ROLLED for (u32 lanes; (lanes = __ballot_sync(ALL_LANES, mask != 0)); mask &= mask - 1)
        redo(R(), job, lanes, first + (__ffsll(mask) - 1) * step);
  }
}
