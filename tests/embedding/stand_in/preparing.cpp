// What matreduce_prepare and a workspace spare a call, which only the stand-in can count.
#include "host.h"

#include <cstdlib>
#include <sys/mman.h>

namespace {

// Each job gets a process, in which no kernel is loaded yet.
void check_nothing_is_left_to_load(const Memory &input, const Memory &output, uint32_t flags = 0) {
  for (const Job &job : jobs(70, 100))
    in_child_process([&] {
      start_cuda();
      const auto on_gpu = options(MATREDUCE_BACKEND_CUDA, create_stream(), flags);
      const Trial trial(job, input, output);
      const Note note(trial.description());
      hold(on_gpu.stream);
      const size_t queued = stand_in_queued_work(static_cast<CUstream>(on_gpu.stream));
      const size_t held = stand_in_usage().allocations;
      trial.prepare(on_gpu);
      CHECK_THAT(stand_in_usage().allocations, ==, held);
      CHECK_THAT(stand_in_queued_work(static_cast<CUstream>(on_gpu.stream)), ==, queued);
      trial.check_untouched();

      const size_t loaded = stand_in_usage().libraries;
      check_ok(trial.run(on_gpu));
      synchronize(on_gpu.stream);
      trial.check_results();
      CHECK_THAT(stand_in_usage().libraries, ==, loaded);
    });
}

void check_nothing_is_allocated() {
  start_cuda();
  const matreduce_options queued = on(create_stream(), MATREDUCE_ASYNC);
  for (const Trial &trial : trials(jobs(300, 500), device, pinned)) {
    const Note note(trial.description());
    const Workspace workspace(trial.prepare(queued));
    const size_t before = stand_in_allocations_ever();
    check_ok(trial.run(workspace.in(queued)));
    begin_capture(queued.stream);
    check_ok(trial.run(workspace.in(queued)));
    CHECK_THAT(stand_in_allocations_ever(), ==, before);
    const Graph graph = end_capture(queued.stream);
    synchronize(queued.stream);
    trial.check_results();
    trial.clear_output();
    replay(graph, queued.stream);
    synchronize(queued.stream);
    trial.check_results();
  }
}

} // namespace

SCENARIO(a_prepared_call_loads_no_kernel) {
  check_nothing_is_left_to_load(device, device, MATREDUCE_ASYNC);
  check_nothing_is_left_to_load(device, pageable);
  check_nothing_is_left_to_load(pinned, device);
}

SCENARIO(a_prepared_call_in_many_pieces_loads_no_kernel) {
  setenv("MATREDUCE_STAGING_BYTES", "4096", 1);
  check_nothing_is_left_to_load(device, pageable);
  check_nothing_is_left_to_load(pageable, pageable);
  check_nothing_is_left_to_load(pageable, device);
}

SCENARIO(preparing_touches_no_buffer) {
  setenv("MATREDUCE_STAGING_BYTES", "4096", 1);
  start_cuda();
  constexpr size_t part = 1 << 20;
  auto *forbidden = static_cast<char *>(mmap(nullptr, 3 * part, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const matreduce_backend backend : {MATREDUCE_BACKEND_CPU, MATREDUCE_BACKEND_CUDA})
    for (const Job &job : jobs(70, 100)) {
      size_t bytes;
      check_ok(job.run(forbidden, 0, forbidden + part, 0, forbidden + 2 * part, options(backend), &bytes));
    }
  CHECK_THAT(stand_in_launches(0), ==, 0u);
}

SCENARIO(a_queued_call_with_a_workspace_allocates_nothing) { check_nothing_is_allocated(); }

SCENARIO(a_gpu_without_pools_captures_calls_with_a_workspace) {
  setenv("STAND_IN_POOLS", "0", 1);
  check_nothing_is_allocated();
}

SCENARIO(a_workspace_on_another_gpu_is_refused) {
  setenv("STAND_IN_DEVICES", "2", 1);
  use_device(0);
  const Trial trial(jobs(300, 500).back(), device, device);
  use_device(1);
  const Workspace workspace(trial.prepare());
  use_device(0);
  trial.is_refused(workspace.in({}), MATREDUCE_ERROR_ARGUMENT, words("workspace.*GPU 1.*needs ", workspace.bytes));
}
