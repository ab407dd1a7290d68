// matreduce.hpp on host memory. The library's arithmetic has its own suite: these test what the header adds.
#include "checks.h"

#include <array>
#include <cmath>
#include <limits>

namespace mr = matreduce;
using std::vector;

static const float matrix[3][4] = {{1, 8, 2, 3}, {-9, 4, 8, 0}, {5, 6, 7, 1}};

template <class Expected, class T> static bool is(T found, Expected expected) {
  static_assert(std::is_same_v<T, Expected>);
  return found == expected;
}

SCENARIO(each_op_gives_its_result_for_a_whole_matrix) {
  const mr::view view(matrix);
  CHECK(is(mr::max(view), 8.f) && is(mr::min(view), -9.f) && is(mr::max_abs(view), 9.f));
  CHECK(is(mr::sum(view), 36.f) && is(mr::mean(view), 3.f));
  CHECK(is(mr::argmax(view), int64_t{1}) && is(mr::argmin(view), int64_t{4}));
  CHECK(is(mr::max_as<double>(view), 8.) && is(mr::min_as<double>(view), -9.) && is(mr::max_abs_as<double>(view), 9.));
  CHECK(is(mr::sum_as<double>(view), 36.) && is(mr::mean_as<double>(view), 3.));
}

template <class T> static void check_extremes_of() {
  using limits = std::numeric_limits<T>;
  const T values[] = {1, limits::lowest(), limits::max()};
  CHECK(is(mr::max(mr::view(values)), limits::max()) && is(mr::min(mr::view(values)), limits::lowest()));
}

template <class... T> static void check_extremes_of_each() { (check_extremes_of<T>(), ...); }

SCENARIO(every_arithmetic_type_is_deduced) {
  check_extremes_of_each<char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
                         long long, unsigned long long, float, double>();
}

SCENARIO(results_of_narrow_integers_get_a_type_that_holds_them) {
  const int8_t low[] = {-128, -128, -1, 3};
  const uint8_t high[] = {255, 254};
  CHECK(is(mr::max_abs(mr::view(low)), uint8_t{128}));
  CHECK(is(mr::sum(mr::view(low)), int64_t{-254}) && is(mr::sum(mr::view(high)), uint64_t{509}));
  CHECK(is(mr::mean(mr::view(high)), 254.5) && is(mr::mean_as<uint8_t>(mr::view(high)), uint8_t{254}));
}

SCENARIO(a_view_comes_from_a_pointer_an_array_or_a_container) {
  const vector<float> flat(&matrix[0][0], &matrix[0][0] + 12), row_maxima{8, 8, 7};
  float packed[12];
  std::copy(flat.begin(), flat.end(), packed);
  check_results(mr::per_row(mr::max, mr::view(matrix)), row_maxima);
  check_results(mr::per_row(mr::max, mr::view(flat.data(), {3, 4})), row_maxima);
  check_results(mr::per_row(mr::max, mr::view(packed, {3, 4})), row_maxima);
  check_results(mr::per_row(mr::max, mr::view(flat, {3, 4})), row_maxima);
  check_results(mr::per_row(mr::max, mr::view(flat)), {8});
  check_results(mr::per_row(mr::max, mr::view(std::array{3, 4})), {4});
  check_refused("has 15 elements, but the container has 12", [&] { mr::view(flat, {3, 5}); });
  check_refused("but the container has 12", [&] { mr::view(flat, {(size_t{1} << 62) + 3, 4}); });
}

SCENARIO(counts_may_have_any_integer_type) {
  int rows = 3;
  long cols = 4;
  CHECK(is(mr::sum(mr::view(&matrix[0][0], {rows, cols})), 36.f));
  check_refused("input.rows", [&] { mr::sum(mr::view(&matrix[0][0], {-rows, cols})); });
}

SCENARIO(a_stride_that_matters_must_be_given) {
  check_refused("2 channels, but their stride", [] { mr::view(&matrix[0][0], {3, 2, 2}, {16, 8}); });
  check_refused("3 matrices, but their stride", [] { mr::view(&matrix[0][0], {1, 2, 2, 3}, {16, 8, 4}); });
  check_results(mr::global(mr::max, mr::view(&matrix[0][0], {3, 2, 2}, {16, 8, 0})), {8, 8});
}

SCENARIO(channels_and_matrices_are_reduced_apart) {
  const mr::view view(&matrix[0][0], {1, 2, 2, 3});
  check_results(mr::global(mr::max, view), {2, 8, 8, 4, 7, 6});
  check_results(mr::global(mr::max, view.channel(1)), {8, 4, 6});
  check_results(mr::per_col(mr::max, view), vector<float>(&matrix[0][0], &matrix[0][0] + 12));
  check_refused("2 channels and 3 matrices", [&] { mr::max(view); });
  check_refused("no channel 2 among 2", [&] { view.channel(2); });
}

SCENARIO(zero_counts_and_strides_are_literal) {
  const mr::view no_matrices(&matrix[0][0], {3, 4, 1, 0});
  CHECK(mr::per_row(mr::max, no_matrices).empty());
  check_refused("0 matrices", [&] { mr::max(no_matrices); });
  CHECK(mr::sum(mr::view(&matrix[0][0], {100, 2}, {0, sizeof(float)})) == 900);
  CHECK(mr::sum(mr::view(vector<float>())) == 0);
}

SCENARIO(regions_and_transposes_share_the_memory) {
  const mr::view view(matrix), upside_down(&matrix[2][0], {3, 4}, {-16, 4});
  check_results(mr::per_row(mr::argmax, view.region(1, 1, 2, 2)), {1, 1});
  check_results(mr::per_row(mr::sum, view.transposed()), {-3, 18, 17, 4});
  check_results(mr::per_col(mr::min, upside_down.region(1, 2, 2, 2)), {2, 0});
  CHECK(mr::sum(view.region(3, 4, 0, 0)) == 0);
  check_refused("2x2 at (2, 0) does not fit in 3x4", [&] { view.region(2, 0, 2, 2); });
  check_refused("does not fit", [&] { view.region(0, 1, 1, SIZE_MAX); });
}

SCENARIO(windows_stand_side_by_side_or_slide) {
  const mr::view view(matrix);
  const mr::window pairs = mr::window::side_by_side(2, 2);
  check_results(mr::per_window(mr::max, view, pairs), {8, 8});
  check_results(mr::per_window(mr::max, view, pairs.with_flags(MATREDUCE_WINDOW_CEIL)), {8, 8, 6, 7});
  check_results(mr::per_window(mr::min, view, pairs.with_padding(0, 1)), {-9, 2, 0});
  check_results(mr::per_window(mr::max, view, mr::window::sliding(1, 2)), {1, 8, 8, 3, -9, 4, 8, 8, 5, 6, 7, 7});
  check_results(mr::per_window(mr::max, view, mr::window::sliding(3, 1)), {1, 8, 8, 3, 5, 8, 8, 3, 5, 6, 8, 1});
  check_results(mr::per_window(mr::max, view, mr::window(1, 4, 2, 1)), {8, 7});
  check_refused("window.rows", [&] { mr::per_window(mr::max, view, mr::window::sliding(0, 3)); });
}

SCENARIO(results_go_to_the_callers_memory) {
  const mr::view view(matrix);
  std::array<double, 3> values{};
  vector<int64_t> indices(3), too_few(2);
  mr::per_row(mr::max, view, mr::output(values).with_indices(indices));
  CHECK(values == std::array<double, 3>{8, 8, 7});
  check_results(indices, {1, 2, 2});
  mr::per_row(mr::argmin, view, indices);
  check_results(indices, {0, 0, 3});
  mr::global(mr::mean, view, {&values[1], 1});
  CHECK(values == std::array<double, 3>{8, 3, 7});

  check_throws(MATREDUCE_ERROR_OUTPUT_TOO_SMALL, "output.len is 2",
               [&] { mr::per_row(mr::max, view, mr::output(values).with_indices(too_few)); });
  check_refused("packed int64_t", [&] { mr::per_row(mr::argmax, view, values); });
  check_refused("the op asks for", [&] { mr::per_row(mr::max_as<float>, view, values); });
}

SCENARIO(an_accumulator_gives_the_results_of_its_parts_together) {
  const mr::view view(matrix);
  mr::accumulator<float> left, right;
  check_throws(MATREDUCE_ERROR_EMPTY, "accumulator is empty", [&] { mr::max(left); });
  left.add(view.region(0, 0, 3, 1), 0, 4);
  right.add(view.region(0, 1, 3, 3), 1, 4);
  right.merge(left);
  CHECK(left.count() == 3 && right.count() == 12);
  CHECK(is(mr::max(right), 8.f) && is(mr::argmax(right), int64_t{1}) && is(mr::argmin(right), int64_t{4}));
  CHECK(is(mr::sum(right), 36.f) && is(mr::mean_as<double>(right), 3.));

  const float gaps[] = {NAN, 20};
  right.add(mr::view(gaps), 12, 0, mr::options().with_flags(MATREDUCE_SKIP_NAN));
  CHECK(right.count() == 13 && mr::argmax(right) == 13);
  const mr::view two_channels(gaps, {1, 1, 2});
  check_throws(MATREDUCE_ERROR_OUTPUT_TOO_SMALL, "needs 2 accumulators", [&] { right.add(two_channels, 0); });
}

SCENARIO(options_reach_the_library) {
  const float values[] = {2, NAN, 7};
  const mr::view view(values);
  const mr::options skip = mr::options().with_flags(MATREDUCE_SKIP_NAN);
  CHECK(std::isnan(mr::max(view)) && mr::max(view, skip) == 7);
  check_results(mr::global(mr::sum, view, skip), {9});
  check_results(mr::per_row(mr::sum, view, skip), {9});
  check_results(mr::per_col(mr::sum, view, skip), {2, 0, 7});
  check_results(mr::per_window(mr::sum, view, mr::window::sliding(1, 3), skip), {2, 9, 7});
}

SCENARIO(the_librarys_errors_are_thrown) {
  check_throws(MATREDUCE_ERROR_EMPTY, "at least one element", [] { mr::max(mr::view(vector<int>())); });
  check_refused("output.dtype", [] { mr::max_as<int>(mr::view(matrix)); });
  check_refused("2^63", [] { mr::max(mr::view(&matrix[0][0], {size_t{1} << 40, size_t{1} << 40})); });
}
