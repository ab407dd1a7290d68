// Part of matreduce.hpp: several ops in one call, which share their read of the input where they can.

#ifndef MATREDUCE_STATISTICS_HPP
#define MATREDUCE_STATISTICS_HPP

#include "calls.hpp"

#include <tuple>

namespace matreduce {

template <class... Ops> struct statistics;

namespace detail {

// Gives `call` the arguments of matreduce_statistics.
template <class... Ops, class T, size_t N, class Call>
void call_with_each(statistics<Ops...> what, matreduce_scope scope, const view<T> &input, const window *windows,
                    const output (&to)[N], const matreduce_options &how, Call call) {
  static_assert(N == sizeof...(Ops), "matreduce: give one output for each op.");
  const matreduce_op codes[] = {Ops::code...};
  element fills[N], constant;
  matreduce_output outputs[N];
  size_t i = 0;
  std::apply([&](const Ops &...each) { ((outputs[i] = each.aimed_at(to[i], fills[i]), i++), ...); }, what.ops);
  const matreduce_window raw_windows = windows ? windows->over(input.raw().dtype, constant) : matreduce_window{};
  check(call(scope, &input.raw(), windows ? &raw_windows : nullptr, codes, outputs, N, &how));
}

template <class... Ops, class T, size_t N>
void write_each(statistics<Ops...> what, matreduce_scope scope, const view<T> &input, const window *windows,
                const output (&to)[N], const matreduce_options &how) {
  call_with_each(what, scope, input, windows, to, how, matreduce_statistics);
}

// `rows` x `cols` results for each matrix and channel, in a tuple of new vectors.
template <class... Ops, class T>
auto collect_each(statistics<Ops...> what, matreduce_scope scope, const view<T> &input, const window *windows,
                  size_t rows, size_t cols, const matreduce_options &how) {
  auto results = std::make_tuple(room_for<Ops>(input, rows, cols)...);
  std::apply([&](auto &...each) { write_each(what, scope, input, windows, {output(each)...}, how); }, results);
  return results;
}

} // namespace detail

// Several ops, to use wherever one can be. The results come as a std::tuple, in the order of the ops:
//
//   auto [mean, deviation] = statistics(matreduce::mean, matreduce::stddev)(input);
//   auto [lows, highs] = per_row(statistics(matreduce::min, matreduce::max), input);
template <class... Ops> struct statistics {
  static_assert(sizeof...(Ops) >= 1 && sizeof...(Ops) <= 16, "matreduce: statistics takes 1 to 16 ops.");

  std::tuple<Ops...> ops;

  explicit constexpr statistics(Ops... each) noexcept : ops(each...) {}

  template <class T> auto operator()(const view<T> &input, const matreduce_options &how = {}) const {
    detail::require_one_result(input.shape());
    std::tuple<typename Ops::template result<T>...> values{};
    const auto write = [&](auto &...each) {
      detail::write_each(*this, MATREDUCE_GLOBAL, input, nullptr, {output(&each, 1)...}, how);
    };
    std::apply(write, values);
    return values;
  }

  template <class T> auto operator()(const accumulator<T> &parts) const {
    return std::apply([&](const Ops &...each) { return std::make_tuple(each(parts)...); }, ops);
  }
};

// ---- Into the caller's memory: a braced list, with an output for each op ----

template <class... Ops, class T, size_t N>
void global(statistics<Ops...> what, const view<T> &input, const output (&to)[N], const matreduce_options &how = {}) {
  detail::write_each(what, MATREDUCE_GLOBAL, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
void per_row(statistics<Ops...> what, const view<T> &input, const output (&to)[N], const matreduce_options &how = {}) {
  detail::write_each(what, MATREDUCE_PER_ROW, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
void per_col(statistics<Ops...> what, const view<T> &input, const output (&to)[N], const matreduce_options &how = {}) {
  detail::write_each(what, MATREDUCE_PER_COL, input, nullptr, to, how);
}

template <class... Ops, class T, size_t N>
void per_window(statistics<Ops...> what, const view<T> &input, const window &windows, const output (&to)[N],
                const matreduce_options &how = {}) {
  detail::write_each(what, MATREDUCE_PER_WINDOW, input, &windows, to, how);
}

// ---- Into a tuple of new vectors ----

template <class... Ops, class T>
auto global(statistics<Ops...> what, const view<T> &input, const matreduce_options &how = {}) {
  return detail::collect_each(what, MATREDUCE_GLOBAL, input, nullptr, 1, 1, how);
}

template <class... Ops, class T>
auto per_row(statistics<Ops...> what, const view<T> &input, const matreduce_options &how = {}) {
  return detail::collect_each(what, MATREDUCE_PER_ROW, input, nullptr, input.shape().rows, 1, how);
}

template <class... Ops, class T>
auto per_col(statistics<Ops...> what, const view<T> &input, const matreduce_options &how = {}) {
  return detail::collect_each(what, MATREDUCE_PER_COL, input, nullptr, 1, input.shape().cols, how);
}

template <class... Ops, class T>
auto per_window(statistics<Ops...> what, const view<T> &input, const window &windows,
                const matreduce_options &how = {}) {
  const shape counts = windows.results(input.shape());
  return detail::collect_each(what, MATREDUCE_PER_WINDOW, input, &windows, counts.rows, counts.cols, how);
}

template <class... Ops, class T, uint32_t Flags>
auto global(statistics<Ops...> what, const accumulators<T, Flags> &parts) {
  return std::apply([&](const Ops &...each) { return std::make_tuple(global(each, parts)...); }, what.ops);
}

} // namespace matreduce

#endif
