// CUDA errors as exceptions, and buffers that free themselves.
#pragma once
#include <cuda_runtime.h>
#include <memory>
#include <stdexcept>

inline void require(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(error));
}

using Buffer = std::shared_ptr<char>;

inline Buffer device_buffer(size_t bytes) {
  char *data;
  require(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

inline Buffer pinned_buffer(size_t bytes) {
  char *data;
  require(cudaMallocHost(&data, bytes));
  return {data, cudaFreeHost};
}

inline Buffer pageable_buffer(size_t bytes) { return {new char[bytes], std::default_delete<char[]>()}; }

// Device memory that serves case after case, since allocating takes longer than most cases do.
class Arena {
public:
  // Returns whether the contents were lost.
  bool reserve(size_t bytes) {
    if (bytes <= bytes_)
      return false;
    *this = {};
    buffer_ = device_buffer(bytes);
    bytes_ = bytes;
    return true;
  }
  char *data() const { return buffer_.get(); }
  size_t bytes() const { return bytes_; }

private:
  Buffer buffer_;
  size_t bytes_ = 0;
};
