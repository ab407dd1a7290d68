// Systems that close all managed memory to the host while any kernel runs, as WSL2 and a Jetson do. A touch is a fault.
#include "host.h"

#include <cstdlib>
#include <cstring>

namespace {

Stream start_with_another_stream() {
  setenv("STAND_IN_CONCURRENT_MANAGED_ACCESS", "0", 1);
  start_cuda();
  return create_stream();
}

matreduce_input row_of(const void *data, size_t cols) {
  matreduce_input input{};
  input.data = data;
  input.dtype = MATREDUCE_F32;
  input.rows = 1;
  input.cols = cols;
  return input;
}

} // namespace

SCENARIO(the_cpu_reads_managed_input_only_when_no_kernel_runs) {
  const Stream other = start_with_another_stream();
  for (const Trial &trial : trials(jobs(21, 50), managed, managed)) {
    hold(other);
    check_ok(trial.run(options(MATREDUCE_BACKEND_CPU)));
    trial.check_results();
  }
}

SCENARIO(managed_accumulators_are_touched_only_when_no_kernel_runs) {
  setenv("MATREDUCE_STAGING_BYTES", "4096", 1); // so that one piece is added up while a kernel reads the next
  const Stream other = start_with_another_stream();
  const Buffer memory = managed.allocate(sizeof(matreduce_accumulator), 3);
  auto *parts = reinterpret_cast<matreduce_accumulator *>(memory.start.get());
  auto *count = reinterpret_cast<uint64_t *>(&parts[2]);
  std::memset(parts, 0, 2 * sizeof *parts);

  std::vector<float> pairs(20000, 1);
  for (size_t i = 1; i < pairs.size(); i += 2)
    pairs[i] = 3;
  matreduce_input flipped = row_of(&pairs[1], pairs.size() / 2);
  flipped.channels = 2;
  flipped.col_stride_bytes = 2 * sizeof(float);
  flipped.channel_stride_bytes = -static_cast<ptrdiff_t>(sizeof(float));
  for (const auto &how : {options(MATREDUCE_BACKEND_CUDA), options(MATREDUCE_BACKEND_CPU)}) {
    hold(other);
    check_ok(matreduce_accumulate(&flipped, 0, 0, parts, 2, &how));
  }
  hold(other);
  check_ok(matreduce_merge(&parts[1], &parts[0]));
  hold(other);
  check_ok(matreduce_accumulator_count(&parts[1], count));
  CHECK_THAT(*count, ==, 2 * pairs.size());

  float mean = 0;
  matreduce_output output{};
  output.values = &mean;
  output.dtype = MATREDUCE_F32;
  output.len = 1;
  for (int i : {0, 1}) {
    hold(other);
    check_ok(matreduce_finish(MATREDUCE_MEAN, &parts[i], &output));
    CHECK_THAT(mean, ==, 3 - i);
  }
}

SCENARIO(managed_accumulators_leave_the_capture_of_their_calls_stream_intact) {
  const matreduce_options capturing = on(start_with_another_stream());
  const Buffer memory = managed.allocate(sizeof(matreduce_accumulator), 1);
  const float element = 1;
  const matreduce_input input = row_of(&element, 1);
  begin_capture(capturing.stream);
  auto *total = reinterpret_cast<matreduce_accumulator *>(memory.start.get());
  check_status(matreduce_accumulate(&input, 0, 0, total, 1, &capturing), MATREDUCE_ERROR_ARGUMENT);
  check_message("being captured");
  end_capture(capturing.stream);
}

SCENARIO(a_no_data_value_in_managed_memory_is_refused_where_kernels_close_it) {
  const Stream other = start_with_another_stream();
  const Buffer memory = managed.allocate(sizeof(float), 3);
  matreduce_input input = row_of(memory.start.get(), 2);
  input.nodata = memory.start.get();
  matreduce_output output{};
  output.values = memory.start.get() + 2 * sizeof(float);
  output.dtype = MATREDUCE_F32;
  output.len = 1;
  hold(other);
  check_status(matreduce_global(MATREDUCE_MAX, &input, &output, nullptr), MATREDUCE_ERROR_ARGUMENT);
  check_message("input.nodata.*managed.*host memory");
}

SCENARIO(other_systems_do_not_wait_for_managed_input) {
  start_cuda();
  const Stream other = create_stream();
  const Trial trial(jobs(21, 50)[0], managed);
  hold(other);
  trial.passes(options(MATREDUCE_BACKEND_CPU));
  CHECK(!is_idle(other));
}
