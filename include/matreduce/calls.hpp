// Part of matreduce.hpp: one op, for each matrix, row, column or window.
// Results are ordered by matrix, result row, result column and channel.

#ifndef MATREDUCE_CALLS_HPP
#define MATREDUCE_CALLS_HPP

#include "ops.hpp"

#include <vector>

namespace matreduce {

// ---- Into the caller's memory. Op::code keeps these apart from the calls of several ops. ----

template <class Op, class T, class = decltype(Op::code)>
void global(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  detail::element fill;
  const matreduce_output raw = what.aimed_at(to, fill);
  check(matreduce_global(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T, class = decltype(Op::code)>
void per_row(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  detail::element fill;
  const matreduce_output raw = what.aimed_at(to, fill);
  check(matreduce_per_row(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T, class = decltype(Op::code)>
void per_col(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  detail::element fill;
  const matreduce_output raw = what.aimed_at(to, fill);
  check(matreduce_per_col(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T, class = decltype(Op::code)>
void per_window(Op what, const view<T> &input, const window &windows, output to, const matreduce_options &how = {}) {
  detail::element fill, constant;
  const matreduce_output raw = what.aimed_at(to, fill);
  const matreduce_window raw_windows = windows.over(input.raw().dtype, constant);
  check(matreduce_per_window(Op::code, &input.raw(), &raw_windows, &raw, &how));
}

// ---- Into a new vector ----

namespace detail {

template <class Op, class T> auto room_for(const view<T> &input, size_t rows, size_t cols) {
  return std::vector<typename Op::template result<T>>(
      shape{rows, cols, input.raw().channels, input.raw().batch}.size());
}

} // namespace detail

template <class Op, class T> auto global(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, 1, 1);
  global(what, input, results, how);
  return results;
}

template <class Op, class T> auto per_row(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, input.shape().rows, 1);
  per_row(what, input, results, how);
  return results;
}

template <class Op, class T> auto per_col(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, 1, input.shape().cols);
  per_col(what, input, results, how);
  return results;
}

template <class Op, class T>
auto per_window(Op what, const view<T> &input, const window &windows, const matreduce_options &how = {}) {
  const shape counts = windows.results(input.shape());
  auto results = detail::room_for<Op>(input, counts.rows, counts.cols);
  per_window(what, input, windows, results, how);
  return results;
}

template <class Op, class T, uint32_t Flags> auto global(Op what, const accumulators<T, Flags> &parts) {
  std::vector<typename Op::template result<T>> results(parts.size());
  for (size_t i = 0; i < parts.size(); i++)
    results[i] = what(parts[i]);
  return results;
}

} // namespace matreduce

#endif
