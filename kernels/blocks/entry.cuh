// Joins a kernel's source to its entry in the catalog, src/backend/cuda/catalog, which defines these macros:
//
//   KERNEL_NAME, REDUCER, REDUCER_HEADER what is compiled
//   MOST_THREADS, RESIDENT_BLOCKS        its launch bounds
//   BRANCHES                             a bit for each Branch that it has
//   STATE_BYTES, ASSUMED_CAPACITY_LOG2,  what the plan assumes of a Reducer
//   SETTLES, ROUNDS_DIRECTLY, ROUNDS_TO_FLOAT
//
//   SIFTED                               if it sifts: the type in which a Reducer counts its values
//
// and a few more that single traversals explain.
#pragma once
#include REDUCER_HEADER

#ifdef SIFTED
#include "reducers/sifted.cuh"
#endif

#if defined SIFTED && defined STATE_BYTES
using R = Sifted<REDUCER, SIFTED>;
#else
using R = REDUCER;
#endif

#ifdef STATE_BYTES
static_assert(sizeof(R::State) == STATE_BYTES && R::CAPACITY_LOG2 >= ASSUMED_CAPACITY_LOG2 &&
              ALWAYS_SETTLES<R> == SETTLES && EXISTS<R::ToElement> == ROUNDS_DIRECTLY &&
              EXISTS<R::ToFloat> == ROUNDS_TO_FLOAT);
#endif

template <Branch BRANCH> constexpr bool HAS_BRANCH = u64(BRANCHES) >> u32(BRANCH) & 1;

#define KERNEL extern "C" __global__ void __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) KERNEL_NAME
