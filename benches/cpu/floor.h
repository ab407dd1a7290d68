// The least time in which the CPU moves a case's bytes.
#pragma once
#include <cstddef>

struct Traffic {
  const char *source;
  char *target;
  size_t read, written;
};

// The best of several ways and turns. The threads are already running when the clock starts.
double floor_us(Traffic traffic, unsigned threads);
