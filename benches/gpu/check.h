// Checks results on the GPU.
#pragma once
#include "method.h"

constexpr size_t CHECK_WORKSPACE = size_t(1) << 28;

// Throws, naming the first wrong result. Where the reference would take much longer than a few passes over the input,
// it checks a sample.
void check(const Case &c, const char *input, const char *values, Layout layout, Rigour rigour, const Setup &setup);

// A hash of every value and index that libmatreduce wrote.
uint64_t digest(const Case &c, const char *values, const Setup &setup);
