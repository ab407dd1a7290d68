// The ops of matreduce.hpp that use squares, and several ops in one call.
#include "checks.h"

#include <array>
#include <cmath>

namespace mr = matreduce;
using std::vector;

static const float matrix[2][4] = {{2, 4, 4, 4}, {5, 5, 7, 9}};

// The sum is 40, the sum of squares 232, and the squared deviations add up to 32.
template <class T, class Real, class Squares> static void check_ops_of() {
  const T values[] = {2, 4, 4, 4, 5, 5, 7, 9};
  const mr::view view(values);
  CHECK(is(mr::variance(view), Real{4}) && is(mr::stddev(view), Real{2}));
  CHECK(is(mr::sample_variance(view), Real{32} / 7));
  CHECK(is(mr::sample_stddev(view), static_cast<Real>(2.1380899352993950774764L)));
  CHECK(is(mr::sum_squares(view), Squares{232}) && is(mr::count(view), uint64_t{8}));
  CHECK(is(mr::norm(view), std::sqrt(Real{232})) && is(mr::rms(view), std::sqrt(Real{29})));
}

SCENARIO(the_ops_on_squares_have_a_type_that_follows_the_elements) {
  check_ops_of<float, float, float>();
  check_ops_of<double, double, double>();
  check_ops_of<int8_t, double, uint64_t>();
  check_ops_of<uint16_t, double, uint64_t>();
  check_ops_of<int32_t, double, double>();
  check_ops_of<uint64_t, double, double>();
}

SCENARIO(a_sum_of_squares_of_wide_integers_is_not_clamped) {
  const int32_t lowest[] = {INT32_MIN, INT32_MIN, INT32_MIN, INT32_MIN, INT32_MIN};
  CHECK(mr::sum_squares(mr::view(lowest)) == 5 * 0x1p62);
}

SCENARIO(the_ops_on_squares_round_to_the_type_that_is_named) {
  const int values[] = {20, 40, 40, 40, 50, 50, 70, 90};
  const mr::view<void> view(values, MATREDUCE_I32, {1, 8}, {0, sizeof(int)});
  CHECK(is(mr::variance_as<short>(view), short{400}) && is(mr::stddev_as<float>(view), 20.f));
  CHECK(is(mr::sample_variance_as<int>(view), 457) && is(mr::sample_stddev_as<int>(view), 21));
  CHECK(is(mr::sum_squares_as<int>(view), 23200) && is(mr::norm_as<int>(view), 152) && is(mr::rms_as<int>(view), 54));
  CHECK(is(mr::count_as<float>(view), 8.f) && is(mr::count(view), uint64_t{8}));
}

SCENARIO(several_ops_give_a_tuple_in_their_order) {
  const mr::view view(matrix);
  const auto [mean, deviation] = mr::statistics(mr::mean, mr::stddev)(view);
  CHECK(is(mean, 5.f) && is(deviation, 2.f));
  constexpr mr::statistics mixed(mr::argmax, mr::max, mr::variance_as<double>, mr::count, mr::max);
  CHECK(is(mixed(view), std::tuple(int64_t{7}, 9.f, 4., uint64_t{8}, 9.f)));
  CHECK(is(mr::statistics(mr::sum)(view), std::tuple(40.f)));
  check_refused("2 channels and 1 matrices", [&] { mixed(mr::view(&matrix[0][0], {2, 2, 2})); });
}

SCENARIO(several_ops_give_vectors_in_every_scope) {
  const mr::view view(matrix);
  constexpr mr::statistics both(mr::min, mr::variance_as<double>);
  using results = std::tuple<vector<float>, vector<double>>;
  CHECK(is(mr::global(both, mr::view(&matrix[0][0], {1, 4, 1, 2})), results({2, 5}, {0.75, 2.75})));
  CHECK(is(mr::per_row(both, view), results({2, 5}, {0.75, 2.75})));
  CHECK(is(mr::per_col(both, view), results({2, 4, 4, 4}, {2.25, 0.25, 2.25, 6.25})));
  CHECK(is(mr::per_window(both, view, mr::window::side_by_side(2, 2)), results({2, 4}, {1.5, 4.5})));
  CHECK(is(mr::per_row(both, view.region(0, 0, 0, 4)), results()));
}

SCENARIO(several_ops_write_to_the_callers_memory) {
  const mr::view view(matrix);
  constexpr mr::statistics both(mr::max, mr::variance);
  vector<float> highs(4);
  vector<int64_t> places(4);
  std::array<double, 4> variances{};
  mr::per_col(both, view, {mr::output(highs).with_indices(places), variances});
  check_results(highs, {5, 5, 7, 9});
  check_results(places, {1, 1, 1, 1});
  CHECK(variances == std::array{2.25, 0.25, 2.25, 6.25});
  mr::per_row(both, view, {highs, variances});
  CHECK(highs[0] == 4 && variances[1] == 2.75);
  mr::per_window(both, view, mr::window::side_by_side(2, 2), {highs, variances});
  CHECK(highs[0] == 5 && variances[1] == 4.5);
  mr::global(both, view, {{&highs[1], 1}, {&variances[3], 1}});
  CHECK(highs[1] == 9 && variances[3] == 4);
  mr::per_row(mr::statistics(mr::argmax), view, {places});
  check_results(places, {1, 3, 1, 1});
}

SCENARIO(one_refused_output_leaves_all_unwritten) {
  const mr::view view(matrix);
  vector<float> means(2), too_few(1), other(2);
  check_throws(MATREDUCE_ERROR_OUTPUT_TOO_SMALL, "outputs[1].len is 1", [&] {
    mr::per_row(mr::statistics(mr::mean, mr::stddev), view, {means, too_few});
  });
  check_refused("the op asks for", [&] {
    mr::per_row(mr::statistics(mr::mean, mr::stddev_as<double>), view, {means, other});
  });
  check_results(means, {0, 0});
}

SCENARIO(options_reach_a_call_of_several_ops) {
  const float values[] = {3, NAN, 4};
  const mr::view view(values);
  const mr::options skip = mr::options().with_flags(MATREDUCE_SKIP_NAN);
  const mr::window whole = mr::window::side_by_side(1, 3);
  constexpr mr::statistics both(mr::count, mr::norm);
  const std::tuple expected(vector<uint64_t>{2}, vector<float>{5});
  CHECK(is(both(view, skip), std::tuple(uint64_t{2}, 5.f)) && std::get<0>(both(view)) == 3);
  CHECK(mr::global(both, view, skip) == expected && mr::per_row(both, view, skip) == expected);
  CHECK(mr::per_col(both, view.transposed(), skip) == expected && mr::per_window(both, view, whole, skip) == expected);

  uint64_t counts[4] = {};
  float norm[1];
  mr::global(both, view, {{&counts[0], 1}, norm}, skip);
  mr::per_row(both, view, {{&counts[1], 1}, norm}, skip);
  mr::per_col(both, view.transposed(), {{&counts[2], 1}, norm}, skip);
  mr::per_window(both, view, whole, {{&counts[3], 1}, norm}, skip);
  CHECK(counts[0] == 2 && counts[1] == 2 && counts[2] == 2 && counts[3] == 2);
}
