// Every store of a result. A traversal gives states and addresses, and learns which results are still to be done.
#pragma once
#include "core/hints.cuh"
#include "reducers/contract.cuh"

template <Caching CACHING, class T> DEVICE void store_if(bool wanted, const char *at, T value) {
  T *const to = reinterpret_cast<T *>(const_cast<char *>(at));
  if (wanted && CACHING == Caching::STREAM)
    __stcs(to, value);
  if (wanted && CACHING == Caching::KEEP_IN_L2)
    __stcg(to, value);
  if (wanted && CACHING == Caching::KEEP)
    *to = value;
}

// One result, in any format.
DEVICE void store_value(const Format &format, char *at, u64 bits) {
  if (format.bytes == 4)
    *reinterpret_cast<u32 *>(at) = bits;
  else if (format.bytes == 2)
    *reinterpret_cast<u16 *>(at) = bits;
  else if (format.bytes == 1)
    *reinterpret_cast<u8 *>(at) = bits;
  else
    *reinterpret_cast<u64 *>(at) = bits;
}

// That of the windows which are not clipped, as the host has prepared it.
DEVICE Denominator<> full_denominator(const Job &job) { return {job.full_elements, job.full_divisor}; }

// Writes runs of results that share their counts, by a direct rounding.
template <class R, class Rounding = typename R::ToElement, class D = Denominator<>> struct RunWriter {
  using State = typename R::State;
  using Value = typename Rounding::Value;
  static constexpr u32 VALUE_BYTES = sizeof(Value);
  const Job &job;
  const D denominator;

  // The rest may be used only where this holds. A traversal asks, unless its plan has made sure of it.
  DEVICE bool applies() const { return Rounding::applies(job, denominator); }

  // Returns a bit for each result that is left to the general `write`.
  template <u32 N> DEVICE u32 round(const State (&states)[N], Value (&values)[N]) const {
    return Rounding::round(job, denominator, states, values);
  }

  // Writes the i-th result at `address_of(i)`, if it `exists` and settles: another thread may be redoing one that does
  // not. Returns whether all settle.
  template <Caching CACHING, u32 N, class Exists, class AddressOf>
  DEVICE bool write(const State (&states)[N], Exists exists, AddressOf address_of) const {
    Value values[N];
    const u32 left = round(states, values);
    // A value that is worked out whether or not it is stored needs no branch.
    constexpr bool MAY_SKIP = !ALWAYS_SETTLES<R> || !std::is_same_v<Exists, AllValues>;
    UNROLLED for (u32 i = 0; i < N; i++)
        store_if<CACHING>(exists.has(i) & !(left >> i & 1), address_of(i), MAY_SKIP ? pinned(values[i]) : values[i]);
    return !left;
  }

  // Writes results that make up one aligned vector, and returns a bit for each that must be written again.
  template <u32 N> DEVICE u32 write_vector(const State (&states)[N], bool exists, const char *at) const {
    Value values[N][1];
    u32 left = 0;
    UNROLLED for (u32 i = 0; i < N; i++) left |= round({states[i]}, values[i]) << i;
    if (N == 1)
      values[0][0] = pinned(values[0][0]);
    store_if<Caching::STREAM>(exists, at, bit_cast<Vector<sizeof values>>(values));
    return left;
  }
};

// Calls `use` with a RunWriter for full windows, and returns what that does; or false, if none of the reducer's direct
// roundings applies.
template <class R, class Use> DEVICE bool with_run_writer(const Job &job, Use use) {
  if constexpr (EXISTS<typename R::ToElement>) {
    if (const RunWriter<R> writer = {job, full_denominator(job)}; writer.applies())
      return use(writer);
  }
  if constexpr (EXISTS<typename R::ToFloat>) {
    if (const RunWriter<R, typename R::ToFloat> writer = {job, full_denominator(job)}; writer.applies())
      return use(writer);
  }
  return false;
}

// Whether a direct rounding is worth trying first. Where it has been tried already, it is not.
enum class Expect { ANY_RESULT, DIRECT_RESULT };

// Writes any result, with its index, and returns true; or returns false if it is unsettled.
template <class R, Expect EXPECT = Expect::ANY_RESULT>
DEVICE bool write(const Job &job, typename R::State state, const Target &target) {
  if (EXPECT == Expect::DIRECT_RESULT && R::USES_COUNTS && target.counts.divisor == job.full_divisor.value &&
      target.counts.elements == job.full_elements) {
    const typename R::State states[] = {state};
    const auto write_if_settled = [&](const auto &writer) {
      return writer.template write<Caching::KEEP>(states, AllValues(), [&](u32) { return target.value; });
    };
    if (with_run_writer<R>(job, write_if_settled))
      return true;
  }
  const Outcome outcome = R::finish(job, state, target.counts);
  if (R::HAS_INDEX && job.indices)
    *target.index = outcome.has_index ? target.index_base + outcome.index : -1;
  if (outcome.is_settled && (!R::HAS_INDEX || job.values)) {
    // The reducer has just tested `converts`, so the compiler can send each of its ways to its own store.
    if (!R::USES_COUNTS && !job.converts)
      store_if<Caching::KEEP>(true, target.value, typename R::Element(outcome.bits));
    else
      store_value(job.output, target.value, outcome.bits);
  }
  return outcome.is_settled;
}

// The same for each of a bundle's members. Returns false if any is unsettled.
template <class R>
DEVICE bool write_members(const Job &job, const Members &members, const typename R::State &state,
                          const Target &target) {
  bool are_settled = true;
  ROLLED for (u32 i = 0; i < members.count; i++) {
    const Member &member = members.at[i];
    const Outcome outcome = R::finish(job, state, target.counts, member);
    if (R::HAS_INDEX && job.indices)
      *reinterpret_cast<i64 *>(reinterpret_cast<u64>(target.index) + member.indices_offset) =
          outcome.has_index ? target.index_base + outcome.index : -1;
    if (!R::HAS_INDEX || job.values)
      store_value(member.format, value_of(member, target.value), outcome.bits);
    are_settled &= outcome.is_settled;
  }
  return are_settled;
}

// The same from a fallback's exact moments.
template <class Memory>
DEVICE void write_exactly(const Job &job, const Members &members, Memory &moments, const Target &target) {
  const Counts &counts = target.counts;
  moments.finish(members, counts.elements, counts.divisor, job.skips_nan, [&](const Member &member, u64 bits) {
    store_value(member.format, value_of(member, target.value), or_fill(member, counts.elements, counts.divisor, bits));
  });
}
