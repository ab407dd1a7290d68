// Owns the stream and the buffers, and times one method at a time on them.
#pragma once
#include "check.h"
#include "memory.h"
#include <tuple>

struct Contender {
  std::string name;
  std::string (*version)();
  std::vector<Methods (*)(const Case &, const Setup &)> offers;
  bool ours = false;
};

class Bench {
public:
  Bench();
  // Microseconds to read 1 GiB, and to copy it.
  std::pair<double, double> floor();
  // Microseconds for the contender's fastest right method; infinite if it has no method. Throws if all of them fail.
  double measure(const Contender &contender, const Case &c);

private:
  void prepare(const Case &c);
  double time_on_device(const Case &c, const Method &method);
  double time_from_host(const Case &c, const Method &method, bool takes_host_memory);
  void copy(void *to, const void *from, size_t bytes);

  Arena input_, values_, indices_, workspace_;
  Setup setup_{};
  std::tuple<matreduce_dtype, size_t> filled_with_{}; // the type, and the pitch of data that cancels
};
