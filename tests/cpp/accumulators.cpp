// The accumulators of matreduce.hpp.
#include "checks.h"

#include <cmath>
#include <cstring>

namespace mr = matreduce;
using std::vector;

static const float matrix[3][4] = {{1, 8, 2, 3}, {-9, 4, 8, 0}, {5, 6, 7, 1}};

// 2 x 2 pixels. The channels have the means 2, 20 and 200, and the deviations 1, 10 and 0.
static const uint8_t pixels[] = {1, 30, 200, 1, 10, 200, 3, 30, 200, 3, 10, 200};
static const mr::view<uint8_t> image(pixels, {2, 2, 3});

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

SCENARIO(only_an_accumulator_with_squares_gives_a_variance) {
  const int first[] = {2, 4, 4}, second[] = {4, 5, 5, 7, 9};
  mr::accumulator_with_squares<int> total, rest;
  total.add(mr::view(first), 0);
  rest.add(mr::view(second), 3);
  total.merge(rest);
  CHECK(is(mr::variance(total), 4.) && is(mr::sample_variance(total), 32. / 7) && is(mr::count(total), uint64_t{8}));
  CHECK(is(mr::statistics(mr::mean, mr::stddev_as<float>, mr::argmax)(total), std::tuple(5., 2.f, int64_t{7})));

  mr::accumulator<int> without;
  without.add(mr::view(first), 0);
  check_refused("MATREDUCE_KEEP_SQUARES", [&] { mr::variance(without); });
  check_refused("MATREDUCE_KEEP_SQUARES", [&] { total.merge(without); });
}

SCENARIO(keeping_squares_keeps_the_callers_options) {
  const float gaps[] = {3, NAN, 4};
  const mr::options skip = mr::options().with_flags(MATREDUCE_SKIP_NAN);
  mr::accumulator_with_squares<float> one;
  mr::accumulators_with_squares<float> several(1);
  one.add(mr::view(gaps), 0, 0, skip);
  several.add(mr::view(gaps), 0, 0, skip);
  CHECK(mr::norm(one) == 5 && mr::norm(several[0]) == 5);
}

SCENARIO(accumulators_take_a_colour_image_in_parts) {
  mr::accumulators_with_squares<uint8_t> left(3), right(3);
  left.add(image.region(0, 0, 2, 1), 0, 2);
  right.add(image.region(0, 1, 2, 1), 1, 2);
  const auto *const address = right.data();
  right.merge(left);
  CHECK(right.data() == address && right[2].count() == 4 && left[2].count() == 2);
  check_results(mr::global(mr::argmax, right), vector<int64_t>{2, 0, 0});
  check_results(mr::global(mr::argmin, right), vector<int64_t>{0, 1, 0});
  const auto [means, deviations] = mr::global(mr::statistics(mr::mean, mr::stddev), right);
  check_results(means, vector<double>{2, 20, 200});
  check_results(deviations, vector<double>{1, 10, 0});
}

SCENARIO(accumulators_are_ordered_by_matrix_and_channel_and_keep_no_squares_unasked) {
  mr::accumulators<uint8_t> batch(6);
  batch.add(mr::view(pixels, {1, 2, 3, 2}), 0);
  check_results(mr::global(mr::sum, batch), vector<uint64_t>{2, 40, 400, 6, 40, 400});
  check_refused("MATREDUCE_KEEP_SQUARES", [&] { mr::global(mr::rms, batch); });
}

SCENARIO(accumulators_refuse_another_number_of_channels) {
  mr::accumulators<uint8_t> colour(3), grey(1);
  check_refused("1 channels and 1 matrices, but there are 3", [&] { colour.add(image.channel(0), 0); });
  check_refused("3 channels and 1 matrices, but there are 1", [&] { grey.add(image, 0); });
  check_refused("1 accumulators cannot be merged into 3", [&] { colour.merge(grey); });
}

SCENARIO(a_merge_that_fails_in_the_last_accumulator_changes_none) {
  mr::accumulators<uint8_t> total(3);
  total.add(image, 0);
  const mr::accumulators<uint8_t> before = total;
  mr::accumulators<uint8_t> damaged = total;
  damaged.data()[2].opaque[9] ^= 1;
  check_refused("damaged", [&] { total.merge(damaged); });
  CHECK(std::memcmp(total.data(), before.data(), 3 * sizeof(matreduce_accumulator)) == 0);
}
