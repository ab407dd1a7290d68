// cub::DeviceReduce, for the types that the groups use: each further one lengthens the build.
#include "cub_method.cuh"
#include <climits>
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>

std::string cub_version() {
  return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

template <class T> static Method arg_max(const Case &c, const Setup &setup) {
  int count = c.box_area();
#if CUB_VERSION >= 200800
  return cub_method<T, T>(setup, {c.dtype}, [=](void *workspace, size_t &bytes, auto in, auto out) {
    return cub::DeviceReduce::ArgMax(workspace, bytes, in, out, setup.indices, count, setup.stream);
  });
#else
  return cub_method<T, cub::KeyValuePair<int, T>>(
      setup, pairs(c.dtype), [=](void *workspace, size_t &bytes, auto in, auto out) {
        return cub::DeviceReduce::ArgMax(workspace, bytes, in, out, count, setup.stream);
      });
#endif
}

Methods cub_whole_methods(const Case &c, const Setup &setup) {
  if (!c.segmented() || c.results() != 1 || c.box_area() > INT_MAX)
    return {};
  int count = c.box_area();
  auto max = [=](void *workspace, size_t &bytes, auto in, auto out) {
    return cub::DeviceReduce::Max(workspace, bytes, in, out, count, setup.stream);
  };
  auto sum = [=](void *workspace, size_t &bytes, auto in, auto out) {
    return cub::DeviceReduce::Sum(workspace, bytes, in, out, count, setup.stream);
  };
  auto max_abs = [=](void *workspace, size_t &bytes, auto in, auto out) {
    return max(workspace, bytes, thrust::make_transform_iterator(in, Magnitude{}), out);
  };

  if (is(c, MATREDUCE_MAX, MATREDUCE_F32))
    return {cub_method<float, float>(setup, {c.dtype}, max)};
  if (is(c, MATREDUCE_MAX, MATREDUCE_F16))
    return {cub_method<__half, __half>(setup, {c.dtype}, max)};
  if (is(c, MATREDUCE_MAX, MATREDUCE_U8))
    return {cub_method<uint8_t, uint8_t>(setup, {c.dtype}, max)};
  if (is(c, MATREDUCE_MAX_ABS, MATREDUCE_F16))
    return {cub_method<__half, float>(setup, {MATREDUCE_F32}, max_abs)};
  if (is(c, MATREDUCE_MEAN, MATREDUCE_F32))
    return {cub_method<float, float>(setup, sums(c.dtype), sum)};
  if (is(c, MATREDUCE_MEAN, MATREDUCE_F64))
    return {cub_method<double, double>(setup, sums(c.dtype), sum)};
  if (is(c, MATREDUCE_MEAN, MATREDUCE_U8))
    return {cub_method<uint8_t, uint64_t>(setup, sums(MATREDUCE_U64), sum)};
  if (c.indices && c.dtype == MATREDUCE_F32)
    return {arg_max<float>(c, setup)};
  if (c.indices && c.dtype == MATREDUCE_F16)
    return {arg_max<__half>(c, setup)};
  return {};
}
