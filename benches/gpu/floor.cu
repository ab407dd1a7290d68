#include "floor.h"
#include "memory.h"
#include "timing.h"
#include <algorithm>
#include <cmath>

constexpr unsigned BLOCK = 256;

// Each block takes tiles of LOADS vectors a thread, with all of a tile's loads in flight at once.
template <bool COPIES, int LOADS>
__global__ void __launch_bounds__(BLOCK) move(const uint4 *__restrict__ from, uint4 *__restrict__ to, size_t tiles) {
  unsigned seen = 0;
  for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    size_t first = tile * LOADS * BLOCK + threadIdx.x;
    uint4 vectors[LOADS];
    for (int i = 0; i < LOADS; i++)
      vectors[i] = __ldcs(from + first + i * BLOCK);
    for (int i = 0; i < LOADS; i++) {
      if (COPIES)
        __stcs(to + first + i * BLOCK, vectors[i]);
      seen += vectors[i].x ^ vectors[i].y ^ vectors[i].z ^ vectors[i].w;
    }
  }
  if (!COPIES && seen == 1) // almost never, but the compiler must keep the loads
    to->x = seen;
}

template <bool COPIES, int LOADS>
static double best_grid(const char *from, char *to, size_t bytes, cudaStream_t stream) {
  int processors;
  require(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  size_t tiles = bytes / (LOADS * BLOCK * sizeof(uint4));
  double best = INFINITY;
  for (size_t blocks : {processors * size_t(4), processors * size_t(8), processors * size_t(32), tiles}) {
    auto launch = [&](size_t) {
      move<COPIES, LOADS>
          <<<blocks, BLOCK, 0, stream>>>(reinterpret_cast<const uint4 *>(from), reinterpret_cast<uint4 *>(to), tiles);
      require(cudaGetLastError());
    };
    best = std::min(best, median(time_queued(stream, {launch})[0]));
  }
  return best;
}

template <bool COPIES> static double best_kernel(const char *from, char *to, size_t bytes, cudaStream_t stream) {
  return std::min({best_grid<COPIES, 1>(from, to, bytes, stream), best_grid<COPIES, 4>(from, to, bytes, stream),
                   best_grid<COPIES, 8>(from, to, bytes, stream)});
}

double best_read(const char *from, char *to, size_t bytes, cudaStream_t stream) {
  return best_kernel<false>(from, to, bytes, stream);
}

double best_copy(const char *from, char *to, size_t bytes, cudaStream_t stream) {
  auto copy = [&](size_t) { require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream)); };
  return std::min(median(time_queued(stream, {copy})[0]), best_kernel<true>(from, to, bytes, stream));
}
