// Checks results against a plain reference that shares nothing with the contenders.
#pragma once
#include "method.h"

enum class Rigour {
  exact, // the correctly rounded value, and the lowest index
  close, // for peers: means within a rounding error, windows clear of the padding, any index
};

// Throws, naming the first wrong result. Where windows overlap so much that the reference would take seconds,
// it checks an evenly spread sample.
void check(const Case &c, const char *input, const char *values, Layout layout, Rigour rigour, const Setup &setup);
