#include "data.h"
#include "memory.h"
#include <cuda_fp16.h>

// A normally distributed value for each key: a 64-bit hash, through the inverse of the distribution function.
__device__ double normal(uint64_t key) {
  uint64_t bits = key + 1;
  for (int round = 0; round < 3; round++) {
    bits *= 0xd6e8feb86659fd93;
    bits ^= bits >> 32;
  }
  return normcdfinv((double(bits >> 12) + 0.5) * 0x1p-52);
}

// Huge values lie among tiny ones like a chessboard's black squares. They cancel in every row and column of each
// 4 x 4 cell, so a sum is wrong unless it keeps over 100 bits on the way. Each cell picks its colours at random:
// otherwise a thread that takes every other row would meet only huge values or only tiny ones, and lose nothing.
__device__ double cancelling(size_t index, size_t pitch) {
  size_t row = index / pitch, col = index % pitch, cell = row / 4 * pitch + col / 4;
  if ((row + col + (normal(cell + pitch / 2) > 0)) % 2)
    return normal(index) * 0x1p-40;
  return normal(cell) * ((row / 2 + col / 2) % 2 ? 0x1p50 : -0x1p50);
}

__global__ void fill_elements(Case c, char *data, size_t count) {
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += size_t(gridDim.x) * blockDim.x) {
    double value = c.cancels ? cancelling(i, c.pitch) : normal(i);
    value = ldexp(rint(ldexp(value, FRACTION_BITS)), -FRACTION_BITS);
    if (c.dtype == MATREDUCE_F64)
      reinterpret_cast<double *>(data)[i] = value;
    else if (c.dtype == MATREDUCE_F32)
      reinterpret_cast<float *>(data)[i] = float(value);
    else if (c.dtype == MATREDUCE_F16)
      reinterpret_cast<__half *>(data)[i] = __float2half(float(value));
    else // narrow enough that maxima differ, instead of all being 255
      reinterpret_cast<uint8_t *>(data)[i] = uint8_t(fmin(fmax(128 + 20 * value, 0.0), 255.0));
  }
}

void fill(const Case &c, char *data, size_t bytes, cudaStream_t stream) {
  fill_elements<<<4096, 256, 0, stream>>>(c, data, bytes / size_of(c.dtype));
  require(cudaGetLastError());
}
