// Times calls on 16 floats in host memory, which are too quick to time from Python.
#define _POSIX_C_SOURCE 199309L
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 100000, ROUNDS = 11 };

typedef matreduce_status (*Call)(const float *, size_t, size_t, float *);

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) { return *(const double *)a < *(const double *)b ? -1 : 1; }

static double median_ns(Call call, float expected) {
  const float matrix[16] = {3.5f, -1, 4, 1.5f, -9, 2.25f, 6, 5, 3, -5, 8, 9.75f, 7, 9, -3, 0};
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    const double start = now_ns();
    for (int i = 0; i < CALLS; i++) {
      float result;
      if (call(matrix, 4, 4, &result) != MATREDUCE_OK || result != expected) {
        fprintf(stderr, "a call on 16 floats did not give %g. %s\n", expected, matreduce_last_error());
        exit(1);
      }
    }
    times[round] = (now_ns() - start) / CALLS;
  }
  qsort(times, ROUNDS, sizeof *times, ascending);
  return times[ROUNDS / 2];
}

int main(void) {
  const double max = median_ns(matreduce_global_max, 9.75f), mean = median_ns(matreduce_global_mean, 41.0f / 16);
  printf("A call on 16 floats takes %.0f ns for the max, and %.0f ns for the mean.\n\n", max, mean);
  return 0;
}
