// NPP: statistics of a whole image, and sliding filters.
#include "memory.h"
#include "method.h"
#include <climits>
#include <nppcore.h>
#include <nppi_filtering_functions.h>
#include <nppi_morphological_operations.h>
#include <nppi_statistics_functions.h>

std::string npp_version() {
  const NppLibraryVersion *version = nppGetLibVersion();
  return std::to_string(version->major) + "." + std::to_string(version->minor) + "." + std::to_string(version->build);
}

static NppStreamContext stream_context(cudaStream_t stream) {
  cudaDeviceProp device;
  require(cudaGetDeviceProperties(&device, 0));
  NppStreamContext context{};
  context.hStream = stream;
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;
  require(cudaStreamGetFlags(stream, &context.nStreamFlags));
  return context;
}

template <class In, class Out, class Call> static Method npp_method(matreduce_dtype out_dtype, Call call) {
  auto checked = [=](const char *input, char *values) {
    if (NppStatus status = call(reinterpret_cast<const In *>(input), reinterpret_cast<Out *>(values)); status < 0)
      throw std::runtime_error("NPP status " + std::to_string(status));
  };
  return {checked, {out_dtype}};
}

static Methods statistics(const Case &c, const Setup &setup, NppStreamContext context) {
  int step = c.pitch * size_of(c.dtype);
  NppiSize size{int(c.cols), int(c.rows)};
  auto workspace = reinterpret_cast<Npp8u *>(setup.workspace);
  auto position = reinterpret_cast<int *>(setup.indices);
  auto with = [=](auto function, auto... more) {
    return [=](auto in, auto out) { return function(in, step, size, workspace, out, more..., context); };
  };

  bool f32 = c.dtype == MATREDUCE_F32, u8 = c.dtype == MATREDUCE_U8;
  bool max = c.asks_for({MATREDUCE_MAX}) && !c.indices, mean = c.asks_for({MATREDUCE_MEAN});
  if (f32 && c.indices)
    return {npp_method<float, float>(c.dtype, with(nppiMaxIndx_32f_C1R_Ctx, position, position + 1))};
  if (f32 && max)
    return {npp_method<float, float>(c.dtype, with(nppiMax_32f_C1R_Ctx))};
  if (u8 && max)
    return {npp_method<Npp8u, Npp8u>(c.dtype, with(nppiMax_8u_C1R_Ctx))};
  if (f32 && mean)
    return {npp_method<float, double>(MATREDUCE_F64, with(nppiMean_32f_C1R_Ctx))};
  if (u8 && mean)
    return {npp_method<Npp8u, double>(MATREDUCE_F64, with(nppiMean_8u_C1R_Ctx))};

  auto mean_and_deviation = [=, second = c.start_of(1, sizeof(double)) / sizeof(double)](auto function) {
    return [=](auto in, double *out) { return function(in, step, size, workspace, out, out + second, context); };
  };
  auto min_and_max = [=, second = c.start_of(1, sizeof(float)) / sizeof(float)](auto in, float *out) {
    return nppiMinMax_32f_C1R_Ctx(in, step, size, out, out + second, workspace, context);
  };
  if (f32 && c.asks_for({MATREDUCE_MEAN, MATREDUCE_STDDEV}))
    return {npp_method<float, double>(MATREDUCE_F64, mean_and_deviation(nppiMean_StdDev_32f_C1R_Ctx))};
  if (u8 && c.asks_for({MATREDUCE_MEAN, MATREDUCE_STDDEV}))
    return {npp_method<Npp8u, double>(MATREDUCE_F64, mean_and_deviation(nppiMean_StdDev_8u_C1R_Ctx))};
  if (f32 && c.asks_for({MATREDUCE_MIN, MATREDUCE_MAX}))
    return {npp_method<float, float>(c.dtype, min_and_max)};
  return {};
}

// The plain filters read every window in full, which takes seconds beyond so many elements.
constexpr double MAX_VISITS = 2e12;

static Methods filters(const Case &c, const Setup &setup, NppStreamContext context) {
  int step = c.pitch * size_of(c.dtype), out_step = c.out_cols * c.channels * size_of(c.dtype);
  int radius = c.box_rows / 2;
  NppiSize size{int(c.cols), int(c.rows)}, out_size{int(c.out_cols), int(c.out_rows)};
  NppiSize mask{int(c.box_cols), int(c.box_rows)};
  NppiPoint centre{radius, radius};
  auto inside = [=](auto function, auto... shape) {
    return npp_method<float, float>(c.dtype, [=](auto in, auto out) {
      return function(in + radius * (c.pitch + 1), step, out, out_step, out_size, shape..., context);
    });
  };
  auto bordered = [=](auto element, auto function, auto... rest) {
    return npp_method<decltype(element), decltype(element)>(c.dtype, [=](auto in, auto out) {
      return function(in, step, size, NppiPoint{}, out, out_step, out_size, rest..., context);
    });
  };

  bool max = c.asks_for({MATREDUCE_MAX}), affordable = double(c.results()) * c.box_area() <= MAX_VISITS;
  int box_bytes;
  bool has_room = nppiFilterBoxBorderAdvancedGetDeviceBufferSize(out_size, c.channels, &box_bytes) == NPP_SUCCESS &&
                  size_t(box_bytes) <= setup.workspace_bytes;
  Methods methods;
  auto add_bordered = [&](auto element, auto maximum, auto dilate_3x3, auto box, auto advanced_box) {
    if (affordable)
      methods.push_back(bordered(element, max ? maximum : box, mask, centre, NPP_BORDER_REPLICATE));
    if (max && radius == 1)
      methods.push_back(bordered(element, dilate_3x3, NPP_BORDER_REPLICATE));
    if (!max && has_room)
      methods.push_back(bordered(element, advanced_box, mask, centre, NPP_BORDER_REPLICATE,
                                 reinterpret_cast<Npp8u *>(setup.workspace)));
  };

  bool grey_floats = c.dtype == MATREDUCE_F32 && c.channels == 1;
  if (grey_floats && c.pad_top == 0 && affordable) {
    methods.push_back(inside(max ? nppiFilterMax_32f_C1R_Ctx : nppiFilterBox_32f_C1R_Ctx, mask, centre));
    if (max && radius == 1)
      methods.push_back(inside(nppiDilate3x3_32f_C1R_Ctx));
  } else if (grey_floats && int(c.pad_top) == radius) {
    add_bordered(0.f, nppiFilterMaxBorder_32f_C1R_Ctx, nppiDilate3x3Border_32f_C1R_Ctx, nppiFilterBoxBorder_32f_C1R_Ctx,
                 nppiFilterBoxBorderAdvanced_32f_C1R_Ctx);
  } else if (c.dtype == MATREDUCE_U8 && c.channels == 3 && int(c.pad_top) == radius) {
    add_bordered(Npp8u(), nppiFilterMaxBorder_8u_C3R_Ctx, nppiDilate3x3Border_8u_C3R_Ctx,
                 nppiFilterBoxBorder_8u_C3R_Ctx, nppiFilterBoxBorderAdvanced_8u_C3R_Ctx);
  }
  return methods;
}

// RectStdDev reads two integral images, so making them is part of its time. That of the bytes has 32 bits.
static Methods sliding_deviations(const Case &c, const Setup &setup, NppStreamContext context) {
  size_t width = (c.cols + 1 + 63) / 64 * 64, entries = (c.rows + 1) * width;
  bool fits = c.rows * c.cols * 255 <= INT_MAX && entries * (sizeof(double) + sizeof(int)) <= setup.workspace_bytes;
  if (c.dtype != MATREDUCE_U8 || c.out_dtype != MATREDUCE_F32 || c.channels != 1 || c.pad_top != 0 || !fits)
    return {};
  auto squares = reinterpret_cast<double *>(setup.workspace);
  auto sums = reinterpret_cast<int *>(squares + entries);
  int sums_step = width * sizeof(int), squares_step = width * sizeof(double), out_step = c.out_cols * sizeof(float);
  NppiSize size{int(c.cols), int(c.rows)}, out_size{int(c.out_cols), int(c.out_rows)};
  NppiRect window{0, 0, int(c.box_cols), int(c.box_rows)};
  return {npp_method<Npp8u, float>(c.out_dtype, [=](auto in, auto out) {
    NppStatus status =
        nppiSqrIntegral_8u32s64f_C1R_Ctx(in, c.pitch, sums, sums_step, squares, squares_step, size, 0, 0, context);
    return status < 0 ? status
                      : nppiRectStdDev_32s32f_C1R_Ctx(sums, sums_step, squares, squares_step, out, out_step, out_size,
                                                      window, context);
  })};
}

Methods npp_methods(const Case &c, const Setup &setup) {
  if (c.batch != 1 || c.input_bytes() > INT_MAX)
    return {};
  if (c.results() == 1 && c.scope != Scope::window)
    return statistics(c, setup, stream_context(setup.stream));
  if (c.scope != Scope::window || c.stride != 1 || c.box_rows % 2 == 0 || c.indices)
    return {};
  if (c.asks_for({MATREDUCE_STDDEV}))
    return sliding_deviations(c, setup, stream_context(setup.stream));
  if (c.asks_for({MATREDUCE_MAX}) || c.asks_for({MATREDUCE_MEAN}))
    return filters(c, setup, stream_context(setup.stream));
  return {};
}
