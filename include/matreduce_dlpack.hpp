// DLPack tensors, which PyTorch, JAX, CuPy and NumPy export, as input of matreduce.hpp, without a copy.

#ifndef MATREDUCE_DLPACK_HPP
#define MATREDUCE_DLPACK_HPP

#include "matreduce.hpp"

#include <dlpack/dlpack.h>
#include <string_view>

namespace matreduce {
namespace detail {

inline matreduce_dtype dtype_of_tensor(DLDataType type) {
  constexpr int bool_code = 6; // kDLBool, which headers before DLPack 0.8 lack
  constexpr struct {
    int code, bits;
    matreduce_dtype dtype;
  } known[] = {{kDLFloat, 16, MATREDUCE_F16},   {kDLFloat, 32, MATREDUCE_F32}, {kDLFloat, 64, MATREDUCE_F64},
               {kDLBfloat, 16, MATREDUCE_BF16}, {kDLUInt, 8, MATREDUCE_U8},    {kDLUInt, 16, MATREDUCE_U16},
               {kDLUInt, 32, MATREDUCE_U32},    {kDLUInt, 64, MATREDUCE_U64},  {kDLInt, 8, MATREDUCE_I8},
               {kDLInt, 16, MATREDUCE_I16},     {kDLInt, 32, MATREDUCE_I32},   {kDLInt, 64, MATREDUCE_I64},
               {bool_code, 8, MATREDUCE_U8}};
  for (const auto &entry : known)
    if (entry.code == type.code && entry.bits == type.bits && type.lanes == 1)
      return entry.dtype;
  refuse("the tensor's type (code ", type.code, ", bits ", type.bits, ", lanes ", type.lanes, ") is no element type");
}

struct axis {
  size_t count = 1;
  int64_t stride = 0; // in elements
};

// All of the tensor's axes that have this letter, as one.
inline axis axis_named(char letter, const DLTensor &tensor, std::string_view letters) {
  axis merged;
  int64_t packed = 1;
  for (size_t i = letters.size(); i-- > 0; packed *= tensor.shape[i]) {
    const axis outer{static_cast<size_t>(tensor.shape[i]), tensor.strides ? tensor.strides[i] : packed};
    if (letters[i] != letter || outer.count == 1)
      continue;
    if (merged.count == 1)
      merged.stride = outer.stride;
    else if (merged.count && outer.count && outer.stride != merged.stride * static_cast<int64_t>(merged.count))
      refuse("in \"", letters, "\", the axes named ", std::string(1, letter), " have no common stride");
    merged.count *= outer.count;
  }
  return merged;
}

} // namespace detail

// `axes` has a letter for each of the tensor's axes: n for the batch, h for rows, w for columns, c for channels. Axes
// with the same letter are merged. Results are always ordered n, h, w, c: so "nchw" gives NHWC results, and "nnhw"
// gives NCHW. view_of<float>(...) also checks the elements' type, so that results' types can be deduced.
template <class T = void> view<T> view_of(const DLTensor &tensor, std::string_view axes = "hw") {
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDA && device != kDLCUDAHost && device != kDLCUDAManaged)
    detail::refuse("the tensor's device type is ", static_cast<int>(device), ", which is neither the CPU nor CUDA");
  if (axes.size() != static_cast<size_t>(tensor.ndim) || axes.find_first_not_of("nhwc") != axes.npos)
    detail::refuse("axes is \"", axes, "\", but needs one of n, h, w and c for each of ", tensor.ndim, " axes");

  const matreduce_dtype dtype = detail::dtype_of_tensor(tensor.dtype);
  const ptrdiff_t size = tensor.dtype.bits / 8;
  const detail::axis n = detail::axis_named('n', tensor, axes), h = detail::axis_named('h', tensor, axes),
                     w = detail::axis_named('w', tensor, axes), c = detail::axis_named('c', tensor, axes);
  return {static_cast<const char *>(tensor.data) + tensor.byte_offset,
          dtype,
          {h.count, w.count, c.count, n.count},
          {h.stride * size, w.stride * size, c.stride * size, n.stride * size}};
}

} // namespace matreduce

#endif
