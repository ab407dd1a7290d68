// Usage: measure [NAME LIBRARY]...
// Answers gpu.py: one request a line on stdin, one reply a line on stdout.
//
//   device                   = ok NAME
//   contenders               = ok NAME VERSION NAME VERSION ...
//   floor                    = ok READ COPY
//   compile LIBRARY CASE...  = ok
//   time NAME,... CASE...    = ok MICROSECONDS...,MICROSECONDS...     one peer, or libraries that take turns
//
// A reply may also be "= failed WHY", or "= lost WHY" once a fault has made the context useless.
#include "bench.h"
#include <iostream>
#include <map>
#include <sstream>
#include <unistd.h>
#include <utility>

constexpr unsigned SECONDS_FOR_A_REQUEST = 15; // then the alarm ends the process, and with it a kernel that hangs

using Libraries = std::map<std::string, Library>;

static const std::vector<Peer> PEERS = {
    {"CUB", cub_version, {cub_whole_methods, cub_segmented_methods}},
#ifdef WITH_NPP
    {"NPP", npp_version, {npp_methods}},
#endif
#ifdef WITH_CUDNN
    {"cuDNN", cudnn_version, {cudnn_methods}},
#endif
};

static std::vector<Times> measure(Bench &bench, const Libraries &libraries, const std::string &names, const Case &c) {
  for (const Peer &peer : PEERS)
    if (names == peer.name)
      return {bench.measure(peer, c)};
  std::vector<const Library *> named;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');)
    named.push_back(&libraries.at(name));
  return bench.measure(named, c);
}

static std::string answer(const Libraries &libraries, const std::string &line) {
  static Bench bench;
  std::istringstream request(line);
  std::ostringstream reply;
  std::string subject, names;
  request >> subject >> names;
  if (subject == "device") {
    cudaDeviceProp device;
    require(cudaGetDeviceProperties(&device, 0));
    reply << device.name << ", CUDA " << CUDART_VERSION / 1000 << '.' << CUDART_VERSION % 1000 / 10;
  } else if (subject == "contenders") {
    for (const auto &[name, library] : libraries)
      reply << name << ' ' << library.version() << ' ';
    for (const Peer &peer : PEERS)
      reply << peer.name << ' ' << peer.version() << ' ';
  } else if (subject == "floor") {
    auto [read, copy] = bench.floor();
    reply << read << ' ' << copy;
  } else if (subject == "compile") {
    bench.compile(libraries.at(names), read_case(request));
  } else if (subject == "time") {
    const char *separator = "";
    for (const Times &times : measure(bench, libraries, names, read_case(request))) {
      reply << std::exchange(separator, ",");
      for (double time : times)
        reply << time << ' ';
    }
  } else {
    throw std::runtime_error("there is no request '" + subject + "'");
  }
  return reply.str();
}

int main(int argc, char **argv) {
  Libraries libraries;
  for (std::string line; std::getline(std::cin, line);) {
    alarm(SECONDS_FOR_A_REQUEST);
    std::string reply;
    try {
      for (int i = 1; i + 1 < argc; i += 2)
        libraries.try_emplace(argv[i], argv[i + 1]);
      reply = "ok " + answer(libraries, line);
    } catch (const std::exception &error) {
      reply = (cudaDeviceSynchronize() == cudaSuccess ? "failed " : "lost ") + std::string(error.what());
      cudaGetLastError();
    }
    alarm(0);
    std::cout << "= " << reply << std::endl;
  }
}
