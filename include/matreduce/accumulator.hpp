// Part of matreduce.hpp: data in parts.

#ifndef MATREDUCE_ACCUMULATOR_HPP
#define MATREDUCE_ACCUMULATOR_HPP

#include "view.hpp"

#include <algorithm>
#include <vector>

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

// The same with the sum of squares, which the variances, deviations and norms need.
template <class T> struct accumulator_with_squares : accumulator<T> {
  void add(const view<T> &part, int64_t first_index, size_t whole_cols = 0, matreduce_options how = {}) {
    how.flags |= MATREDUCE_KEEP_SQUARES;
    accumulator<T>::add(part, first_index, whole_cols, how);
  }
};

// An accumulator for each matrix and channel, in that order: three for a colour image. Pass it to matreduce::global for
// a result from each. Flags join the options of every add.
template <class T, uint32_t Flags = 0> class accumulators {
public:
  // The parts' channels times their matrices.
  explicit accumulators(size_t size) : each_(size) {}

  // Reads the part once. Its place is given as for one accumulator, and is the same in every matrix and channel.
  void add(const view<T> &part, int64_t first_index, size_t whole_cols = 0, matreduce_options how = {}) {
    // The C call accepts spare accumulators, and so would add a grey part to the first colour alone.
    if (const shape counts = part.shape(); shape(1, 1, counts.channels, counts.batch).size() != size())
      detail::refuse("the part has ", counts.channels, " channels and ", counts.batch, " matrices, but there are ",
                     size(), " accumulators");
    how.flags |= Flags;
    check(matreduce_accumulate(&part.raw(), first_index, whole_cols, data(), size(), &how));
  }

  // Merges each with its counterpart. If one merge fails, none changes.
  void merge(const accumulators &other) {
    if (other.size() != size())
      detail::refuse(other.size(), " accumulators cannot be merged into ", size());
    std::vector<accumulator<T>> merged = each_;
    for (size_t i = 0; i < size(); i++)
      merged[i].merge(other[i]);
    std::copy(merged.begin(), merged.end(), each_.begin()); // in place, so that data() stays valid
  }

  const accumulator<T> &operator[](size_t index) const noexcept { return each_[index]; }

  // For the C calls and matreduce_mpi_allreduce, and to store the bytes.
  accumulator<T> *data() noexcept { return each_.data(); }
  const accumulator<T> *data() const noexcept { return each_.data(); }
  size_t size() const noexcept { return each_.size(); }

private:
  static_assert(sizeof(accumulator<T>) == sizeof(matreduce_accumulator), "the C calls step through data()");
  std::vector<accumulator<T>> each_;
};

template <class T> using accumulators_with_squares = accumulators<T, MATREDUCE_KEEP_SQUARES>;

} // namespace matreduce

#endif
