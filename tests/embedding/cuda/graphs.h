// Two graphs that run side by side.
#pragma once
#include "host.h"

// Each graph holds its own trials, whose results are checked.
inline void replay_at_once(const Graph graphs[2], const Stream streams[2], const std::vector<Trial> all[2]) {
  for (int i : {0, 1})
    for (const Trial &trial : all[i])
      trial.clear_output();
  for (int i : {0, 1})
    delay(streams[i]);
  for (int i : {0, 1})
    replay(graphs[i], streams[i]);
  for (int i : {0, 1})
    synchronize(streams[i]);
  for (int i : {0, 1})
    for (const Trial &trial : all[i])
      trial.check_results();
}
