// Which side a call runs on, and what it costs the GPU, which only the stand-in can count.
#include "host.h"

#include <cfenv>
#include <cstdlib>

namespace {

const Job job = jobs(60, 100)[0];

bool runs_on_gpu(const Trial &trial, const matreduce_options &options = {}) {
  const size_t before = stand_in_launches(0);
  trial.clear_output();
  check_ok(trial.run(options));
  if (options.flags & MATREDUCE_ASYNC)
    synchronize(options.stream);
  trial.check_results();
  return stand_in_launches(0) > before;
}

} // namespace

SCENARIO(auto_runs_where_the_input_lives) {
  start_cuda();
  CHECK(runs_on_gpu(Trial(job, device)));
  CHECK(runs_on_gpu(Trial(job, managed)));
  CHECK(runs_on_gpu(Trial(job, pinned, pinned), on(nullptr, MATREDUCE_ASYNC)));
  CHECK(!runs_on_gpu(Trial(job, pinned, pinned)));
  CHECK(!runs_on_gpu(Trial(job, pageable, device)));
  CHECK(!runs_on_gpu(Trial(job), on(nullptr, MATREDUCE_ASYNC)));
  CHECK(runs_on_gpu(Trial(job), options(MATREDUCE_BACKEND_CUDA)));
}

SCENARIO(a_call_on_the_gpu_raises_no_floating_point_flag) {
  start_cuda();
  const Trial trial({"a sliding mean", MATREDUCE_MEAN, Job::per_window, 60, 100, 15, 1}, device);
  trial.passes(); // A driver raises flags of its own while it loads a kernel.
  std::feclearexcept(FE_ALL_EXCEPT);
  check_ok(trial.run());
  CHECK_THAT(std::fetestexcept(FE_ALL_EXCEPT), ==, 0);
  trial.check_results();
}

SCENARIO(host_input_leaves_a_loaded_driver_uninitialised) {
  all_pass(trials(jobs(60, 100)));
  CHECK(!stand_in_is_initialised());
  require_gpu();
  all_pass(trials(jobs(60, 100)));
  CHECK_THAT(stand_in_usage().primary_context_retains, ==, 0u);
}

SCENARIO(the_environment_can_send_host_input_to_the_gpu_and_is_read_once) {
  setenv("MATREDUCE_BACKEND", "cuda", 1);
  const Trial trial(job);
  CHECK(runs_on_gpu(trial));
  CHECK(!runs_on_gpu(trial, options(MATREDUCE_BACKEND_CPU)));
  setenv("MATREDUCE_BACKEND", "cpu", 1);
  CHECK(runs_on_gpu(trial));
}

SCENARIO(after_warm_up_no_call_loads_a_kernel) {
  check_ok(matreduce_warm_up(0));
  const size_t loaded = stand_in_usage().libraries;
  start_cuda();
  all_pass(trials(jobs(60, 100), device));
  CHECK_THAT(stand_in_usage().libraries, ==, loaded);
}

SCENARIO(scratch_memory_is_handed_back_after_each_call) {
  start_cuda();
  const auto all = trials(jobs(300, 500), device, device);
  all_pass(all); // the stream now has the small piece that it keeps
  const size_t before = stand_in_usage().device_bytes;
  all_pass(all);
  CHECK_THAT(stand_in_usage().device_bytes, ==, before);
  CHECK_THAT(stand_in_usage().peak_device_bytes - before, <=, 64u << 20);
}
