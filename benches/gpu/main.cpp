// Answers gpu.py: one request a line on stdin, one reply a line on stdout.
//
//   device             = ok NAME
//   contenders         = ok NAME VERSION NAME VERSION ...
//   floor              = ok READ COPY
//   CONTENDER CASE...  = ok MICROSECONDS
//
// A reply may also be "= failed WHY", or "= lost WHY" once a fault has made the context useless.
#include "bench.h"
#include <iostream>
#include <sstream>
#include <unistd.h>

constexpr unsigned SECONDS_FOR_A_REQUEST = 15; // then the alarm ends the process, and with it a kernel that hangs

static std::vector<Contender> contenders() {
  return {
      {"matreduce", [] { return std::string(matreduce_version()); }, {matreduce_methods}, true},
      {"CUB", cub_version, {cub_whole_methods, cub_segmented_methods}},
#ifdef WITH_NPP
      {"NPP", npp_version, {npp_methods}},
#endif
#ifdef WITH_CUDNN
      {"cuDNN", cudnn_version, {cudnn_methods}},
#endif
  };
}

static Case read_case(std::istream &fields) {
  Case c;
  int scope, timing;
  fields >> scope >> timing >> c.op >> c.dtype >> c.out_dtype >> c.indices >> c.cancels >> c.batch >> c.rows >>
      c.cols >> c.channels >> c.pitch >> c.offset >> c.box_rows >> c.box_cols >> c.stride >> c.pad >> c.out_rows >>
      c.out_cols;
  if (!fields)
    throw std::runtime_error("the request has too few numbers");
  c.scope = Scope(scope);
  c.timing = Timing(timing);
  return c;
}

static std::string answer(const std::string &line) {
  static Bench bench;
  std::istringstream request(line);
  std::ostringstream reply;
  std::string subject;
  request >> subject;
  if (subject == "device") {
    cudaDeviceProp device;
    require(cudaGetDeviceProperties(&device, 0));
    reply << device.name << ", CUDA " << CUDART_VERSION / 1000 << '.' << CUDART_VERSION % 1000 / 10;
  } else if (subject == "floor") {
    auto [read, copy] = bench.floor();
    reply << read << ' ' << copy;
  } else {
    for (const Contender &contender : contenders()) {
      if (subject == "contenders")
        reply << contender.name << ' ' << contender.version() << ' ';
      else if (subject == contender.name)
        reply << bench.measure(contender, read_case(request));
    }
  }
  return reply.str();
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    alarm(SECONDS_FOR_A_REQUEST);
    std::string reply;
    try {
      reply = "ok " + answer(line);
    } catch (const std::exception &error) {
      reply = (cudaDeviceSynchronize() == cudaSuccess ? "failed " : "lost ") + std::string(error.what());
      cudaGetLastError();
    }
    alarm(0);
    std::cout << "= " << reply << std::endl;
  }
}
