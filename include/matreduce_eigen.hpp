// Eigen's dense matrices as input of matreduce.hpp, without a copy. It needs Eigen 3.4 or later.

#ifndef MATREDUCE_EIGEN_HPP
#define MATREDUCE_EIGEN_HPP

#include "matreduce.hpp"

#include <Eigen/Core>

#if !EIGEN_VERSION_AT_LEAST(3, 4, 0)
#error "matreduce_eigen.hpp needs Eigen 3.4 or later"
#endif

namespace matreduce {

template <> inline constexpr matreduce_dtype dtype_of<Eigen::half> = MATREDUCE_F16;
template <> inline constexpr matreduce_dtype dtype_of<Eigen::bfloat16> = MATREDUCE_BF16;

// A matrix, array, block, map, reference or transpose. Rows and columns are Eigen's, whatever the storage order; so
// results are row-major, and an index is row * cols() + col. The int keeps view_of<T> of other headers apart.
template <int = 0, class Derived> auto view_of(const Eigen::DenseBase<Derived> &dense) {
  static_assert(Derived::Flags & Eigen::DirectAccessBit, "matreduce: an expression has no memory. Store it first.");
  using T = std::remove_const_t<typename Derived::Scalar>;
  constexpr ptrdiff_t size = sizeof(T);
  const Derived &matrix = dense.derived();
  return view<T>(matrix.data(), {static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())},
                 {matrix.rowStride() * size, matrix.colStride() * size});
}

} // namespace matreduce

#endif
