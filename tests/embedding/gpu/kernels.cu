#include "kernels.h"

// A clock of 2 GHz is assumed; the times need only be of the right order.
__global__ void wait_kernel(const volatile int *stop, unsigned milliseconds) {
  const long long end = clock64() + milliseconds * 2000000ll;
  while (clock64() < end && !(stop && *stop))
    __nanosleep(1000);
}

__global__ void fault_kernel() { __trap(); }

cudaError_t launch_wait(const volatile int *stop, unsigned milliseconds, cudaStream_t stream) {
  wait_kernel<<<1, 1, 0, stream>>>(stop, milliseconds);
  return cudaGetLastError();
}

cudaError_t launch_fault() {
  fault_kernel<<<1, 1>>>();
  return cudaGetLastError();
}
