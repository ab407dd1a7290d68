// The same calls take memory from cudaMalloc. They then run on its GPU, and the matrix is never copied.
#include <cstdio>
#include <matreduce.h>

constexpr int ROWS = 1000, COLS = 3000;

__global__ void fill(float *matrix) {
  for (int col = threadIdx.x; col < COLS; col += blockDim.x)
    matrix[blockIdx.x * COLS + col] = blockIdx.x + col;
}

int main() {
  float *matrix;
  if (cudaError_t error = cudaMalloc(&matrix, ROWS * COLS * sizeof(float))) {
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  fill<<<ROWS, 256>>>(matrix);

  // These run after the kernel above, on the default stream. Results may go to host or GPU memory.
  float max, mean;
  if (matreduce_global_max(matrix, ROWS, COLS, &max) != MATREDUCE_OK ||
      matreduce_global_mean(matrix, ROWS, COLS, &mean) != MATREDUCE_OK) {
    fprintf(stderr, "%s\n", matreduce_last_error());
    return 1;
  }
  printf("max: %g\nmean: %g\n", max, mean);
  cudaFree(matrix);
  return 0;
}
