// One case to time. case.py names it and works out its geometry; gpu.py sends the fields in this order.
#pragma once
#include <cuda_runtime.h>
#include <matreduce.h>

enum class Scope { global, rows, cols, window };

enum class Timing {
  queued,      // device to device, many calls on one stream
  to_host,     // one call at a time, until the host holds the result
  pageable,    // the same, from ordinary host memory
  pinned,      // the same, from pinned host memory
  first_call,  // the process's first call, until the host holds the result
  accumulated, // as to_host, through an accumulator
};

__host__ __device__ inline size_t size_of(matreduce_dtype dtype) {
  return dtype == MATREDUCE_U8 ? 1 : dtype == MATREDUCE_F16 ? 2 : dtype == MATREDUCE_F32 ? 4 : 8;
}

// Every scope is a grid of boxes: a row is a box of 1 x cols, and the whole matrix is a single box.
struct Case {
  Scope scope;
  Timing timing;
  matreduce_op op;
  matreduce_dtype dtype, out_dtype;
  bool indices, cancels;
  size_t batch, rows, cols, channels;
  size_t pitch, offset; // in elements: from row to row, and from an aligned address to the first
  size_t box_rows, box_cols, stride, pad;
  size_t out_rows, out_cols;

  __host__ __device__ size_t results() const { return batch * out_rows * out_cols * channels; }
  __host__ __device__ size_t box_area() const { return box_rows * box_cols; }
  size_t input_bytes() const { return (offset + batch * rows * pitch) * size_of(dtype); }
  bool packed() const { return pitch == cols * channels; }
  // True where each result covers one run of box_area() elements, and the runs lie end to end.
  bool segmented() const { return packed() && channels == 1 && (scope == Scope::global || scope == Scope::rows); }
};
