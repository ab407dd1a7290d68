// Part of matreduce.hpp: checks a call and loads its kernels, without running it. Each function takes the arguments of
// the call that it is named for, and returns the bytes that this needs in options::with_workspace.

#ifndef MATREDUCE_PREPARE_HPP
#define MATREDUCE_PREPARE_HPP

#include "statistics.hpp"

namespace matreduce {

namespace detail {

template <class... Ops, class T, size_t N>
size_t prepare(statistics<Ops...> what, matreduce_scope scope, const view<T> &input, const window *windows,
               const output (&to)[N], const matreduce_options &how) {
  size_t bytes = 0;
  call_with_each(what, scope, input, windows, to, how, [&](auto... all) { return matreduce_prepare(all..., &bytes); });
  return bytes;
}

} // namespace detail

// ---- Several ops ----

template <class... Ops, class T, size_t N>
size_t prepare_global(statistics<Ops...> what, const view<T> &input, const output (&to)[N],
                      const matreduce_options &how = {}) {
  return detail::prepare(what, MATREDUCE_GLOBAL, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
size_t prepare_per_row(statistics<Ops...> what, const view<T> &input, const output (&to)[N],
                       const matreduce_options &how = {}) {
  return detail::prepare(what, MATREDUCE_PER_ROW, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
size_t prepare_per_col(statistics<Ops...> what, const view<T> &input, const output (&to)[N],
                       const matreduce_options &how = {}) {
  return detail::prepare(what, MATREDUCE_PER_COL, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
size_t prepare_per_window(statistics<Ops...> what, const view<T> &input, const window &windows, const output (&to)[N],
                          const matreduce_options &how = {}) {
  return detail::prepare(what, MATREDUCE_PER_WINDOW, input, &windows, to, how);
}

// ---- One op ----

template <class Op, class T, class = decltype(Op::code)>
size_t prepare_global(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  return prepare_global(statistics(what), input, {to}, how);
}

template <class Op, class T, class = decltype(Op::code)>
size_t prepare_per_row(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  return prepare_per_row(statistics(what), input, {to}, how);
}

template <class Op, class T, class = decltype(Op::code)>
size_t prepare_per_col(Op what, const view<T> &input, output to, const matreduce_options &how = {}) {
  return prepare_per_col(statistics(what), input, {to}, how);
}

template <class Op, class T, class = decltype(Op::code)>
size_t prepare_per_window(Op what, const view<T> &input, const window &windows, output to,
                          const matreduce_options &how = {}) {
  return prepare_per_window(statistics(what), input, windows, {to}, how);
}

} // namespace matreduce

#endif
