// cub::DeviceSegmentedReduce, for the types that the groups use: each further one lengthens the build.
#include "cub_method.cuh"
#include <climits>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/version.cuh>
#include <cuda/std/utility>
#include <thrust/iterator/counting_iterator.h>

struct SegmentStart {
  int size;
  __host__ __device__ int operator()(int segment) const { return segment * size; }
};

// `reduce(workspace, bytes, input, output, segments...)` with offsets, and with a fixed size where CUB has that form.
template <class In, class Out, class FixedOut = Out, class Reduce>
static Methods each_form(const Case &c, const Setup &setup, Layout layout, Reduce reduce) {
  int segments = c.results(), size = c.box_area();
  auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), SegmentStart{size});
  Methods methods;
  if (segments > 1) // this form gives each segment one block
    methods.push_back(cub_method<In, Out>(setup, layout, [=](void *workspace, size_t &bytes, auto in, auto out) {
      return reduce(workspace, bytes, in, out, segments, starts, starts + 1, setup.stream);
    }));
#if CUB_VERSION >= 300100
  methods.push_back(cub_method<In, FixedOut>(setup, layout, [=](void *workspace, size_t &bytes, auto in, auto out) {
    return reduce(workspace, bytes, in, out, segments, size, setup.stream);
  }));
#endif
  return methods;
}

Methods cub_segmented_methods(const Case &c, const Setup &setup) {
  if (!c.segmented() || c.results() * c.box_area() > INT_MAX)
    return {};
  using Segmented = cub::DeviceSegmentedReduce;
  auto max = [](void *workspace, size_t &bytes, auto... rest) { return Segmented::Max(workspace, bytes, rest...); };
  auto sum = [](void *workspace, size_t &bytes, auto... rest) { return Segmented::Sum(workspace, bytes, rest...); };
  auto arg_max = [](void *workspace, size_t &bytes, auto... rest) {
    return Segmented::ArgMax(workspace, bytes, rest...);
  };
  auto mapped = [](auto map, auto reduce) {
    return [=](void *workspace, size_t &bytes, auto in, auto... rest) {
      return reduce(workspace, bytes, thrust::make_transform_iterator(in, map), rest...);
    };
  };

  if (is(c, MATREDUCE_MAX, MATREDUCE_F32))
    return each_form<float, float>(c, setup, {c.dtype}, max);
  if (is(c, MATREDUCE_MAX_ABS, MATREDUCE_F16))
    return each_form<__half, float>(c, setup, {MATREDUCE_F32}, mapped(Magnitude{}, max));
  if (is(c, MATREDUCE_MEAN, MATREDUCE_F32))
    return each_form<float, float>(c, setup, sums(c.dtype), sum);
  if (is(c, MATREDUCE_MEAN, MATREDUCE_F16))
    return each_form<__half, float>(c, setup, sums(MATREDUCE_F32), mapped(Widen{}, sum));
  if (c.indices && c.dtype == MATREDUCE_F16)
    return each_form<__half, cub::KeyValuePair<int, __half>, cuda::std::pair<int, __half>>(c, setup, pairs(c.dtype),
                                                                                           arg_max);
  return {};
}
