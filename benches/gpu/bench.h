// Owns the stream and the buffers, and times methods on them.
#pragma once
#include "check.h"
#include "library.h"
#include "memory.h"
#include "timing.h"
#include <array>
#include <tuple>

struct Peer {
  std::string name;
  std::string (*version)();
  std::vector<Methods (*)(const Case &, const Setup &)> offers;
};

class Bench {
public:
  Bench();
  // Microseconds to read 1 GiB, and to copy it.
  std::pair<double, double> floor();
  // The times of the peer's fastest right method; none if it has no method. Throws if all of them fail.
  Times measure(const Peer &peer, const Case &c);
  // The times of each library, taken in turns. Throws if any of them fails.
  std::vector<Times> measure(const std::vector<const Library *> &libraries, const Case &c);
  // Makes one call on zeros, for the driver to compile its kernels and keep them in its cache.
  void compile(const Library &library, const Case &c);

private:
  // The host's copies of the input and the results, for the timings that have them.
  struct HostBuffers {
    Buffer input;
    std::vector<char> results;
  };

  // What decides the input's bytes: the type, the data, whether it has no-data, any shape of its own, and its mask's.
  using Contents = std::tuple<matreduce_dtype, Data, bool, std::array<size_t, 3>, std::array<size_t, 3>>;

  void reserve(const Case &c, size_t input_bytes, size_t values_bytes, size_t workspace_bytes);
  void prepare(const Case &c, size_t workspace_bytes);
  Method method_of(const Library &library, const Case &c) const;
  HostBuffers host_buffers(const Case &c, Layout layout);
  Call call_of(const Case &c, const Method &method, HostBuffers &host, bool takes_host_memory);
  std::vector<Times> time_and_check(const Case &c, const Methods &methods, bool ours);
  void copy(void *to, const void *from, size_t bytes);

  Arena input_, values_, indices_, workspace_;
  Setup setup_{};
  Contents filled_with_{};
};
