// libmatreduce for C++17: a header-only layer over matreduce.h that deduces types and throws on errors.
//
//   float m[16][16] = {};
//   float largest = matreduce::max(matreduce::view(m));
//   std::vector<float> means = matreduce::per_row(matreduce::mean, matreduce::view(m));
//   auto [mean, deviation] = matreduce::statistics(matreduce::mean, matreduce::stddev)(matreduce::view(m));
//
// matreduce_opencv.hpp, matreduce_eigen.hpp and matreduce_dlpack.hpp make views of those libraries' matrices.

#ifndef MATREDUCE_HPP
#define MATREDUCE_HPP

#include "matreduce/accumulator.hpp"
#include "matreduce/arguments.hpp"
#include "matreduce/calls.hpp"
#include "matreduce/dtype.hpp"
#include "matreduce/error.hpp"
#include "matreduce/memory.hpp"
#include "matreduce/number.hpp"
#include "matreduce/ops.hpp"
#include "matreduce/prepare.hpp"
#include "matreduce/statistics.hpp"
#include "matreduce/view.hpp"

#endif
