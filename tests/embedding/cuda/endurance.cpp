#include "host.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace {

constexpr unsigned kFirstThreads = 64, kLaterThreads = 8;
constexpr size_t kCallsInRound = 20000;

// One thread's buffers. They outlive the threads, so that the test itself allocates no GPU memory meanwhile.
struct Workload {
  std::vector<Trial> queued, waited_for, on_host;
  unsigned turn;

  explicit Workload(unsigned seed) : turn(seed) {
    for (Job job : jobs(12, 20)) {
      on_host.emplace_back(job, pageable, pageable, seed);
      waited_for.emplace_back(job, device, pageable, seed);
      if (job.extent == Job::global) // large enough for several blocks, and so for scratch memory
        job.rows = job.cols = 200;
      queued.emplace_back(job, device, pinned, seed);
    }
  }

  // Returns the number of calls.
  size_t run_batch(Stream stream) {
    const size_t job = turn++ % queued.size();
    waited_for[job].passes(on(stream));
    for (const Trial &trial : queued) {
      const Note note(trial.description());
      trial.clear_output();
      check_ok(trial.run(on(stream, MATREDUCE_ASYNC)));
    }
    const bool uploads = turn % 4 == 0;
    if (uploads)
      on_host[job].passes(options(MATREDUCE_BACKEND_CUDA, stream));
    all_pass(on_host);
    synchronize(stream);
    for (const Trial &trial : queued)
      trial.check_results();
    return 1 + queued.size() + uploads + on_host.size();
  }
};

// New threads set off together, and make at least `calls` calls between them, on ever new streams.
size_t run_round(std::vector<Workload> &workloads, unsigned thread_count, size_t calls) {
  std::atomic<size_t> made = 0;
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, thread_count);
  std::vector<std::thread> threads;
  for (unsigned i = 0; i < thread_count; i++)
    threads.emplace_back([&, i] {
      start_cuda();
      Stream stream = i % 4 ? create_stream() : kPerThreadStream;
      pthread_barrier_wait(&start);
      for (unsigned batch = 1; (made += workloads[i].run_batch(stream)) < calls; batch++)
        if (batch % 8 == 0 && stream != kPerThreadStream) {
          destroy_stream(stream);
          stream = create_stream();
        }
      if (stream != kPerThreadStream)
        destroy_stream(stream);
    });
  for (std::thread &thread : threads)
    thread.join();
  return made;
}

struct Footprint {
  double gpu, pinned, resident; // MiB
};

Footprint report_footprint(size_t calls) {
  static const auto start = std::chrono::steady_clock::now();
  size_t pages = 0, resident_pages = 0;
  CHECK(std::ifstream("/proc/self/statm") >> pages >> resident_pages);
  const HeldMemory held = held_memory();
  const Footprint now{held.gpu / 0x1p20, held.pinned / 0x1p20, resident_pages * getpagesize() / 0x1p20};
  std::printf("%8zu calls, %5.1f s: GPU %.1f MiB, pinned %.1f MiB, resident %.1f MiB\n", calls,
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), now.gpu, now.pinned,
              now.resident);
  return now;
}

} // namespace

SCENARIO(memory_stays_flat_while_threads_and_streams_come_and_go) {
  start_cuda();
  std::vector<Workload> workloads;
  for (unsigned i = 0; i < kFirstThreads; i++)
    workloads.emplace_back(i);
  report_footprint(0);
  size_t calls = run_round(workloads, kFirstThreads, 0);
  Footprint settled = report_footprint(calls), last = settled;
  for (size_t fifth = 1; fifth <= 5; fifth++) {
    for (const size_t end = calls + kEnduranceCalls / 5; calls < end;)
      calls += run_round(workloads, kLaterThreads, std::min(end - calls, kCallsInRound));
    last = report_footprint(calls);
    if (fifth == 1)
      settled = last;
  }
  // Caches may still reach a new peak, by one of the driver's 32 MiB blocks. 50 bytes lost in each of a million calls
  // are more.
  CHECK_THAT(last.gpu, <=, settled.gpu + 32);
  CHECK_THAT(last.pinned, <=, settled.pinned + 32);
  CHECK_THAT(last.resident, <=, settled.resident + 32);
}
