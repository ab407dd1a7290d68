// The peers. Each offers every method that it has for a case; the fastest one that is right counts.
#pragma once
#include "reference.h"
#include <cuda_runtime.h>
#include <functional>
#include <string>
#include <vector>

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

Methods cub_whole_methods(const Case &c, const Setup &setup);
Methods cub_segmented_methods(const Case &c, const Setup &setup);
Methods npp_methods(const Case &c, const Setup &setup);
Methods cudnn_methods(const Case &c, const Setup &setup);

std::string cub_version();
std::string npp_version();
std::string cudnn_version();
