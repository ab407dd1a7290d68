// The contenders. Each offers every method that it has for a case; the fastest one that is right counts.
#pragma once
#include "case.h"
#include <functional>
#include <string>
#include <vector>

// What a method leaves in its output buffer.
struct Layout {
  matreduce_dtype dtype;
  size_t stride_bytes = size_of(dtype);
  size_t offset_bytes = 0;
  bool undivided = false; // a sum in place of the mean: the peer is spared the division
};
constexpr size_t MAX_RESULT_BYTES = 8;

struct Method {
  std::function<void(const char *input, char *values)> call; // throws where the library reports a failure
  Layout layout;
};
using Methods = std::vector<Method>;

// What is set up before the clock starts.
struct Setup {
  cudaStream_t stream;
  int64_t *indices;
  char *workspace;
  size_t workspace_bytes;
};

Methods matreduce_methods(const Case &c, const Setup &setup);
Methods cub_whole_methods(const Case &c, const Setup &setup);
Methods cub_segmented_methods(const Case &c, const Setup &setup);
Methods npp_methods(const Case &c, const Setup &setup);
Methods cudnn_methods(const Case &c, const Setup &setup);

std::string cub_version();
std::string npp_version();
std::string cudnn_version();
