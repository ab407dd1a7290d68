// For input and outputs of at most 32 bits. Only results that floats cannot settle take f64 arithmetic.
#pragma once
#include "reducers/block_moments.cuh"

template <class Float> using FloatMoments = BlockMoments<Float, F32>;
