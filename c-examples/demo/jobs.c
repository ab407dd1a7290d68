#define _POSIX_C_SOURCE 200809L
#include "jobs.h"
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WINDOW = 4, REPEATS = 5 };
enum job { GLOBAL_MAX, GLOBAL_MEAN, ROW_MAX, WINDOW_MAX };

/* Both pointers are to GPU memory or both to host memory. That alone decides where the library works. */
struct work {
  const float *matrix;
  float *out;
  size_t rows, cols, window_rows, window_cols, out_len;
};

static void check(matreduce_status status) {
  if (status != MATREDUCE_OK) {
    fprintf(stderr, "%s: %s\n", matreduce_status_name(status), matreduce_last_error());
    exit(1);
  }
}

float *allocate(size_t count) {
  float *floats = calloc(count, sizeof(float));
  if (!floats) {
    fprintf(stderr, "There is not enough memory for %zu floats.\n", count);
    exit(1);
  }
  return floats;
}

static matreduce_status call(enum job job, const struct work *w) {
  switch (job) {
  case GLOBAL_MAX:
    return matreduce_global_max(w->matrix, w->rows, w->cols, w->out);
  case GLOBAL_MEAN:
    return matreduce_global_mean(w->matrix, w->rows, w->cols, w->out);
  case ROW_MAX:
    return matreduce_row_max(w->matrix, w->rows, w->cols, w->out, w->out_len);
  default:
    return matreduce_window_max(w->matrix, w->rows, w->cols, w->window_rows, w->window_cols, w->out, w->out_len);
  }
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Leaves the job's `count` results in `results`, and prints the first few with the best time. */
static void run(enum job job, const char *name, const struct work *w, float *results, size_t count) {
  check(call(job, w)); /* the first call loads the kernel or starts the threads */
  double best = 1e9;
  for (int i = 0; i < REPEATS; i++) {
    double start = seconds();
    check(call(job, w));
    double time = seconds() - start;
    best = time < best ? time : best;
  }
  check(matreduce_copy(results, w->out, count * sizeof(float)));

  int width = printf("  %-12s", name);
  for (size_t i = 0; i < count && i < 4; i++)
    width += printf(" %.7g", results[i]);
  if (count > 4)
    width += printf(" ... (%zu results)", count);
  double gigabytes = w->rows * w->cols * sizeof(float) * 1e-9;
  printf("%*s [%9.3f ms, %6.1f GB/s]\n", width < 72 ? 72 - width : 0, "", best * 1e3, gigabytes / best);
}

struct results run_jobs(const float *matrix, size_t rows, size_t cols) {
  size_t window_rows = rows < WINDOW ? rows : WINDOW, window_cols = cols < WINDOW ? cols : WINDOW;
  struct results results = {.pooled_rows = rows / window_rows, .pooled_cols = cols / window_cols};
  size_t windows = results.pooled_rows * results.pooled_cols, out_len = windows > rows ? windows : rows;
  float *host_out = results.pooled = allocate(out_len);
  struct work work = {matrix, NULL, rows, cols, window_rows, window_cols, out_len};

  void *gpu_matrix = NULL, *gpu_out = NULL;
  if (matreduce_device_count() > 0) {
    check(matreduce_device_alloc(0, rows * cols * sizeof(float), &gpu_matrix));
    check(matreduce_device_alloc(0, out_len * sizeof(float), &gpu_out));
    check(matreduce_copy(gpu_matrix, matrix, rows * cols * sizeof(float)));
    work.matrix = gpu_matrix;
    work.out = gpu_out;
  } else {
    work.out = allocate(out_len);
  }

  char window_max[32];
  snprintf(window_max, sizeof window_max, "%d x %d max", (int)window_rows, (int)window_cols);
  run(GLOBAL_MAX, "max", &work, &results.max, 1);
  run(GLOBAL_MEAN, "mean", &work, host_out, 1);
  run(ROW_MAX, "row max", &work, host_out, rows);
  run(WINDOW_MAX, window_max, &work, host_out, windows);

  if (!gpu_out)
    free(work.out);
  check(matreduce_device_free(gpu_matrix));
  check(matreduce_device_free(gpu_out));
  return results;
}
