// Calls while the process forks and while it ends.
#include "large_trials.h"

#include <atomic>
#include <cstdlib>
#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace {

// Both a success and a failure, whose message is kept for each thread.
void make_calls() {
  const Trial trial(jobs(700, 1500)[1]);
  trial.passes();
  trial.is_refused(options(77), MATREDUCE_ERROR_UNSUPPORTED, "backend is 77");
}

std::atomic<int> late_callers;
struct LateCaller {
  bool armed = false;
  ~LateCaller() {
    if (!armed)
      return;
    make_calls();
    late_callers++;
  }
};

void keep_calling(const std::atomic<bool> &stop, std::atomic<int> &started, size_t rows) {
  const Trial trial(jobs(rows, 1500)[1]);
  for (started++; !stop;)
    trial.passes();
}

// Runs after every handler and static destructor, and after the library's own finalisers if the loader so orders.
bool expects_late_callers;
[[gnu::destructor]] void check_late_callers() {
  if (!expects_late_callers)
    return;
  make_calls();
  CHECK_THAT(late_callers.load(), ==, 3);
}

void arm_exit_handlers() {
  static LateCaller static_caller;
  thread_local LateCaller thread_caller;
  static_caller.armed = thread_caller.armed = expects_late_callers = true;
  std::atexit([] { LateCaller{true}; });
}

} // namespace

SCENARIO(a_child_can_call_after_a_fork_amid_other_threads_calls) {
  const Trial trial(jobs(700, 1500)[0]);
  std::atomic<bool> stop = false;
  std::atomic<int> started = 0;
  std::vector<std::thread> threads;
  for (const size_t rows : {1, 1, 700})
    threads.emplace_back([&, rows] { keep_calling(stop, started, rows); });
  while (started < 3)
    std::this_thread::yield();
  for (int i = 0; i < 40; i++)
    in_child_process([&] {
      trial.passes();
      in_child_process([&] { trial.passes(); });
      std::exit(0); // with the library's finalisers
    });
  stop = true;
  for (std::thread &thread : threads)
    thread.join();
}

SCENARIO(exit_handlers_and_destructors_can_call) {
  arm_exit_handlers();
  make_calls();
}

SCENARIO(the_first_call_may_come_during_exit) { arm_exit_handlers(); }

SCENARIO(an_ending_thread_can_call_from_its_destructors) {
  pthread_key_t key;
  CHECK(pthread_key_create(&key, [](void *) { LateCaller{true}; }) == 0);
  std::thread([&] {
    thread_local LateCaller caller;
    caller.armed = true;
    pthread_setspecific(key, &key);
    make_calls();
  }).join();
  CHECK_THAT(late_callers.load(), ==, 2);
}

SCENARIO(the_process_may_exit_amid_other_threads_calls) {
  for (int i = 0; i < 10; i++)
    in_child_process([&] {
      static std::atomic<bool> never;
      static std::atomic<int> started;
      std::thread([] { keep_calling(never, started, 700); }).detach();
      while (!started)
        std::this_thread::yield();
      usleep(i * 500);
      std::exit(0);
    });
}

SCENARIO(the_librarys_threads_do_not_keep_a_process_alive) {
  in_child_process([] {
    make_calls();
    pthread_exit(nullptr);
  });
}
