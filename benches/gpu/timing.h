// The two clocks. Several calls take turns, in the order AB BA AB..., so that drift touches each alike.
#pragma once
#include <cuda_runtime.h>
#include <functional>
#include <vector>

// A call is told how many calls are still to come, so the last one gets 0.
using Call = std::function<void(size_t)>;
// The microseconds of one call, in each of its turns.
using Times = std::vector<double>;

double median(Times times);

// CUDA events around queues of calls.
std::vector<Times> time_queued(cudaStream_t stream, const std::vector<Call> &calls);

// The host's clock around each call, which must wait for its result.
std::vector<Times> time_waiting(const std::vector<Call> &calls);

// The same for a single call, with no warm-up.
double time_once(const Call &call);
