// A max and a min, without their indices.
#pragma once
#include "reducers/both.cuh"
#include "reducers/extreme.cuh"

template <class Type> using BothExtremes = Both<Extreme<Type>>;
