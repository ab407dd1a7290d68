// For the scenarios that need the library to use its threads.
#pragma once
#include "../harness/trial.h"

#include <sched.h>

inline std::vector<Trial> large_trials() { return trials(jobs(700, 1500)); }

inline cpu_set_t allowed_cores(pid_t thread = 0) {
  cpu_set_t cores;
  CHECK(sched_getaffinity(thread, sizeof cores, &cores) == 0);
  return cores;
}

inline void require_two_cores() {
  const cpu_set_t cores = allowed_cores();
  if (CPU_COUNT(&cores) < 2)
    skip("on one core the library starts no threads");
}
