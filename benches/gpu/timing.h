// The two clocks. Both return the median time of one call, in microseconds.
#pragma once
#include <cuda_runtime.h>
#include <functional>

// CUDA events around queues of calls. `call` is told how many calls are still to come, so the last one gets 0.
double time_queued(cudaStream_t stream, const std::function<void(size_t)> &call);

// The host's clock around each call, which must wait for its result.
double time_waiting(const std::function<void()> &call);

// The same for a single call, with no warm-up.
double time_once(const std::function<void()> &call);
