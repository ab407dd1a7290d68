// For f64 input or output, and for more NaNs than FloatMoments can count.
#pragma once
#include "reducers/block_moments.cuh"

template <class Float> using DoubleMoments = BlockMoments<Float, F64>;
