// The host program on the stand-in driver. Queued work there runs only when something waits for it, so any work at all
// serves to delay or hold a stream.
#include "host.h"

#include <cstdlib>

const size_t kEnduranceCalls = 500;

#define DRIVER(call) CHECK_THAT(call, ==, CUDA_SUCCESS)

namespace {

CUstream handle(Stream stream) { return static_cast<CUstream>(stream); }

void copy_on_gpu(void *to, const void *from, size_t bytes) {
  DRIVER(cuMemcpy(to, from, bytes));
  synchronize(nullptr);
}

Buffer allocate_pinned(size_t row_bytes, size_t rows) {
  char *start;
  DRIVER(cuMemHostAlloc(&start, row_bytes * rows, 0));
  return {{start, cuMemFreeHost}, row_bytes, copy_on_host};
}

Buffer allocate_managed(size_t row_bytes, size_t rows) {
  char *start;
  DRIVER(cuMemAllocManaged(&start, row_bytes * rows, 1));
  return {{start, cuMemFree_v2}, row_bytes, copy_on_host};
}

Buffer allocate_device(size_t row_bytes, size_t rows) {
  char *start;
  DRIVER(cuMemAlloc_v2(&start, row_bytes * rows));
  return {{start, cuMemFree_v2}, row_bytes, copy_on_gpu};
}

Buffer allocate_pitched(size_t row_bytes, size_t rows) { return allocate_device((row_bytes + 511) / 512 * 512, rows); }

Buffer allocate_from_pool(size_t row_bytes, size_t rows) {
  char *start = static_cast<char *>(allocate_async(row_bytes * rows, nullptr));
  synchronize(nullptr);
  return {{start, cuMemFree_v2}, row_bytes, copy_on_gpu};
}

} // namespace

// The stand-in does not tell a mapping from a pool.
const Memory pinned{"pinned", allocate_pinned}, managed{"managed", allocate_managed}, device{"device", allocate_device},
    pitched{"pitched", allocate_pitched}, pool{"pool", allocate_from_pool}, mapped{"mapped", allocate_from_pool};

std::shared_ptr<char> register_pages(char *start, size_t bytes) {
  DRIVER(cuMemHostRegister_v2(start, bytes, 0));
  return {start, cuMemHostUnregister};
}

void require_gpu() { DRIVER(cuInit(0)); }

void use_device(CUdevice device) {
  require_gpu();
  CUcontext context;
  DRIVER(cuDevicePrimaryCtxRetain(&context, device));
  DRIVER(cuCtxSetCurrent(context));
}

void start_cuda() { use_device(0); }
void reset_device() { DRIVER(cuDevicePrimaryCtxReset_v2(0)); }

void *current_context() {
  CUcontext context;
  DRIVER(cuCtxGetCurrent(&context));
  return context;
}

void *create_context() {
  CUcontext context;
  DRIVER(cuCtxCreate_v2(&context, 0, 0));
  return context;
}

void destroy_context(void *context) { DRIVER(cuCtxDestroy_v2(static_cast<CUcontext>(context))); }
void poison_context() { stand_in_poison_current_context(); }

std::vector<std::shared_ptr<char>> fill_gpu_memory(size_t spare_bytes) {
  setenv("STAND_IN_MEMORY_BYTES", std::to_string(stand_in_usage().device_bytes + spare_bytes).c_str(), 1);
  return {{nullptr, [](char *) { unsetenv("STAND_IN_MEMORY_BYTES"); }}};
}

HeldMemory held_memory() { return {stand_in_usage().device_bytes, stand_in_usage().pinned_bytes}; }

Stream create_stream(Blocking blocking) {
  CUstream stream;
  DRIVER(cuStreamCreate(&stream, blocking == Blocking::yes ? 0 : CU_STREAM_NON_BLOCKING));
  return stream;
}

void destroy_stream(Stream stream) { DRIVER(cuStreamDestroy_v2(handle(stream))); }
void synchronize(Stream stream) { DRIVER(cuStreamSynchronize(handle(stream))); }
bool is_idle(Stream stream) { return stand_in_queued_work(handle(stream)) == 0; }

void copy_async(void *to, const void *from, size_t bytes, Stream stream) {
  DRIVER(cuMemcpyAsync(to, from, bytes, handle(stream)));
}

void *allocate_async(size_t bytes, Stream stream) {
  char *start;
  DRIVER(cuMemAllocAsync(&start, bytes, handle(stream)));
  return start;
}

void free_async(void *pointer, Stream stream) { DRIVER(cuMemFreeAsync(static_cast<char *>(pointer), handle(stream))); }

void call_async(void (*function)(void *), void *argument, Stream stream) {
  DRIVER(cuLaunchHostFunc(handle(stream), function, argument));
}

void delay(Stream stream) { free_async(allocate_async(1, stream), stream); }
void hold(Stream stream) { delay(stream); }
void release(Stream stream) { synchronize(stream); }

GreenContext enter_green_context() {
  const CUcontext context = stand_in_create_green_context(0);
  DRIVER(cuCtxSetCurrent(context));
  return {context, create_stream()};
}

void begin_capture(Stream stream, CaptureMode mode) {
  DRIVER(cuStreamBeginCapture_v2(handle(stream), static_cast<CUstreamCaptureMode>(mode)));
}

Graph end_capture(Stream stream) {
  CUgraph graph;
  DRIVER(cuStreamEndCapture(handle(stream), &graph));
  return graph;
}

Graph end_capture_in_a_nested_clone(Stream stream) {
  CUgraph clone;
  DRIVER(cuGraphClone(&clone, static_cast<CUgraph>(end_capture(stream))));
  return clone;
}

void replay(Graph graph, Stream stream) { DRIVER(cuGraphLaunch(static_cast<CUgraph>(graph), handle(stream))); }
