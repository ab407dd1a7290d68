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

SCENARIO(a_call_on_16_elements_allocates_nothing) {
  const uint64_t elements[16] = {1, 2, 3, 0x3c00'3c00'3c00'3c00};
  const uint8_t bytes[16] = {1, 0, 1, 1, 1, 1, 0, 1};
  double values[16];
  matreduce_input mask{};
  mask.data = bytes, mask.dtype = MATREDUCE_U8, mask.rows = mask.cols = 4;
  matreduce_output output{};
  output.values = values, output.dtype = MATREDUCE_F64, output.len = 16;
  matreduce_window window{};
  window.rows = window.cols = 3;
  window.stride_rows = window.stride_cols = window.pad_top = window.pad_bottom = window.pad_left = window.pad_right = 1;
  allocations_left = 0;
  for (matreduce_dtype dtype = MATREDUCE_F32; dtype <= MATREDUCE_I64; dtype++)
    for (matreduce_op op = MATREDUCE_MAX; op <= MATREDUCE_RMS; op++)
      for (const bool is_masked : {false, true}) {
        matreduce_input input = mask;
        input.data = elements, input.dtype = dtype, input.mask = is_masked ? &mask : nullptr;
        for (const auto reduce : {matreduce_global, matreduce_per_row, matreduce_per_col})
          CHECK(reduce(op, &input, &output, nullptr) == MATREDUCE_OK);
        CHECK(matreduce_per_window(op, &input, &window, &output, nullptr) == MATREDUCE_OK);
      }
  allocations_left = -1;
  CHECK_THAT(refusals.load(), ==, 0);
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
