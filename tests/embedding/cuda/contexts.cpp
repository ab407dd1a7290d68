#include "host.h"

#include <cstdlib>
#include <thread>

namespace {

const matreduce_options on_gpu = options(MATREDUCE_BACKEND_CUDA);

void calls_pass_and_keep_the_context(const std::vector<Trial> &all, const matreduce_options &options = on_gpu) {
  const void *before = current_context();
  all_pass(all, options);
  CHECK_THAT(current_context(), ==, before);
}

void every_route_passes() {
  calls_pass_and_keep_the_context(trials(jobs(300, 500), device));
  calls_pass_and_keep_the_context(trials(jobs(60, 100), pool, device));
  calls_pass_and_keep_the_context(trials(jobs(60, 100)));
}

} // namespace

SCENARIO(calls_work_in_contexts_of_the_callers_own_that_come_and_go) {
  require_gpu();
  for (int round = 0; round < 2; round++) {
    const Note note(words("context ", round));
    void *context = create_context();
    every_route_passes();
    destroy_context(context);
  }
}

SCENARIO(a_call_runs_in_the_context_of_its_stream_or_its_input) {
  start_cuda();
  const Stream stream = create_stream();
  const auto all = trials(jobs(60, 100), device);
  void *other = create_context();
  calls_pass_and_keep_the_context(all);
  calls_pass_and_keep_the_context(all, on(stream));
  destroy_context(other);
}

SCENARIO(a_thread_without_a_context_is_left_without_one) {
  start_cuda();
  for (const Memory *input : {&device, &pool, &mapped, &managed, &pinned, &pageable}) {
    const auto all = trials(jobs(21, 50), *input);
    std::thread([&] {
      CHECK(!current_context());
      calls_pass_and_keep_the_context(all);
    }).join();
  }
}

SCENARIO(a_program_needs_no_cuda_calls_of_its_own) {
  if (matreduce_device_count() == 0)
    require_gpu();
  const float values[] = {3, 9, 4, 1};
  float max = 0;
  void *on_device = nullptr;
  check_ok(matreduce_device_alloc(0, sizeof values, &on_device));
  check_ok(matreduce_copy(on_device, values, sizeof values));
  check_ok(matreduce_global_max(static_cast<float *>(on_device), 2, 2, &max));
  check_ok(matreduce_device_free(on_device));
  CHECK_THAT(max, ==, 9);
  CHECK(!current_context());
}

SCENARIO(calls_work_after_a_device_reset) {
  start_cuda();
  every_route_passes();
  reset_device();
  {
    const Note note("the library is the first to use the GPU after a reset");
    calls_pass_and_keep_the_context(trials(jobs(60, 100)));
    start_cuda();
    every_route_passes();
  }
  reset_device();
  const Note note("the program is the first to use the GPU after a reset");
  start_cuda();
  every_route_passes();
}

SCENARIO(a_poisoned_context_is_reported_with_the_remedy) {
  start_cuda();
  const Trial on_device(jobs(60, 100)[0], device), on_host(jobs(60, 100)[0]);
  on_device.passes();
  const void *context = current_context();
  poison_context();
  for (const Trial *trial : {&on_device, &on_host}) {
    const Note note(trial->description());
    check_status(trial->run(on_gpu), MATREDUCE_ERROR_CUDA);
    check_message("kernel");
    check_message("restart|reset");
  }
  CHECK_THAT(current_context(), ==, context);
  on_host.passes();
}

SCENARIO(after_a_fork_the_child_has_the_cpu_and_the_parent_the_gpu) {
  start_cuda();
  const auto on_host = trials(jobs(60, 100));
  const auto check_child = [&] {
    all_pass(on_host);
    CHECK(on_host[0].run(on_gpu) != MATREDUCE_OK);
    check_message("fork");
  };
  {
    const Note note("only the program has used CUDA");
    in_child_process(check_child);
  }
  all_pass(on_host, on_gpu);
  in_child_process(check_child);
  all_pass(on_host, on_gpu);
}

// Handlers run in reverse, so this one comes after those of the runtime and the driver.
SCENARIO(calls_during_exit_succeed_or_say_why_not) {
  static const Trial &trial = *new Trial(jobs(60, 100)[0]);
  std::atexit([] {
    trial.passes();
    trial.clear_output();
    if (trial.run(on_gpu) == MATREDUCE_OK)
      trial.check_results();
    else
      check_message("exit|shut");
  });
  start_cuda();
  trial.passes(on_gpu);
}
