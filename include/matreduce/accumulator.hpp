// Part of matreduce.hpp: data in parts.

#ifndef MATREDUCE_ACCUMULATOR_HPP
#define MATREDUCE_ACCUMULATOR_HPP

#include "view.hpp"

namespace matreduce {

// The max, min, sum and count of one channel of one matrix, added part by part. Call an op on it for a result. It is
// the C struct, so its bytes can be stored and its address given to matreduce_mpi_allreduce.
template <class T> struct accumulator : matreduce_accumulator {
  accumulator() : matreduce_accumulator{} {}

  // The part's element (r, c) has the index first_index + r * whole_cols + c. A whole_cols of 0 means its own.
  void add(const view<T> &part, int64_t first_index, size_t whole_cols = 0, const matreduce_options &how = {}) {
    check(matreduce_accumulate(&part.raw(), first_index, whole_cols, this, 1, &how));
  }

  void merge(const accumulator &other) { check(matreduce_merge(this, &other)); }

  uint64_t count() const {
    uint64_t elements = 0;
    check(matreduce_accumulator_count(this, &elements));
    return elements;
  }
};

} // namespace matreduce

#endif
