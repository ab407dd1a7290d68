#include "host.h"

#include <cstdlib>
#include <thread>

namespace {

// The stand-in plays each driver whose rules differ. A real one ignores the variable.
void with_each_driver(void (*body)()) {
  for (const char *version : {"12060", "13000"}) {
    const Note note(words("CUDA ", version));
    in_child_process([&] {
      setenv("STAND_IN_DRIVER_VERSION", version, 1);
      start_cuda();
      body();
    });
  }
}

} // namespace

SCENARIO(a_green_contexts_stream_serves_any_thread) {
  with_each_driver([] {
    const auto on_device = trials(jobs(60, 100), device), on_host = trials(jobs(60, 100));
    const GreenContext green = enter_green_context();
    const auto its_own = trials(jobs(60, 100), device);
    const auto use = [&] {
      const void *before = current_context();
      all_pass(on_device, on(green.stream));
      all_pass(its_own);
      all_pass(on_device, on(kPerThreadStream));
      all_pass(on_host, options(MATREDUCE_BACKEND_CUDA, green.stream));
      CHECK_THAT(current_context(), ==, before);
    };
    use();
    std::thread(use).join();
  });
}

SCENARIO(a_thread_in_a_green_context_works_on_that_contexts_default_stream) {
  with_each_driver([] {
    const Job job = jobs(60, 100)[0];
    const Trial producer(job, device, pageable, 1);
    Trial trial(job, device, pinned, 2);
    const GreenContext green = enter_green_context();
    trial.passes();
    trial.expect_results_of(producer);
    delay(nullptr);
    copy_async(trial.input(), producer.input(), trial.input_bytes(), nullptr);
    trial.passes();
    CHECK_THAT(current_context(), ==, green.context);
  });
}
