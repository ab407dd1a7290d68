// The benchmark's input.
#pragma once
#include "case.h"

// Every value is a multiple of 2^-FRACTION_BITS, so that the check can add them exactly in 128-bit integers.
// That leaves whole all but the tiniest of normally distributed values.
constexpr int FRACTION_BITS = 70;

// Queues the filling of `data` with values of the case's type: normally distributed, or built to cancel.
void fill(const Case &c, char *data, size_t bytes, cudaStream_t stream);
