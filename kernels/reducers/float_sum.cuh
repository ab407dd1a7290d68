// For input and output of at most 32 bits. It takes no f64 arithmetic, which most GPUs run at a 64th of f32's rate.
#pragma once
#include "reducers/enclosed_sum.cuh"

template <class Float> using FloatSum = EnclosedSum<Float, F32>;
