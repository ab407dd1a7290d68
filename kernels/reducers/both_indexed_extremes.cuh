// A max and a min, with their indices.
#pragma once
#include "reducers/both.cuh"
#include "reducers/indexed_extreme.cuh"

template <class Type> using BothIndexedExtremes = Both<IndexedExtreme<Type>>;
