// The part of the CUDA driver's ABI that the stand-in offers, so that neither it nor its tests need a toolkit.
#pragma once
#include <cstddef>
#include <cstdint>

enum CUresult : unsigned {
  CUDA_SUCCESS = 0,
#define STAND_IN_ERRORS(X)                                                                                             \
  X(INVALID_VALUE, 1)                                                                                                  \
  X(OUT_OF_MEMORY, 2)                                                                                                  \
  X(NOT_INITIALIZED, 3)                                                                                                \
  X(DEINITIALIZED, 4)                                                                                                  \
  X(STUB_LIBRARY, 34)                                                                                                  \
  X(NO_DEVICE, 100)                                                                                                    \
  X(INVALID_DEVICE, 101)                                                                                               \
  X(INVALID_IMAGE, 200)                                                                                                \
  X(INVALID_CONTEXT, 201)                                                                                              \
  X(NO_BINARY_FOR_GPU, 209)                                                                                            \
  X(INVALID_PTX, 218)                                                                                                  \
  X(INVALID_HANDLE, 400)                                                                                               \
  X(ILLEGAL_STATE, 401)                                                                                                \
  X(NOT_FOUND, 500)                                                                                                    \
  X(NOT_READY, 600)                                                                                                    \
  X(ILLEGAL_ADDRESS, 700)                                                                                              \
  X(CONTEXT_IS_DESTROYED, 709)                                                                                         \
  X(NOT_SUPPORTED, 801)                                                                                                \
  X(SYSTEM_DRIVER_MISMATCH, 803)                                                                                       \
  X(STREAM_CAPTURE_UNSUPPORTED, 900)                                                                                   \
  X(STREAM_CAPTURE_INVALIDATED, 901)                                                                                   \
  X(STREAM_CAPTURE_IMPLICIT, 906)                                                                                      \
  X(UNKNOWN, 999)
#define STAND_IN_ENUMERATOR(name, code) CUDA_ERROR_##name = code,
  STAND_IN_ERRORS(STAND_IN_ENUMERATOR)
};

namespace stand_in {
struct Context;
struct Stream;
struct Event;
struct Pool;
struct Kernel;
struct Function;
struct Graph;
} // namespace stand_in

using CUdevice = int;
using CUdeviceptr = char *; // an integer in cuda.h, and passed in the same way
using CUcontext = stand_in::Context *;
using CUstream = stand_in::Stream *;
using CUevent = stand_in::Event *;
using CUmemoryPool = stand_in::Pool *;
using CUlibrary = stand_in::Kernel *; // each holds one kernel
using CUkernel = stand_in::Kernel *;
using CUfunction = stand_in::Function *;
using CUgraph = stand_in::Graph *;

#define CU_STREAM_LEGACY reinterpret_cast<CUstream>(1)
#define CU_STREAM_PER_THREAD reinterpret_cast<CUstream>(2)
constexpr unsigned CU_STREAM_NON_BLOCKING = 1;

enum CUstreamCaptureMode {
  CU_STREAM_CAPTURE_MODE_GLOBAL,
  CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
  CU_STREAM_CAPTURE_MODE_RELAXED
};
enum CUstreamCaptureStatus {
  CU_STREAM_CAPTURE_STATUS_NONE,
  CU_STREAM_CAPTURE_STATUS_ACTIVE,
  CU_STREAM_CAPTURE_STATUS_INVALIDATED
};

// The calls that tests make when they play the host program. The library looks up its own.
extern "C" {
CUresult cuInit(unsigned flags);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxDestroy_v2(CUcontext context);
CUresult cuCtxGetCurrent(CUcontext *context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamDestroy_v2(CUstream stream);
CUresult cuStreamSynchronize(CUstream stream);
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode);
CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument);
CUresult cuGraphClone(CUgraph *clone, CUgraph graph);
CUresult cuGraphLaunch(CUgraph graph, CUstream stream); // the stand-in's graphs need no instantiation
CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes);
CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream);
CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags);
CUresult cuMemHostAlloc(CUdeviceptr *pointer, size_t bytes, unsigned flags);
CUresult cuMemHostRegister_v2(void *start, size_t bytes, unsigned flags);
CUresult cuMemHostUnregister(void *start);
CUresult cuMemFree_v2(CUdeviceptr pointer);
CUresult cuMemFreeHost(void *pointer);
CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream);
CUresult cuMemcpy(void *to, const void *from, size_t bytes);
CUresult cuMemcpyAsync(void *to, const void *from, size_t bytes, CUstream stream);
CUresult cuLibraryLoadData(CUlibrary *library, const char *ptx, void *jit_options, void *jit_values, unsigned jit_count,
                           void *options, void *values, unsigned count);
CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel);
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
                        void **extra);
}
