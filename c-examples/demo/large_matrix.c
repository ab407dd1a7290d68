/* The four jobs on a large square matrix. Usage: large_matrix [SIDE] */
#include "jobs.h"
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  long side = matreduce_device_count() > 0 ? 16384 : 8192;
  char *rest = "";
  if (argc > 1)
    side = strtol(argv[1], &rest, 10);
  if (argc > 2 || *rest || side < 1 || side > 1000000) {
    fprintf(stderr, "usage: large_matrix [SIDE], with a side from 1 to 1000000\n");
    return 2;
  }

  size_t count = (size_t)side * side;
  float *matrix = allocate(count);
  uint32_t random = 1;
  for (size_t i = 0; i < count; i++) {
    random = random * 1664525 + 1013904223;
    matrix[i] = random >> 12;
  }

  printf("%ld x %ld random floats (%zu MiB):\n", side, side, count * sizeof(float) >> 20);
  free(run_jobs(matrix, side, side).pooled);
  free(matrix);
  return 0;
}
