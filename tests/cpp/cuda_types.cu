// CUDA's 16-bit floats are element types, whichever header comes first. Compiling this is the test.
#include <matreduce.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

__half largest(const matreduce::view<__half> &view) { return matreduce::max(view); }
float total(const matreduce::view<__nv_bfloat16> &view) { return matreduce::sum(view); }
float spread(const matreduce::view<__half> &view) { return matreduce::stddev(view); }
static_assert(matreduce::dtype_of<half> == MATREDUCE_F16 && matreduce::dtype_of<nv_bfloat16> == MATREDUCE_BF16);
