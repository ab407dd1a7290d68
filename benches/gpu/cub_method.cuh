// What CUB's whole-array and segmented reductions share. They are two files so that they compile side by side.
#pragma once
#include "memory.h"
#include "method.h"
#include <cuda_fp16.h>
#include <thrust/iterator/transform_iterator.h>

// Makes a method of `reduce(workspace, workspace_bytes, input, output)`, the form that all CUB calls take.
template <class In, class Out, class Reduce> Method cub_method(const Setup &setup, Layout layout, Reduce reduce) {
  auto call = [=](const char *input, char *values) {
    size_t bytes = setup.workspace_bytes;
    require(reduce(setup.workspace, bytes, reinterpret_cast<const In *>(input), reinterpret_cast<Out *>(values)));
  };
  return {call, layout};
}

inline Layout sums(matreduce_dtype dtype) { return {dtype, size_of(dtype), 0, true}; }

// CUB writes an arg-max as an int and then the value.
inline Layout pairs(matreduce_dtype dtype) { return {dtype, 8, 4}; }

struct Widen {
  __host__ __device__ float operator()(__half x) const { return __half2float(x); }
};

struct Magnitude {
  __host__ __device__ float operator()(__half x) const { return fabsf(__half2float(x)); }
};

inline bool is(const Case &c, matreduce_op op, matreduce_dtype dtype) {
  return c.asks_for({op}) && c.dtype == dtype && !c.indices;
}
