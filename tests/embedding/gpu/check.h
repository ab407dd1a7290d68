// Fails the scenario if the CUDA runtime refuses a call.
#pragma once
#include "../harness/scenario.h"

#include <cuda_runtime_api.h>

#define CUDA(call) check_cuda(call, #call, {})

inline void check_cuda(cudaError_t error, const char *call, Place place) {
  if (error != cudaSuccess)
    fail(place, words(call, " gives ", cudaGetErrorName(error)));
}
