#include "host.h"

#include <cstdlib>

namespace {

const matreduce_options on_gpu = options(MATREDUCE_BACKEND_CUDA);

// Every way to the GPU gives the cause and the remedy, and the CPU goes on working.
void check_no_gpu(const char *setting, const char *value, const char *message) {
  setenv(setting, value, 1);
  const Trial trial(jobs(20, 50)[0]);
  trial.passes();
  trial.is_refused(on_gpu, MATREDUCE_ERROR_NO_GPU, message);
  CHECK_THAT(matreduce_device_count(), ==, 0);
  check_message(message);
  void *pointer = nullptr;
  check_status(matreduce_device_alloc(0, 4, &pointer), MATREDUCE_ERROR_NO_GPU);
  check_status(matreduce_warm_up(0), MATREDUCE_ERROR_NO_GPU);
  check_message(message);
  trial.passes();
}

} // namespace

SCENARIO(a_stub_driver_is_named) { check_no_gpu("STAND_IN_INIT_ERROR", "34", "stub.*LD_LIBRARY_PATH"); }
SCENARIO(a_mismatched_driver_is_named) { check_no_gpu("STAND_IN_INIT_ERROR", "803", "match.*reboot"); }
SCENARIO(an_old_driver_is_named) { check_no_gpu("STAND_IN_DRIVER_VERSION", "11080", "11\\.8.*update.*525"); }
SCENARIO(a_gpu_older_than_volta_is_named) { check_no_gpu("STAND_IN_COMPUTE_CAPABILITY", "61", "6\\.1.*Volta.*CPU"); }
SCENARIO(having_no_devices_is_named) { check_no_gpu("STAND_IN_DEVICES", "0", "no GPU.*CUDA_VISIBLE_DEVICES"); }

SCENARIO(a_missing_symbol_is_named) {
  for (const char *symbol : {"cuInit", "cuPointerGetAttributes", "cuGetErrorName", "cuLibraryLoadData"})
    in_child_process([&] { check_no_gpu("STAND_IN_MISSING_SYMBOL", symbol, words(symbol, ".*update").c_str()); });
}

SCENARIO(an_unknown_error_code_is_given_by_number) {
  start_cuda();
  const Trial trial(jobs(20, 50)[0], device);
  trial.passes();
  stand_in_fail_nth_call(1, static_cast<CUresult>(123456));
  check_status(trial.run(), MATREDUCE_ERROR_CUDA);
  check_message("123456.*nvidia-smi");
  trial.passes();
}

SCENARIO(each_error_that_poisons_a_context_names_its_own_cause) {
  start_cuda();
  const Trial on_device(jobs(20, 50)[0], device), on_host(jobs(20, 50)[0]);
  const std::pair<int, const char *> causes[] = {{214, "hardware"},  {226, "NVLink"}, {702, "watchdog"},
                                                 {721, "sanitizer"}, {810, "MPS"},    {911, "another device"}};
  for (const auto &[code, cause] : causes) {
    stand_in_fail_nth_call(1, static_cast<CUresult>(code));
    check_status(on_device.run(), MATREDUCE_ERROR_CUDA);
    check_message(words("code ", code, ".*", cause, ".*restart the process"));
    CHECK((std::string(matreduce_last_error()).find("faulted") != std::string::npos) == (code == 721));
    stand_in_fail_nth_call(1, static_cast<CUresult>(code));
    on_host.passes();
  }
}

SCENARIO(gpus_with_little_shared_memory_work) {
  for (const char *capability : {"70", "75"})
    in_child_process([&] {
      setenv("STAND_IN_COMPUTE_CAPABILITY", capability, 1);
      start_cuda();
      all_pass(trials(jobs(200, 300), device));
      Trial({"sliding 63x63 mean", MATREDUCE_MEAN, Job::per_window, 70, 300, 63, 1}, device).passes();
    });
}

SCENARIO(a_gpu_without_pools_works_but_refuses_a_capture_without_a_workspace) {
  setenv("STAND_IN_POOLS", "0", 1);
  start_cuda();
  const auto all = trials(jobs(200, 300), device, pinned);
  all_pass(trials(jobs(20, 50)), on_gpu);
  size_t settled_bytes = 0;
  for (int round = 0; round < 4; round++) {
    const Stream streams[] = {create_stream(), create_stream()};
    for (size_t i = 0; i < all.size(); i++) {
      all[i].clear_output();
      check_ok(all[i].run(on(streams[i % 2], MATREDUCE_ASYNC)));
    }
    for (const Stream stream : streams) {
      synchronize(stream);
      destroy_stream(stream);
    }
    for (const Trial &trial : all)
      trial.check_results();
    if (round == 1)
      settled_bytes = held_memory().gpu;
  }
  CHECK_THAT(held_memory().gpu, <=, settled_bytes);

  const Stream stream = create_stream();
  begin_capture(stream);
  all[0].is_refused(on(stream, MATREDUCE_ASYNC), MATREDUCE_ERROR_ARGUMENT, "pools.*workspace.*outside the capture");
  end_capture(stream);
}
