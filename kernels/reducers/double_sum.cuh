// For f64 input or output, and for more NaNs than a FloatSum can count.
#pragma once
#include "reducers/enclosed_sum.cuh"

template <class Float> using DoubleSum = EnclosedSum<Float, F64>;
