// The host program on a real GPU, through the CUDA runtime.
#include "../cuda/host.h"
#include "check.h"
#include "kernels.h"

#include <cstdlib>
#include <cuda.h>
#include <dlfcn.h>
#include <fstream>

const size_t kEnduranceCalls = 1000000;

// The driver is looked up at run time, so that these tests build and start on a machine without one.
#define DRIVER(function, ...)                                                                                          \
  CHECK_THAT(driver_function<decltype(function)>(SYMBOL(function))(__VA_ARGS__), ==, CUDA_SUCCESS)
#define SYMBOL(function) #function

// Every driver has it, but later toolkits declare only its successors.
extern "C" CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

namespace {

template <typename Function> Function *driver_function(const char *name) {
  static void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  void *function = driver ? dlsym(driver, name) : nullptr;
  if (!function)
    fail({}, words("the driver has no ", name));
  return reinterpret_cast<Function *>(function);
}

cudaStream_t handle(Stream stream) { return static_cast<cudaStream_t>(stream); }

void copy_on_gpu(void *to, const void *from, size_t bytes) {
  CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  CUDA(cudaStreamSynchronize(nullptr));
}

template <typename Free> std::shared_ptr<char> owned(void *start, Free free) {
  return {static_cast<char *>(start), free};
}

Buffer allocate_pinned(size_t row_bytes, size_t rows) {
  void *start;
  CUDA(cudaMallocHost(&start, row_bytes * rows));
  return {owned(start, cudaFreeHost), row_bytes, copy_on_host};
}

Buffer allocate_managed(size_t row_bytes, size_t rows) {
  void *start;
  CUDA(cudaMallocManaged(&start, row_bytes * rows));
  return {owned(start, cudaFree), row_bytes, copy_on_host};
}

Buffer allocate_device(size_t row_bytes, size_t rows) {
  void *start;
  CUDA(cudaMalloc(&start, row_bytes * rows));
  return {owned(start, cudaFree), row_bytes, copy_on_gpu};
}

Buffer allocate_pitched(size_t row_bytes, size_t rows) {
  void *start;
  size_t pitch;
  CUDA(cudaMallocPitch(&start, &pitch, row_bytes, rows));
  return {owned(start, cudaFree), pitch, copy_on_gpu};
}

Buffer allocate_from_pool(size_t row_bytes, size_t rows) {
  void *start = allocate_async(row_bytes * rows, nullptr);
  synchronize(nullptr);
  return {owned(start, cudaFree), row_bytes, copy_on_gpu};
}

// Separate chunks side by side in one reserved range, as PyTorch's expandable segments are.
Buffer allocate_mapped(size_t row_bytes, size_t rows) {
  const size_t bytes = (row_bytes * rows + kMappedChunkBytes - 1) / kMappedChunkBytes * kMappedChunkBytes;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr start;
  DRIVER(cuMemAddressReserve, &start, bytes, 0, 0, 0);
  for (size_t offset = 0; offset < bytes; offset += kMappedChunkBytes) {
    CUmemGenericAllocationHandle chunk;
    DRIVER(cuMemCreate, &chunk, kMappedChunkBytes, &properties, 0);
    DRIVER(cuMemMap, start + offset, kMappedChunkBytes, 0, chunk, 0);
    DRIVER(cuMemRelease, chunk);
  }
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemSetAccess, start, bytes, &access, 1);
  const auto unmap = [start, bytes](void *) {
    for (size_t offset = 0; offset < bytes; offset += kMappedChunkBytes)
      DRIVER(cuMemUnmap, start + offset, kMappedChunkBytes);
    DRIVER(cuMemAddressFree, start, bytes);
  };
  return {owned(reinterpret_cast<void *>(start), unmap), row_bytes, copy_on_gpu};
}

// CUDA keeps no total, so this asks it about each 64 KiB of the process's writable mappings.
size_t pinned_bytes() {
  constexpr size_t step = 64 << 10;
  size_t total = 0;
  std::ifstream maps("/proc/self/maps");
  uintptr_t start, end;
  char dash;
  for (std::string rest; maps >> std::hex >> start >> dash >> end && std::getline(maps, rest);)
    for (; rest[2] == 'w' && start < end; start += step) {
      cudaPointerAttributes attributes;
      CUDA(cudaPointerGetAttributes(&attributes, reinterpret_cast<void *>(start)));
      total += attributes.type == cudaMemoryTypeHost ? step : 0;
    }
  return total;
}

volatile int *stop_flag() {
  static const Buffer &flag = *new Buffer(allocate_pinned(sizeof(int), 1));
  return reinterpret_cast<int *>(flag.start.get());
}

} // namespace

const Memory pinned{"pinned", allocate_pinned}, managed{"managed", allocate_managed}, device{"device", allocate_device},
    pitched{"pitched", allocate_pitched}, pool{"pool", allocate_from_pool}, mapped{"mapped", allocate_mapped};

std::shared_ptr<char> register_pages(char *start, size_t bytes) {
  CUDA(cudaHostRegister(start, bytes, cudaHostRegisterDefault));
  return owned(start, cudaHostUnregister);
}

void require_gpu() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess)
    skip(words("no GPU: ", cudaGetErrorString(error)).c_str());
}

void start_cuda() {
  require_gpu();
  CUDA(cudaSetDevice(0));
  CUDA(cudaFree(nullptr));
}

void reset_device() { CUDA(cudaDeviceReset()); }

void *current_context() {
  CUcontext context;
  DRIVER(cuCtxGetCurrent, &context);
  return context;
}

void *create_context() {
  CUcontext context;
  DRIVER(cuCtxCreate_v2, &context, 0, 0);
  return context;
}

void destroy_context(void *context) { DRIVER(cuCtxDestroy, static_cast<CUcontext>(context)); }

void poison_context() {
  CUDA(launch_fault());
  CHECK(cudaDeviceSynchronize() != cudaSuccess);
}

std::vector<std::shared_ptr<char>> fill_gpu_memory(size_t spare_bytes) {
  const Buffer spare = spare_bytes ? allocate_device(spare_bytes, 1) : Buffer{};
  std::vector<std::shared_ptr<char>> taken;
  for (size_t bytes = size_t{16} << 30; bytes >= 1 << 20; bytes /= 2)
    for (void *start; cudaMalloc(&start, bytes) == cudaSuccess;)
      taken.push_back(owned(start, cudaFree));
  CHECK_THAT(cudaGetLastError(), ==, cudaErrorMemoryAllocation);
  return taken;
}

HeldMemory held_memory() {
  size_t free, total;
  CUDA(cudaMemGetInfo(&free, &total));
  return {total - free, pinned_bytes()};
}

Stream create_stream(Blocking blocking) {
  cudaStream_t stream;
  CUDA(cudaStreamCreateWithFlags(&stream, blocking == Blocking::yes ? cudaStreamDefault : cudaStreamNonBlocking));
  return stream;
}

void destroy_stream(Stream stream) { CUDA(cudaStreamDestroy(handle(stream))); }
void synchronize(Stream stream) { CUDA(cudaStreamSynchronize(handle(stream))); }

bool is_idle(Stream stream) {
  const cudaError_t state = cudaStreamQuery(handle(stream));
  if (state == cudaErrorNotReady)
    cudaGetLastError(); // or the next launch would seem to fail
  else
    CUDA(state);
  return state == cudaSuccess;
}

void copy_async(void *to, const void *from, size_t bytes, Stream stream) {
  CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle(stream)));
}

void *allocate_async(size_t bytes, Stream stream) {
  void *start;
  CUDA(cudaMallocAsync(&start, bytes, handle(stream)));
  return start;
}

void free_async(void *pointer, Stream stream) { CUDA(cudaFreeAsync(pointer, handle(stream))); }

void call_async(void (*function)(void *), void *argument, Stream stream) {
  CUDA(cudaLaunchHostFunc(handle(stream), function, argument));
}

void delay(Stream stream) { CUDA(launch_wait(nullptr, 5, handle(stream))); }

void hold(Stream stream) {
  *stop_flag() = 0;
  CUDA(launch_wait(stop_flag(), 10000, handle(stream)));
}

void release(Stream stream) {
  *stop_flag() = 1;
  synchronize(stream);
}

GreenContext enter_green_context() {
#if CUDA_VERSION >= 12050
  CUdevResource whole, part;
  CUdevResourceDesc resources;
  CUgreenCtx green;
  CUcontext context;
  CUstream stream;
  unsigned parts = 1;
  DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, 0, 8);
  DRIVER(cuDevResourceGenerateDesc, &resources, &part, 1);
  DRIVER(cuGreenCtxCreate, &green, resources, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  DRIVER(cuCtxFromGreenCtx, &context, green);
  DRIVER(cuCtxSetCurrent, context);
  return {context, stream};
#else
  skip("streams of green contexts need CUDA 12.5");
#endif
}

void begin_capture(Stream stream, CaptureMode mode) {
  CUDA(cudaStreamBeginCapture(handle(stream), static_cast<cudaStreamCaptureMode>(mode)));
}

Graph end_capture(Stream stream) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamEndCapture(handle(stream), &graph));
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

Graph end_capture_in_a_nested_clone(Stream stream) {
  cudaGraph_t captured, clone, outer;
  cudaGraphNode_t child;
  CUDA(cudaStreamEndCapture(handle(stream), &captured));
  CUDA(cudaGraphClone(&clone, captured));
  CUDA(cudaGraphCreate(&outer, 0));
  CUDA(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, clone));
  cudaGraphExec_t instances[2];
  for (cudaGraphExec_t &instance : instances)
    CUDA(cudaGraphInstantiateWithFlags(&instance, outer, 0));
  return instances[1];
}

void replay(Graph graph, Stream stream) { CUDA(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), handle(stream))); }
