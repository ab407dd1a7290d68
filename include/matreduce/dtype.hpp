// Part of matreduce.hpp: the element types.

#ifndef MATREDUCE_DTYPE_HPP
#define MATREDUCE_DTYPE_HPP

#include "../matreduce.h"

#include <type_traits>

// CUDA's 16-bit floats, so that they are known without its headers.
struct __half;
struct __nv_bfloat16;

namespace matreduce {

namespace detail {

template <class T> constexpr matreduce_dtype integer_dtype() {
  static_assert(std::is_integral_v<T> && sizeof(T) <= 8,
                "matreduce: this is no element type. An array of row pointers, or a vector of vectors, is no matrix.");
  constexpr matreduce_dtype dtypes[2][4] = {{MATREDUCE_U8, MATREDUCE_U16, MATREDUCE_U32, MATREDUCE_U64},
                                            {MATREDUCE_I8, MATREDUCE_I16, MATREDUCE_I32, MATREDUCE_I64}};
  return dtypes[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}

} // namespace detail

// The matreduce_dtype of T; a bool is a byte of 0 or 1. Specialise it for a 16-bit float type of your own.
template <class T> inline constexpr matreduce_dtype dtype_of = detail::integer_dtype<T>();
template <> inline constexpr matreduce_dtype dtype_of<float> = MATREDUCE_F32;
template <> inline constexpr matreduce_dtype dtype_of<double> = MATREDUCE_F64;
template <> inline constexpr matreduce_dtype dtype_of<__half> = MATREDUCE_F16;
template <> inline constexpr matreduce_dtype dtype_of<__nv_bfloat16> = MATREDUCE_BF16;

} // namespace matreduce

#endif
