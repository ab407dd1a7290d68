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
//   finish_plainly(job, state, value)
//                             optional: a quicker finish for a window that is not clipped, where `job.converts` is 0.
//                             It may decline, by returning false.
//   ALWAYS_SETTLES            whether finish never returns false
//   USES_COUNTS               whether finish reads the target's elements and divisor
#pragma once
#include "extremes.cuh"
#include "float_sums.cuh"
#include "integer_sums.cuh"
#include "redo.cuh"

template <class R, class = void> constexpr bool FINISHES_PLAINLY = false;
template <class R> constexpr bool FINISHES_PLAINLY<R, std::void_t<decltype(&R::finish_plainly)>> = true;

template <class R> DEVICE void add_term(const Job &job, typename R::State &state, typename R::Term term, i64 index) {
  const typename R::Term terms[] = {term};
  R::add(job, state, terms, index, 0);
}

// Writes the result of each `live` lane, exactly. The whole warp calls it. `result()` gives the lane's result's number.
template <class R, class Number>
DEVICE void finish_warp(const Job &job, bool live, typename R::State state, const Target &target, Number result) {
  const bool settled = !live || R::finish(job, state, target);
  if constexpr (!R::ALWAYS_SETTLES) {
    if (const u32 unsettled = __ballot_sync(ALL_LANES, !settled))
      redo(R(), job, unsettled, result());
  }
}
