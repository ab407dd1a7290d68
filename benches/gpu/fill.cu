#include "data.h"
#include "fill.h"
#include "memory.h"

__global__ void fill_runs(Filler filler, char *buffer, size_t elements) {
  size_t threads = size_t(gridDim.x) * blockDim.x;
  for (size_t run = size_t(blockIdx.x) * blockDim.x + threadIdx.x; run * filler.run_length() < elements; run += threads)
    filler.fill_run(buffer, run, elements);
}

__global__ void fill_mask(Filler filler, uint8_t *mask, size_t bytes) {
  size_t threads = size_t(gridDim.x) * blockDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < bytes; i += threads)
    mask[i] = filler.mask_byte(i);
}

void fill(const Case &c, char *buffer, size_t bytes, cudaStream_t stream) {
  const Filler filler(c);
  size_t filled = filler.has_shape() ? std::min(spacing_bytes(c), bytes) : bytes;
  fill_runs<<<16384, 64, 0, stream>>>(filler, buffer, filled / size_of(c.dtype));
  if (c.mask.bytes)
    fill_mask<<<16384, 64, 0, stream>>>(filler, reinterpret_cast<uint8_t *>(buffer + c.mask_start()), c.mask.bytes);
  require(cudaGetLastError());
  for (; filled < bytes; filled *= 2)
    require(cudaMemcpyAsync(buffer + filled, buffer, std::min(filled, bytes - filled), cudaMemcpyDefault, stream));
}
