// Makes allocations and thread starts fail. The program's own malloc and pthread_create stand in front of the C
// library's.
#pragma once
#include "scenario.h"

#include <atomic>
#include <climits>

// While not negative, this many more succeed, and all later ones fail.
extern std::atomic<long> allocations_left, thread_starts_left;
extern std::atomic<long> refusals;
// Where this is set and returns true, an allocation succeeds and is not counted.
extern bool (*allocation_is_exempt)();

// Makes a call while memory is scarce, and says whether it succeeded. If not, it must have said that memory ran out.
using ScarceCall = std::function<bool(const std::function<matreduce_status()> &call)>;

// Runs `attempt` in a new process for each of the first `most` allocations of the one call that it makes through its
// argument: once with that allocation failing alone, and once with all later ones failing too.
void fail_each_allocation(const std::function<void(const ScarceCall &succeeds)> &attempt, long most = LONG_MAX);
