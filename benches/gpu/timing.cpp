#include "timing.h"
#include "memory.h"
#include <algorithm>
#include <chrono>

constexpr double SLOW_US = 20'000; // a queued call that takes longer is timed once, and a faster one for about as long
constexpr double QUEUE_US = 600;   // long enough that the events' own cost is under half a percent
constexpr size_t TURNS_ALONE = 7, TURNS_COMPARED = 16;

double median(Times times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Which of `count` calls has this place in the order.
static size_t whose(size_t place, size_t count) {
  return place / count % 2 ? count - 1 - place % count : place % count;
}

// Nothing waits between the queues, and one more call leads them, so the GPU is never idle for a launch.
static std::vector<Times> time_queues(cudaStream_t stream, const std::vector<Call> &calls, size_t turns,
                                      size_t length) {
  static std::vector<cudaEvent_t> events;
  size_t queues = turns * calls.size(), left = queues * length;
  while (events.size() <= queues)
    require(cudaEventCreate(&events.emplace_back()));

  calls[0](left);
  require(cudaEventRecord(events[0], stream));
  for (size_t queue = 0; queue < queues; queue++) {
    for (size_t i = 0; i < length; i++)
      calls[whose(queue, calls.size())](--left);
    require(cudaEventRecord(events[queue + 1], stream));
  }
  require(cudaStreamSynchronize(stream));

  std::vector<Times> times(calls.size());
  for (size_t queue = 0; queue < queues; queue++) {
    float milliseconds;
    require(cudaEventElapsedTime(&milliseconds, events[queue], events[queue + 1]));
    times[whose(queue, calls.size())].push_back(milliseconds * 1e3 / length);
  }
  return times;
}

std::vector<Times> time_queued(cudaStream_t stream, const std::vector<Call> &calls) {
  std::vector<Times> first;
  double slowest = 1;
  for (const Call &call : calls) {
    first.push_back(time_queues(stream, {call}, 1, 1)[0]);
    slowest = std::max(slowest, first.back()[0]);
  }
  if (slowest > SLOW_US)
    return first;
  size_t length = std::clamp<size_t>(QUEUE_US / slowest, slowest > 4 * QUEUE_US ? 1 : 3, 200);
  size_t turns = std::clamp<size_t>(SLOW_US / (slowest * length), 3, calls.size() > 1 ? TURNS_COMPARED : TURNS_ALONE);
  return time_queues(stream, calls, turns, length);
}

double time_once(const Call &call) {
  auto start = std::chrono::steady_clock::now();
  call(0);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::vector<Times> time_waiting(const std::vector<Call> &calls) {
  for (const Call &call : calls)
    call(0);
  std::vector<Times> times(calls.size());
  double total = 0;
  for (size_t turn = 0; turn < 3 || (turn < 501 && total < 200'000 * calls.size()); turn++) {
    for (size_t i = 0; i < calls.size(); i++) {
      size_t who = whose(turn * calls.size() + i, calls.size());
      total += times[who].emplace_back(time_once(calls[who]));
    }
  }
  return times;
}
