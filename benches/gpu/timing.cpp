#include "timing.h"
#include "memory.h"
#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

constexpr double SLOW_US = 20'000; // a queued call that takes longer is timed once
constexpr double QUEUE_US = 600;   // long enough that the events' own cost is under half a percent
constexpr size_t QUEUES = 7;

static double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Nothing waits between the queues, and one more call leads them, so the GPU is never idle for a launch.
static double time_queues(cudaStream_t stream, const std::function<void(size_t)> &call, size_t queues, size_t length) {
  static const auto events = [] {
    std::array<cudaEvent_t, QUEUES + 1> created;
    for (cudaEvent_t &event : created)
      require(cudaEventCreate(&event));
    return created;
  }();
  size_t left = queues * length;
  call(left);
  require(cudaEventRecord(events[0], stream));
  for (size_t queue = 1; queue <= queues; queue++) {
    for (size_t i = 0; i < length; i++)
      call(--left);
    require(cudaEventRecord(events[queue], stream));
  }
  require(cudaStreamSynchronize(stream));

  std::vector<double> times;
  for (size_t queue = 0; queue < queues; queue++) {
    float milliseconds;
    require(cudaEventElapsedTime(&milliseconds, events[queue], events[queue + 1]));
    times.push_back(milliseconds * 1e3 / length);
  }
  return median(times);
}

double time_queued(cudaStream_t stream, const std::function<void(size_t)> &call) {
  double once = time_queues(stream, call, 1, 1);
  if (once > SLOW_US)
    return once;
  size_t shortest = once > 4 * QUEUE_US ? 1 : 3;
  return time_queues(stream, call, QUEUES, std::clamp<size_t>(QUEUE_US / std::max(once, 1.0), shortest, 200));
}

double time_once(const std::function<void()> &call) {
  auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double time_waiting(const std::function<void()> &call) {
  call();
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || (times.size() < 1001 && total < 200'000); total += times.back())
    times.push_back(time_once(call));
  return median(times);
}
