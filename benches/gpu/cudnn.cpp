// cuDNN: pooling, and tensor reductions.
#include "method.h"
#include <climits>
#include <cudnn.h>
#include <memory>
#include <stdexcept>

std::string cudnn_version() {
  size_t number = cudnnGetVersion(), major = CUDNN_MAJOR < 9 ? 1000 : 10000;
  return std::to_string(number / major) + "." + std::to_string(number % major / 100) + "." +
         std::to_string(number % 100);
}

static void require(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error(cudnnGetErrorString(status));
}

template <class T> static std::shared_ptr<T> create(cudnnStatus_t (*make)(T **), cudnnStatus_t (*destroy)(T *)) {
  T *object;
  require(make(&object));
  return {object, destroy};
}

static cudnnHandle_t handle_on(cudaStream_t stream) {
  static cudnnHandle_t handle;
  if (!handle)
    require(cudnnCreate(&handle));
  require(cudnnSetStream(handle, stream));
  return handle;
}

// With one channel, the batch becomes the planes of one NCHW image.
static auto tensor(const Case &c, size_t rows, size_t cols) {
  auto tensor = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  auto type = c.dtype == MATREDUCE_F16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
  if (c.channels == 1)
    require(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NCHW, type, 1, c.batch, rows, cols));
  else
    require(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NHWC, type, c.batch, c.channels, rows, cols));
  return tensor;
}

static const float ONE = 1, ZERO = 0;

static Method pooling(const Case &c, const Setup &setup) {
  cudnnHandle_t handle = handle_on(setup.stream);
  auto in = tensor(c, c.rows, c.cols), out = tensor(c, c.out_rows, c.out_cols);
  auto pool = create(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  auto mode = c.ops[0] == MATREDUCE_MAX ? CUDNN_POOLING_MAX : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  require(cudnnSetPooling2dDescriptor(pool.get(), mode, CUDNN_PROPAGATE_NAN, c.box_rows, c.box_cols, c.pad_top,
                                      c.pad_left, c.stride, c.stride));
  auto call = [=](const char *input, char *values) {
    require(cudnnPoolingForward(handle, pool.get(), &ONE, in.get(), input, &ZERO, out.get(), values));
  };
  return {call, {c.dtype}};
}

static Method reduction(const Case &c, const Setup &setup) {
  cudnnHandle_t handle = handle_on(setup.stream);
  auto in = tensor(c, c.rows, c.cols), out = tensor(c, c.out_rows, c.out_cols);
  auto reduce = create(cudnnCreateReduceTensorDescriptor, cudnnDestroyReduceTensorDescriptor);
  auto op = c.ops[0] == MATREDUCE_MEAN  ? CUDNN_REDUCE_TENSOR_AVG
            : c.ops[0] == MATREDUCE_MAX ? CUDNN_REDUCE_TENSOR_MAX
                                        : CUDNN_REDUCE_TENSOR_AMAX;
  auto indices = c.indices ? CUDNN_REDUCE_TENSOR_FLATTENED_INDICES : CUDNN_REDUCE_TENSOR_NO_INDICES;
  require(cudnnSetReduceTensorDescriptor(reduce.get(), op, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN, indices,
                                         CUDNN_32BIT_INDICES));
  size_t index_bytes = c.indices ? c.results() * sizeof(int64_t) : 0;
  auto call = [=](const char *input, char *values) {
    require(cudnnReduceTensor(handle, reduce.get(), c.indices ? setup.indices : nullptr, index_bytes, setup.workspace,
                              setup.workspace_bytes, &ONE, in.get(), input, &ZERO, out.get(), values));
  };
  return {call, {c.dtype}};
}

Methods cudnn_methods(const Case &c, const Setup &setup) {
  if (!c.packed() || c.input_bytes() > INT_MAX || (c.dtype != MATREDUCE_F32 && c.dtype != MATREDUCE_F16))
    return {};
  if (!c.asks_for({MATREDUCE_MAX}) && !c.asks_for({MATREDUCE_MAX_ABS}) && !c.asks_for({MATREDUCE_MEAN}))
    return {};
  Methods methods;
  if (c.scope != Scope::window)
    methods.push_back(reduction(c, setup));
  // Pooling gives each result one thread, so it serves other scopes only where the results are many.
  bool pools = !c.indices && c.ops[0] != MATREDUCE_MAX_ABS;
  if (pools && (c.scope == Scope::window || c.results() >= 4096))
    methods.push_back(pooling(c, setup));
  return methods;
}
