// Makes the benchmark's input on the GPU.
#pragma once
#include "case.h"
#include <cuda_runtime.h>

// From one input to the next, where a buffer holds several.
inline size_t spacing_bytes(const Case &c) { return (c.input_bytes() + 511) / 512 * 512; }

// Queues the filling of `buffer` with as many inputs for the case as fit.
void fill(const Case &c, char *buffer, size_t bytes, cudaStream_t stream);
