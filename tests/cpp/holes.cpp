// Masks, no-data values, minimum counts and fills in matreduce.hpp.
#include "checks.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <memory>

namespace mr = matreduce;
using std::vector;

static const int16_t heights[2][3] = {{8, -9999, 1}, {2, 5, -9999}};
static const uint8_t inside[2][3] = {{1, 255, 0}, {0, 7, 1}};

SCENARIO(a_view_leaves_out_no_data_and_masked_elements) {
  const mr::view view(heights);
  CHECK(is(mr::mean(view.with_nodata(-9999)), 4.) && is(mr::argmin(view.with_nodata(-9999)), int64_t{2}));
  CHECK(mr::count(view.with_mask(mr::view(inside))) == 4 && mr::count(view) == 6);
  check_results(mr::per_row(mr::sum, view.with_mask(mr::view(inside)).with_nodata(-9999)), {8, 5});

  const bool flags[2][3] = {{true, false, true}, {true, false, false}};
  CHECK(mr::sum(view.with_mask(mr::view(inside)).with_mask(mr::view(flags))) == 11 && mr::sum(mr::view(flags)) == 3);
}

SCENARIO(a_copy_of_a_view_keeps_its_mask_and_no_data_when_the_original_is_gone) {
  auto original = std::make_unique<mr::view<int16_t>>(mr::view(heights).with_nodata(-9999).with_mask(mr::view(inside)));
  const mr::view copy = *original;
  mr::view assigned(heights), emptied = copy;
  assigned = *original;
  emptied = mr::view(heights);
  vector<mr::view<int16_t>> moved{*original};
  original.reset();
  moved.resize(100, copy);
  CHECK(mr::sum(copy) == 13 && mr::sum(assigned) == 13 && mr::sum(moved[0]) == 13 && mr::count(emptied) == 6);
}

SCENARIO(a_mask_follows_regions_channels_and_transposes) {
  const auto view = mr::view(heights).with_mask(mr::view(inside));
  check_results(mr::per_col(mr::count, view.region(1, 0, 1, 2)), {0, 1});
  check_results(mr::per_col(mr::count, view.region(0, 1, 2, 2)), {2, 1});
  check_results(mr::per_row(mr::count, view.transposed()), {1, 2, 1});

  const mr::view colour(&heights[0][0], {1, 2, 3});
  const auto each = colour.with_mask(mr::view(&inside[0][0], {1, 2, 3}));
  const auto all = colour.with_mask(mr::view(&inside[1][0], {1, 2}));
  CHECK(mr::sum(each.channel(0)) == 8 && mr::sum(each.channel(2)) == -9999);
  CHECK(mr::sum(all.channel(0)) == 2 && mr::sum(all.channel(1)) == 5);
  check_results(mr::global(mr::sum, all), {2, 5, -9999});
}

SCENARIO(a_mask_that_does_not_fit_is_refused) {
  const mr::view view(heights);
  const mr::view mask(inside);
  check_refused("mask is 3x2x1 in a batch of 1, but the view is 2x3x1",
                [&] { (void)view.with_mask(mask.transposed()); });
  check_refused("mask is 1x3x2", [&] { (void)view.region(0, 0, 1, 3).with_mask(mr::view(&inside[0][0], {1, 3, 2})); });
  check_refused("of its own", [&] { (void)view.with_mask(mask.with_nodata(7)); });
  const mr::view<void> wide(heights, MATREDUCE_I16, {2, 3}, {6, 2});
  check_refused("input.mask.dtype", [&] { mr::max(view.with_mask(wide)); });
}

template <class T> static void check_no_data_of() {
  using limits = std::numeric_limits<T>;
  const T values[] = {limits::lowest(), 7, limits::max(), static_cast<T>(limits::max() / 2)};
  const mr::view<void> view(values, mr::dtype_of<T>, {1, 4}, {0, sizeof(T)});
  CHECK(mr::argmin(view.with_nodata(limits::lowest())) == 1 && mr::argmax(view.with_nodata(limits::max())) == 3);
  CHECK(mr::count(view.with_nodata(7)) == 3 && mr::count(view.with_nodata(7.)) == 3);
}

template <class... T> static void check_no_data_of_each() { (check_no_data_of<T>(), ...); }

SCENARIO(a_no_data_value_takes_the_elements_type) {
  check_no_data_of_each<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t, float, double>();
  const float values[] = {-9999.9f, -std::numeric_limits<float>::max(), NAN, INFINITY};
  for (const double nodata : {-9999.9, -3.4028235e38, double{NAN}, double{INFINITY}})
    CHECK(mr::count(mr::view(values).with_nodata(nodata)) == 3);

  const uint64_t neighbours[] = {(uint64_t{1} << 62) + 1, uint64_t{1} << 62};
  CHECK(mr::argmax(mr::view(neighbours).with_nodata((int64_t{1} << 62) + 1)) == 1);

  const uint16_t bits[] = {0xc000, 0x3c00, 0x3f80}; // -2 in both types, then 1 in each
  CHECK(mr::max_as<float>(mr::view<void>(bits, MATREDUCE_F16, {1, 2}, {0, 2}).with_nodata(1)) == -2);
  CHECK(mr::max_as<float>(mr::view<void>(bits, MATREDUCE_BF16, {1, 2}, {0, 4}).with_nodata(1.)) == -2);
}

SCENARIO(a_no_data_value_that_the_type_cannot_hold_is_refused) {
  const mr::view bytes(inside);
  check_refused("is -9999, but must be a whole number from 0 to 255", [&] { (void)bytes.with_nodata(-9999); });
  check_refused("is 0.5, but", [&] { (void)bytes.with_nodata(0.5); });
  check_refused("is nan, but", [&] { (void)bytes.with_nodata(NAN); });
  const auto none = [](matreduce_dtype dtype) { return mr::view<void>(nullptr, dtype, {0, 0}, {0, 0}); };
  check_refused("whole number", [&] { (void)none(MATREDUCE_I64).with_nodata(0x1p63); });
  check_refused("too large", [&] { (void)none(MATREDUCE_F32).with_nodata(-1e39); });
  check_refused("too large", [&] { (void)none(MATREDUCE_F16).with_nodata(65520); });
  check_refused("too large", [&] { (void)none(MATREDUCE_BF16).with_nodata(3.4e38); });
}

SCENARIO(an_op_takes_its_minimum_count_and_fill_to_every_call) {
  const auto view = mr::view(heights).with_nodata(-9999);
  constexpr auto of_two = mr::mean.with_min_count(2);
  const auto filled = of_two.with_fill(-1);
  CHECK(std::isnan(mr::per_col(of_two, view)[1]));
  CHECK(filled(view) == 4 && filled.with_min_count(5)(view) == -1);
  check_results(mr::global(filled.with_min_count(5), view), {-1});
  check_results(mr::per_col(filled, view), {5, -1, -1});
  check_results(mr::per_row(filled, view.transposed()), {5, -1, -1});
  check_results(mr::per_window(filled, view, mr::window::side_by_side(2, 1)), {5, -1, -1});
  check_results(mr::per_col(mr::argmax.with_min_count(2), view), {0, -1, -1});
  CHECK(mr::max.with_fill(3)(mr::view(vector<int>())) == 3);
}

SCENARIO(each_of_several_ops_has_its_own_minimum_count_and_fill) {
  const mr::statistics three(mr::max.with_min_count(2).with_fill(-7), mr::sample_variance.with_fill(0.5), mr::sum);
  const auto view = mr::view(heights).with_nodata(-9999);
  const auto [highs, variances, sums] = mr::per_col(three, view);
  check_results(highs, {8, -7, -7});
  check_results(variances, {18, 0.5, 0.5});
  check_results(sums, {10, 5, 1});
  CHECK(three(view.region(0, 0, 1, 2)) == std::tuple(-7, 0.5, 8));
}

SCENARIO(a_fill_takes_the_outputs_type) {
  const auto view = mr::view(heights).with_nodata(-9999);
  const auto filled = mr::max.with_min_count(2).with_fill(-1);
  vector<float> floats(3);
  vector<uint8_t> bytes(3);
  mr::per_col(filled, view, floats);
  check_results(floats, {8, -1, -1});
  check_refused("the fill is -1, but must be a whole number from 0", [&] { mr::per_col(filled, view, bytes); });

  const float marked = -std::nanf("42");
  mr::per_col(filled.with_fill(marked), view, floats);
  CHECK(std::memcmp(&floats[1], &marked, sizeof marked) == 0);

  const float fill = 9;
  mr::output own(floats);
  own.min_count = 2;
  own.fill = &fill;
  mr::per_col(mr::min, view, own);
  check_results(floats, {2, 9, 9});
}

SCENARIO(an_accumulator_takes_holes_and_fills) {
  const auto view = mr::view(heights).with_nodata(-9999);
  mr::accumulator<int16_t> total;
  total.add(view.region(0, 1, 1, 1), 1, 3);
  check_throws(MATREDUCE_ERROR_EMPTY, "accumulator is empty", [&] { mr::max(total); });
  CHECK(mr::max.with_fill(-9999)(total) == -9999);
  total.add(view.with_mask(mr::view(inside)).region(1, 0, 1, 3), 3);
  const mr::statistics both(mr::argmax, mr::mean.with_min_count(2).with_fill(0));
  CHECK(both(total) == std::tuple(4, 0.));

  mr::accumulators<int16_t> columns(3);
  columns.add(mr::view(&heights[0][0], {2, 1, 3}).with_nodata(-9999), 0);
  check_results(std::get<1>(mr::global(both, columns)), {5, 0, 0});
}
