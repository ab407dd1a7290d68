// Little stack, no memory, no threads.
#include "../harness/scarcity.h"
#include "../harness/accumulation.h"
#include "large_trials.h"

#include <pthread.h>

SCENARIO(any_allocation_may_fail) {
  require_two_cores();
  for (const Trial &trial : large_trials()) {
    const Note note(trial.description());
    fail_each_allocation([&](const ScarceCall &succeeds) {
      if (succeeds([&] { return trial.run(); }))
        trial.check_results();
      trial.passes();
    });
  }
}

// One thread may find no memory while the others add their shares.
SCENARIO(accumulating_without_memory_adds_all_or_nothing) {
  require_two_cores();
  for (const size_t channels : {3, 40}) {
    const Accumulation accumulation(1500, 3000 / channels, channels);
    fail_each_allocation([&](const ScarceCall &succeeds) {
      accumulation.check(succeeds([&] { return accumulation.run(); }));
      accumulation.passes();
    });
  }
}

SCENARIO(a_refusal_keeps_its_status_without_memory) {
  const Trial trial(jobs(20, 50)[0]);
  allocations_left = 0;
  const matreduce_status status = trial.run(options(77));
  allocations_left = -1;
  check_status(status, MATREDUCE_ERROR_UNSUPPORTED);
  check_message("backend is 77|out of memory");
}

SCENARIO(calls_complete_where_no_thread_can_start) {
  require_two_cores();
  const auto all = large_trials();
  thread_starts_left = 0;
  all_pass(all);
  CHECK_THAT(refusals.load(), >, 0);
  thread_starts_left = -1;
  all_pass(all);
}

SCENARIO(a_stack_of_128_kib_is_enough) {
  const auto body = [](void *) -> void * {
    all_pass(large_trials());
    all_pass(trials(jobs(20, 50)));
    Trial({"sliding 63x63 max", MATREDUCE_MAX, Job::per_window, 100, 200, 63, 1, true}).passes();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
  CHECK(pthread_create(&thread, &attributes, body, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}
