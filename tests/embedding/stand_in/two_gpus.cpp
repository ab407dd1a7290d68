#include "host.h"

#include <cstdlib>
#include <thread>

namespace {

const Job job = jobs(60, 100)[3];

void start_two_gpus(CUdevice current) {
  setenv("STAND_IN_DEVICES", "2", 1);
  use_device(current);
}

void runs_on(CUdevice gpu, const Trial &trial, const matreduce_options &options) {
  const size_t here = stand_in_launches(gpu), there = stand_in_launches(1 - gpu);
  const void *context = current_context();
  trial.passes(options);
  const Note note(trial.description());
  CHECK_THAT(stand_in_launches(gpu), >, here);
  CHECK_THAT(stand_in_launches(1 - gpu), ==, there);
  CHECK_THAT(current_context(), ==, context);
}

} // namespace

SCENARIO(a_call_runs_on_the_gpu_that_holds_its_input) {
  for (const Memory *kind : {&device, &pool, &managed}) {
    start_two_gpus(1);
    const Trial trial(job, *kind);
    use_device(0);
    runs_on(1, trial, {});
  }
  CHECK_THAT(matreduce_device_count(), ==, 2);
}

SCENARIO(an_upload_goes_to_the_streams_gpu_else_the_current_one_else_the_first) {
  start_two_gpus(0);
  const Stream stream = create_stream();
  const Trial trial(job);
  use_device(1);
  runs_on(0, trial, options(MATREDUCE_BACKEND_CUDA, stream));
  runs_on(1, trial, options(MATREDUCE_BACKEND_CUDA));
  std::thread([&] { runs_on(0, trial, options(MATREDUCE_BACKEND_CUDA)); }).join();
}

SCENARIO(input_that_the_streams_gpu_cannot_reach_is_refused) {
  start_two_gpus(0);
  const Trial on_device(job, device), in_pool(job, pool), in_managed(job, managed);
  use_device(1);
  const Stream stream = create_stream();
  on_device.is_refused(on(stream), MATREDUCE_ERROR_ARGUMENT, "GPU 0.*GPU 1|GPU 1.*GPU 0");
  in_pool.is_refused(on(stream), MATREDUCE_ERROR_ARGUMENT, "GPU 0.*GPU 1|GPU 1.*GPU 0");
  runs_on(1, in_managed, on(stream));
  setenv("STAND_IN_PEER_ACCESS", "1", 1);
  runs_on(1, on_device, on(stream));
}

SCENARIO(the_output_may_be_on_the_other_gpu) {
  const Memory other_gpu{"the other GPU's", [](size_t row_bytes, size_t rows) {
                           use_device(1);
                           const Buffer buffer = pitched.allocate(row_bytes, rows);
                           use_device(0);
                           return buffer;
                         }};
  start_two_gpus(0);
  const auto all = trials(jobs(60, 100), device, other_gpu);
  for (const Trial &trial : all)
    runs_on(0, trial, {});
  all_pass(trials(jobs(60, 100), pageable, other_gpu));
  all[0].is_refused(on(nullptr, MATREDUCE_ASYNC), MATREDUCE_ERROR_ARGUMENT, "GPU 1.*GPU 0");
}

SCENARIO(device_alloc_takes_the_gpu_that_it_is_given) {
  start_two_gpus(0);
  const Memory second_gpu{"the second GPU's", [](size_t row_bytes, size_t rows) {
                            void *start = nullptr;
                            check_ok(matreduce_device_alloc(1, row_bytes * rows, &start));
                            const auto free = [](char *pointer) { check_ok(matreduce_device_free(pointer)); };
                            const auto copy = [](void *to, const void *from, size_t bytes) {
                              check_ok(matreduce_copy(to, from, bytes));
                            };
                            return Buffer{{static_cast<char *>(start), free}, row_bytes, copy};
                          }};
  runs_on(1, Trial(job, second_gpu, second_gpu), {});
  void *pointer = nullptr;
  check_status(matreduce_device_alloc(2, 4, &pointer), MATREDUCE_ERROR_ARGUMENT);
  check_message("device is 2");
}

SCENARIO(a_full_gpu_does_not_make_another_load_its_kernels_again) {
  setenv("CUDA_FORCE_PTX_JIT", "1", 1); // its machine code may be small enough to need no new memory
  const Job large_kernel = {"a sliding mean", MATREDUCE_MEAN, Job::per_window, 60, 100, 15, 1};
  start_two_gpus(0);
  const Trial with_room(large_kernel, device, device);
  with_room.passes();
  const StandInUsage first = stand_in_usage();
  use_device(1);
  const Trial without_room(large_kernel, device, device), ballast(jobs(2000, 4000)[0], device);
  setenv("STAND_IN_MEMORY_BYTES", std::to_string(stand_in_usage().device_bytes - first.device_bytes).c_str(), 1);
  for (int turn = 0; turn < 3; turn++) {
    check_status(without_room.run(), MATREDUCE_ERROR_OUT_OF_MEMORY);
    check_message("cuKernelGetFunction");
    with_room.passes();
  }
  CHECK_THAT(stand_in_usage().libraries, ==, first.libraries);
}
