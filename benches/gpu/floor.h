// How fast this GPU's memory is, when a kernel does nothing but move bytes.
#pragma once
#include <cuda_runtime.h>

// The best times of several plain ways to read `bytes`, and to copy them, in microseconds.
// `bytes` is a multiple of 1 MiB.
double best_read(const char *from, char *to, size_t bytes, cudaStream_t stream);
double best_copy(const char *from, char *to, size_t bytes, cudaStream_t stream);
