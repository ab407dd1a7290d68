// matreduce_eigen.hpp, with Eigen's own coefficients as the expected ones.
#include "checks.h"

#include <matreduce_eigen.hpp>

namespace mr = matreduce;

// A 1 x 1 window gives back each element, row by row.
template <class Matrix> static void check_view_of(const Matrix &matrix, Place place = {}) {
  std::vector<typename Matrix::Scalar> expected;
  for (Eigen::Index row = 0; row < matrix.rows(); row++)
    for (Eigen::Index col = 0; col < matrix.cols(); col++)
      expected.push_back(matrix.coeff(row, col));
  const auto view = mr::view_of(matrix);
  CHECK(view.raw().data == matrix.data() && view.shape().rows == size_t(matrix.rows()));
  check_results(mr::per_window(mr::max, view, mr::window::side_by_side(1, 1)), expected, place);
}

template <class Matrix> static void check_views_of_parts() {
  Matrix matrix = Matrix::Random(6, 9);
  check_view_of(matrix);
  check_view_of(matrix.transpose());
  check_view_of(matrix.block(1, 2, 4, 5));
  check_view_of(matrix.row(3));
  check_view_of(matrix.col(4));
  check_view_of(matrix.diagonal());
}

SCENARIO(matrices_and_their_parts_are_viewed_in_either_storage_order) {
  check_views_of_parts<Eigen::MatrixXd>();
  check_views_of_parts<Eigen::Matrix<int, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>();
}

SCENARIO(arrays_maps_and_references_are_viewed) {
  const Eigen::Array44f array = Eigen::Array44f::Random();
  check_view_of(array);
  check_view_of(Eigen::Map<const Eigen::MatrixXf, 0, Eigen::Stride<5, 2>>(array.data(), 2, 3));
  check_view_of(Eigen::Ref<const Eigen::ArrayXXf>(array.rightCols(2)));
}

SCENARIO(eigens_16_bit_floats_sum_to_a_float) {
  const Eigen::half halves[] = {Eigen::half(60000.f), Eigen::half(32.f), Eigen::half(60000.f)};
  const Eigen::bfloat16 brain_floats[] = {Eigen::bfloat16(512.f), Eigen::bfloat16(1.f)};
  CHECK(mr::sum(mr::view(halves)) == 120032.f && mr::min(mr::view(halves)) == halves[1]);
  CHECK(mr::sum(mr::view(brain_floats)) == 513.f);
}

SCENARIO(eigens_16_bit_floats_have_their_squares_in_a_float) {
  const Eigen::half halves[] = {Eigen::half(3072.f), Eigen::half(4096.f)};
  CHECK(is(mr::statistics(mr::sum_squares, mr::norm, mr::variance)(mr::view(halves)),
           std::tuple(5120.f * 5120.f, 5120.f, 512.f * 512.f)));
}

SCENARIO(a_row_with_gaps_is_not_taken_for_a_contiguous_container) {
  const Eigen::Matrix3f matrix = Eigen::Matrix3f::Identity();
  static_assert(!std::is_constructible_v<mr::view<float>, decltype(matrix.block(0, 0, 2, 2))>);
  Eigen::Matrix3f changeable = matrix;
  auto row = changeable.row(0);
  check_refused("gaps", [&] { mr::output{row}; });
}

SCENARIO(an_array_of_bools_is_a_mask_in_either_storage_order) {
  const Eigen::Array<float, 2, 3, Eigen::RowMajor> values{{1, -2, 3}, {-4, 5, -6}};
  const Eigen::Array<bool, 2, 3> positive = values > 0;
  check_results(mr::per_row(mr::sum, mr::view_of(values).with_mask(mr::view_of(positive))), {4, 5});
}

SCENARIO(eigens_16_bit_floats_serve_as_no_data_and_fills_of_their_own_type) {
  const Eigen::half halves[] = {Eigen::half(7.f), Eigen::half(2.f)};
  const auto view = mr::view(halves).with_nodata(halves[0]);
  CHECK(mr::max(view) == halves[1] && mr::max.with_min_count(2).with_fill(halves[0])(view) == halves[0]);
  check_refused("be a plain number", [&] { mr::sum.with_fill(halves[0])(view); });
}
