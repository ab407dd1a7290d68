// The contract between what is reduced and how it is traversed. A reducer knows no geometry and no address, and a
// traversal never asks which reducer it has. A reducer derives from `Reducer`, and has:
//
//   identity(), merge(a, b)             the state of no elements, and that of two states' elements together. The order
//                                       of merges never changes the result.
//   add(job, state, fragment, indices)  adds a fragment's values
//   finish(job, state, counts)          the Outcome, in any output type
//
// It may also replace the defaults below. One that HAS_MEMBERS serves a bundle: `finish` also takes a Member, and gives
// that one's Outcome.
#pragma once
#include "core/formats.cuh"
#include "core/region.cuh"
#include "exact/conversion.cuh"

struct Outcome {
  // In the output's format.
  u64 bits;
  // Otherwise the state does not determine the result, and the reducer's Fallback must redo it.
  bool is_settled = true;
  bool has_index = false;
  i64 index = 0;
};

DEVICE Outcome unless_unsettled(u64 float_bits) { return {float_bits, float_bits != UNSETTLED}; }

// The counts that a run of unclipped windows shares, prepared for dividing.
template <class IntegerDivisor = Divisor> struct Denominator {
  u64 elements;
  IntegerDivisor integer;
};

// A *direct rounding* finishes a run of results to one output type, with few instructions and no branch. It has:
//
//   Value                               an unsigned integer of the output's width
//   applies(job, denominator)           whether it serves the run
//   round(job, denominator, states, values)
//                                       returns a bit for each result that it leaves to `finish`
//
// and gives the same bits as `finish`. This one stands for having none.
struct NoRounding {};

template <class Self, class E, class S> struct Reducer {
  // An unsigned integer of the element's width.
  using Element = E;
  using State = S;

  // What shared memory keeps of a state. A narrower type is the state's top bytes; the others must not matter, and
  // `merge` must work on those bytes as it does on states.
  using Stored = State;

  // Direct roundings to the input's own type, and to one float type: f64 where it sums in doubles, and else f32.
  using ToElement = NoRounding;
  using ToFloat = NoRounding;

  // What redoes an unsettled result without rounding, such as CascadeSum; void if every result settles.
  using Fallback = void;

  // Whether `finish` reads the counts, and whether it gives an index.
  static constexpr bool USES_COUNTS = false, HAS_INDEX = false;
  static constexpr bool HAS_MEMBERS = false;

  // Whether it takes so many registers and instructions that too few warps wait for memory at any time. Where a warp's
  // loads fill whole cache lines, a traversal may then ask for its next round early.
  static constexpr bool IS_COSTLY = false;

  // A state holds at most 2^CAPACITY_LOG2 elements.
  static constexpr u32 CAPACITY_LOG2 = 63;

  // The state of one element. A reducer that HAS_INDEX takes a fragment of values and their indices instead.
  DEVICE static State of(const Job &job, const OneElement<E> &element) {
    State state = Self::identity();
    Self::add(job, state, element, {});
    return state;
  }

  // Adds many chunks whose indices rise, and may put off work until their `end`. There, `index_of(n)` is the first
  // index in the n-th chunk.
  struct Sequence {
    DEVICE explicit Sequence(const Job &) {}

    template <class F> DEVICE void add(const Job &job, State &state, const F &chunks) {
      Self::add(job, state, chunks, {});
    }

    template <class IndexOf> DEVICE void end(const Job &, State &, IndexOf, i64 /*index_step*/) {}
  };

  // A reducer of bytes may also have `PackedColumns`: the states of a chunk's columns, several to a word, with
  //
  //   Cell                              one column's state in memory, on which `merge` works as it does on states
  //   add(job, chunk)                   adds a row, to columns that start as all zero
  //   state_of(cells)                   the state that some merged cells stand for
};

// A kernel's third argument. Where the job names the only output, it takes no room in the launch.
struct NoMembers {};
template <class R> using MembersOf = std::conditional_t<R::HAS_MEMBERS, Members, NoMembers>;

template <class R> constexpr bool ALWAYS_SETTLES = std::is_void_v<typename R::Fallback>;
template <class Rounding> constexpr bool EXISTS = !std::is_same_v<Rounding, NoRounding>;
