/* Runs and times the four jobs on one matrix: on the GPU where there is one, otherwise on the CPU. */
#ifndef JOBS_H
#define JOBS_H
#include <stddef.h>

struct results {
  float max;
  float *pooled; /* the max of each window; the caller frees it */
  size_t pooled_rows, pooled_cols;
};

/* Prints a line for each job. On a failure, prints why and exits. */
struct results run_jobs(const float *matrix, size_t rows, size_t cols);

/* Room for `count` floats; exits if there is none. */
float *allocate(size_t count);

#endif
