// The host program's own kernels.
#pragma once
#include <cuda_runtime_api.h>

// Runs until `*stop` is set, if that is given, and at most for the given time.
cudaError_t launch_wait(const volatile int *stop, unsigned milliseconds, cudaStream_t stream);
cudaError_t launch_fault();
