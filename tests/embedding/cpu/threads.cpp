#include "large_trials.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <unistd.h>

namespace {

// For each thread but this one, how often it has left a core, and its state.
using Activity = std::map<pid_t, std::string>;

Activity other_threads() {
  Activity threads;
  for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    std::ifstream status(task.path() / "status");
    for (std::string line; thread != gettid() && std::getline(status, line);)
      if (line.find("ctxt_switches") != line.npos || line.rfind("State", 0) == 0)
        threads[thread] += line;
  }
  return threads;
}

// Returns once no other thread runs, and none has run for a while.
Activity when_asleep() {
  Activity before = other_threads();
  for (int attempt = 0; attempt < 10; attempt++) {
    usleep(50000);
    const Activity now = other_threads();
    bool running = false;
    for (const auto &[thread, state] : now)
      running |= state.find("running") != state.npos;
    if (!running && now == before)
      return now;
    before = now;
  }
  fail({}, "a thread keeps running while no call is made");
}

// Threads that ended meanwhile did no work: they end only after long idleness.
size_t threads_that_help(const std::function<void()> &calls) {
  Activity before = when_asleep();
  calls();
  size_t count = 0;
  for (const auto &[thread, activity] : when_asleep())
    count += before[thread] != activity;
  return count;
}

matreduce_options with_threads(uint32_t count) {
  matreduce_options limited{};
  limited.threads = count;
  return limited;
}

} // namespace

SCENARIO(small_calls_start_no_threads) {
  all_pass(trials(jobs(20, 50)));
  CHECK(other_threads().empty());
}

SCENARIO(idle_threads_sleep) {
  require_two_cores();
  Trial(jobs(700, 1500)[0]).passes();
  CHECK(!other_threads().empty());
  when_asleep();
}

SCENARIO(a_call_uses_no_more_threads_than_asked_or_than_cores) {
  require_two_cores();
  const cpu_set_t cores = allowed_cores();
  const auto all = large_trials();
  CHECK_THAT(threads_that_help([&] { all_pass(all, with_threads(1)); }), ==, 0u);
  CHECK_THAT(threads_that_help([&] { all_pass(all, with_threads(2)); }), ==, 1u);
  CHECK_THAT(threads_that_help([&] { all_pass(all, with_threads(1000)); }), <, size_t(CPU_COUNT(&cores)));
  CHECK_THAT(threads_that_help([&] { all_pass(all, with_threads(1)); }), ==, 0u);
}

SCENARIO(a_narrowed_affinity_mask_is_respected) {
  require_two_cores();
  const auto all = large_trials();
  all_pass(all);
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  CHECK(sched_setaffinity(0, sizeof one_core, &one_core) == 0);
  CHECK_THAT(threads_that_help([&] { all_pass(all); }), ==, 0u);
  const cpu_set_t after = allowed_cores();
  CHECK(CPU_EQUAL(&after, &one_core));
}

SCENARIO(signals_for_the_process_do_not_reach_the_librarys_threads) {
  require_two_cores();
  Trial(jobs(700, 1500)[0]).passes();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM); // which ends the process if any thread accepts it
  int received = 0;
  CHECK(sigwait(&signals, &received) == 0 && received == SIGTERM);
}

SCENARIO(many_threads_make_their_first_calls_at_once_and_keep_their_own_errors) {
  constexpr int count = 64;
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, count);
  std::vector<std::thread> threads;
  for (int i = 0; i < count; i++)
    threads.emplace_back([&, i] {
      const Trial trial(jobs(i % 8 ? 20 : 700, 1500)[i % 11], pageable, pageable, i);
      pthread_barrier_wait(&start);
      trial.passes();
      check_message("^$");
      check_status(trial.run(options(100 + i)), MATREDUCE_ERROR_UNSUPPORTED);
      pthread_barrier_wait(&start);
      check_message(words("backend is ", 100 + i));
    });
  for (std::thread &thread : threads)
    thread.join();
}
