// A solver's loop that never leaves the GPU: a WHILE node, whose condition comes from the library.
#include "../cuda/host.h"
#include "check.h"

#if CUDART_VERSION >= 12040
namespace {

constexpr int kRows = 2000, kCols = 500;

struct Progress {
  float norm;
  int steps;
};

__global__ void halve(float *residual) { residual[blockIdx.x * kCols + threadIdx.x] /= 2; }

__global__ void go_on_while_large(cudaGraphConditionalHandle condition, Progress *progress) {
  cudaGraphSetConditional(condition, ++progress->steps < 100 && progress->norm >= 1);
}

cudaGraph_t add_while_node(cudaGraph_t graph, cudaGraphConditionalHandle condition) {
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.handle = condition;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  CUDA(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
  CUDA(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
  return loop.conditional.phGraph_out[0];
}

void run_until_converged() {
  const std::vector<float> ones(kRows * kCols, 1);
  const Buffer residual = device.allocate(sizeof(float), ones.size()), state = device.allocate(sizeof(Progress), 1);
  Progress seen{}, *progress = reinterpret_cast<Progress *>(state.start.get());
  residual.copy(residual.start.get(), ones.data(), ones.size() * sizeof(float));
  state.copy(progress, &seen, sizeof seen);

  matreduce_input input{};
  input.data = residual.start.get();
  input.dtype = MATREDUCE_F32;
  input.rows = kRows;
  input.cols = kCols;
  matreduce_output output{};
  output.values = &progress->norm;
  output.dtype = MATREDUCE_F32;
  output.len = 1;
  const auto stream = static_cast<cudaStream_t>(create_stream());
  const matreduce_options queued = on(stream, MATREDUCE_ASYNC);
  const matreduce_op norm = MATREDUCE_NORM;
  size_t bytes = 0;
  check_ok(matreduce_prepare(MATREDUCE_GLOBAL, &input, nullptr, &norm, &output, 1, &queued, &bytes));
  CHECK_THAT(bytes, >, 0u);
  const Workspace workspace(bytes);
  const matreduce_options how = workspace.in(queued);

  cudaGraph_t graph;
  cudaGraphConditionalHandle condition;
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));
  cudaGraph_t body = add_while_node(graph, condition);
  CUDA(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  halve<<<kRows, kCols, 0, stream>>>(reinterpret_cast<float *>(residual.start.get()));
  check_ok(matreduce_global(norm, &input, &output, &how));
  go_on_while_large<<<1, 1, 0, stream>>>(condition, progress);
  CUDA(cudaStreamEndCapture(stream, &body));

  cudaGraphExec_t solver;
  CUDA(cudaGraphInstantiateWithFlags(&solver, graph, 0));
  replay(solver, stream);
  synchronize(stream);
  state.copy(&seen, progress, sizeof seen);
  CHECK_THAT(seen.steps, ==, 10); // from a norm of 1000
  CHECK_THAT(seen.norm, ==, 1000.f / 1024);
}

} // namespace
#endif

SCENARIO(a_convergence_test_runs_inside_a_while_node) {
  start_cuda();
#if CUDART_VERSION >= 12040
  run_until_converged();
#else
  skip("conditional nodes need CUDA 12.4");
#endif
}
