#include "host.h"

#include <map>

namespace {

std::map<std::string, Stream> every_kind_of_stream() {
  return {{"the NULL stream", nullptr},
          {"the legacy stream", kLegacyStream},
          {"the per-thread stream", kPerThreadStream},
          {"a blocking stream", create_stream(Blocking::yes)},
          {"a non-blocking stream", create_stream(Blocking::no)}};
}

// The input gets its final values only after a delay on the call's stream.
void check_order(const Memory &input, const Memory &output, matreduce_backend backend, uint32_t flags) {
  start_cuda();
  for (const auto &[name, stream] : every_kind_of_stream())
    for (const Job &job : jobs(60, 100)) {
      const Note note(name);
      const Trial producer(job, device, pageable, 1);
      Trial trial(job, input, output, 2);
      trial.passes(options(backend, stream)); // or loading the kernel would outlast the delay
      trial.clear_output();
      trial.expect_results_of(producer);
      delay(stream);
      copy_async(trial.input(), producer.input(), trial.input_bytes(), stream);
      check_ok(trial.run(options(backend, stream, flags)));
      if (flags & MATREDUCE_ASYNC)
        synchronize(stream);
      trial.check_results();
    }
}

void check_independence(Stream held, Stream stream, const std::vector<Trial> &all) {
  const auto on_gpu = options(MATREDUCE_BACKEND_CUDA, stream);
  all_pass(all, on_gpu);
  hold(held);
  for (const Trial &trial : all) {
    trial.passes(on_gpu);
    const Note note(trial.description());
    CHECK(!is_idle(held));
  }
  release(held);
}

} // namespace

SCENARIO(a_call_runs_after_earlier_work_and_is_complete_on_return) {
  check_order(device, pinned, MATREDUCE_BACKEND_AUTO, 0);
  check_order(device, device, MATREDUCE_BACKEND_AUTO, 0);
}

SCENARIO(an_async_call_runs_in_stream_order) { check_order(device, pinned, MATREDUCE_BACKEND_AUTO, MATREDUCE_ASYNC); }
SCENARIO(an_upload_waits_for_its_stream) { check_order(pinned, pageable, MATREDUCE_BACKEND_CUDA, 0); }
SCENARIO(a_cpu_call_waits_for_pinned_input) { check_order(pinned, pageable, MATREDUCE_BACKEND_CPU, 0); }

SCENARIO(a_cpu_call_waits_for_a_given_stream_and_ignores_async) {
  start_cuda();
  const Stream stream = create_stream();
  const Trial trial(jobs(60, 100)[0]);
  delay(stream);
  trial.passes(on(stream, MATREDUCE_ASYNC));
  CHECK(is_idle(stream));
}

SCENARIO(a_call_waits_for_a_given_stream_that_writes_its_pageable_input) {
  start_cuda();
  const Job job = jobs(60, 100)[0];
  const Trial producer(job, pageable, pageable, 1);
  for (const matreduce_backend backend : {MATREDUCE_BACKEND_AUTO, MATREDUCE_BACKEND_CUDA})
    for (const Stream stream : {kLegacyStream, kPerThreadStream, create_stream()}) {
      Trial trial(job, pageable, pageable, 2);
      trial.expect_results_of(producer);
      delay(stream);
      // As a kernel can, with HMM or ATS.
      std::function<void()> write = [&] { copy_on_host(trial.input(), producer.input(), trial.input_bytes()); };
      call_async([](void *function) { (*static_cast<decltype(write) *>(function))(); }, &write, stream);
      trial.passes(options(backend, stream));
    }
}

SCENARIO(an_async_call_only_queues_its_work) {
  start_cuda();
  const Stream stream = create_stream();
  for (const Memory *input : {&device, &pinned})
    for (const Trial &trial : trials(jobs(300, 500), *input, pinned)) {
      const Note note(trial.description());
      check_ok(trial.run(on(stream, MATREDUCE_ASYNC)));
      synchronize(stream);
      trial.clear_output();
      hold(stream);
      check_ok(trial.run(on(stream, MATREDUCE_ASYNC)));
      trial.check_untouched();
      release(stream);
      trial.check_results();
    }
}

SCENARIO(a_call_waits_for_no_other_stream) {
  start_cuda();
  const Stream other = create_stream();
  const auto streams = every_kind_of_stream();
  for (const Memory *input : {&device, &pageable})
    for (const Memory *output : {&device, &pinned, &pageable}) {
      const auto all = trials(jobs(60, 100), *input, *output);
      for (const auto &[name, stream] : streams) {
        const Note note(name);
        check_independence(other, stream, all);
      }
      if (output == &device) // the test itself reads that through the legacy stream
        continue;
      const Note note("a non-blocking stream, while the legacy one is held");
      check_independence(kLegacyStream, other, all);
    }
}
