// The end of a small network: max pooling, global average pooling and arg-max of a half-precision NHWC batch.
// The three calls are prepared and captured in a CUDA graph once, and replayed for each frame. With a workspace, the
// graph allocates nothing, so a server can clone it, or nest it in a larger one.
#include <algorithm>
#include <cstdio>
#include <cuda_fp16.h>
#include <matreduce.hpp>

namespace mr = matreduce;

constexpr int BATCH = 4, SIDE = 56, CLASSES = 64, FRAMES = 3;

static void check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(error));
}

// In place of the earlier layers. One class has sparse peaks, and so wins only after max pooling.
__global__ void make_features(__half *features, int frame) {
  const int channel = threadIdx.x, col = blockIdx.x, row = blockIdx.y, image = blockIdx.z;
  const float peaks = row % 2 == 0 && col % 2 == 0 ? 1.0f : 0.0f;
  features[((image * SIDE + row) * SIDE + col) * CLASSES + channel] = channel == 10 * frame + image ? peaks : 0.5f;
}

static void run() {
  const mr::window pooling = mr::window(3, 3, 2, 2).with_padding(1, 1);
  const mr::shape features_shape{SIDE, SIDE, CLASSES, BATCH}, pooled_shape = pooling.results(features_shape);
  mr::device_buffer<__half> features(features_shape.size()), pooled(pooled_shape.size());
  mr::device_buffer<float> scores(BATCH * CLASSES);
  int64_t *classes; // pinned, so that the GPU writes it without a copy
  check(cudaMallocHost(&classes, BATCH * sizeof *classes));

  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const mr::options queued = mr::options().with_stream(stream).with_flags(MATREDUCE_ASYNC);

  // Preparing loads the kernels. Calls that run one after another can share a workspace.
  const mr::view all_features(features, features_shape), all_pooled(pooled, pooled_shape);
  const mr::view all_scores(scores, {BATCH, CLASSES});
  mr::device_buffer<char> workspace(std::max({mr::prepare_per_window(mr::max, all_features, pooling, pooled, queued),
                                              mr::prepare_global(mr::mean, all_pooled, scores, queued),
                                              mr::prepare_per_row(mr::argmax, all_scores, {classes, BATCH}, queued)}));
  const mr::options in_workspace = queued.with_workspace(workspace);

  cudaGraph_t graph;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  mr::per_window(mr::max, all_features, pooling, pooled, in_workspace);
  mr::global(mr::mean, all_pooled, scores, in_workspace);
  mr::per_row(mr::argmax, all_scores, {classes, BATCH}, in_workspace);
  check(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t step;
  check(cudaGraphInstantiate(&step, graph, 0));

  for (int frame = 0; frame < FRAMES; frame++) {
    make_features<<<dim3(SIDE, SIDE, BATCH), CLASSES, 0, stream>>>(features.data(), frame);
    check(cudaGetLastError());
    check(cudaGraphLaunch(step, stream));
    check(cudaStreamSynchronize(stream));
    std::printf("frame %d: classes", frame);
    for (int image = 0; image < BATCH; image++)
      std::printf(" %ld", classes[image]);
    std::printf("\n");
  }
  check(cudaGraphExecDestroy(step));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  check(cudaFreeHost(classes));
}

int main() {
  try {
    run();
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
