#include "graphs.h"

#include <algorithm>
#include <thread>

namespace {

Graph capture(const std::vector<Trial> &all, Stream stream, CaptureMode mode = CaptureMode::global) {
  begin_capture(stream, mode);
  for (const Trial &trial : all) {
    const Note note(trial.description());
    check_ok(trial.run(on(stream, MATREDUCE_ASYNC)));
  }
  return end_capture(stream);
}

void check_first_calls_in_capture(CaptureMode mode, Blocking blocking) {
  start_cuda();
  const Stream stream = create_stream(blocking);
  auto all = trials(jobs(300, 500), device, device);
  const Graph graph = capture(all, stream, mode);
  synchronize(stream);
  for (const Trial &trial : all)
    trial.check_untouched();
  for (unsigned seed = 10; seed < 13; seed++) {
    const Note note(words("the replay with seed ", seed));
    for (Trial &trial : all)
      trial.load(seed);
    replay(graph, stream);
    synchronize(stream);
    for (const Trial &trial : all)
      trial.check_results();
  }
}

} // namespace

SCENARIO(first_calls_can_be_captured_in_global_mode) {
  check_first_calls_in_capture(CaptureMode::global, Blocking::yes);
}

SCENARIO(first_calls_can_be_captured_in_thread_local_mode) {
  check_first_calls_in_capture(CaptureMode::thread_local_, Blocking::no);
}

SCENARIO(first_calls_can_be_captured_in_relaxed_mode) {
  check_first_calls_in_capture(CaptureMode::relaxed, Blocking::no);
}

SCENARIO(two_graphs_replay_at_once) {
  start_cuda();
  const Stream streams[] = {create_stream(), create_stream()};
  std::vector<Trial> all[] = {trials(jobs(300, 500), device, pinned), trials(jobs(301, 499), device, pinned)};
  // Both come from one stream, so scratch memory that belonged to a stream would be shared.
  const Graph graphs[] = {capture(all[0], kPerThreadStream), capture(all[1], kPerThreadStream)};
  for (size_t round = 0; round < 1 + kEnduranceCalls / 20000; round++)
    replay_at_once(graphs, streams, all);
}

SCENARIO(input_and_outputs_may_be_allocated_inside_the_capture) {
  start_cuda();
  for (const Stream stream : {create_stream(), kPerThreadStream})
    for (const Job &job : jobs(300, 500)) {
      const Trial source(job, device);
      const Note note(job.description());
      const size_t value_bytes = job.values() * sizeof(float), index_bytes = job.results() * sizeof(int64_t);
      const Buffer values_seen = pinned.allocate(value_bytes, 1), indices_seen = pinned.allocate(index_bytes, 1);
      begin_capture(stream);
      void *input = allocate_async(source.input_bytes(), stream);
      void *values = allocate_async(value_bytes, stream), *indices = allocate_async(index_bytes, stream);
      copy_async(input, source.input(), source.input_bytes(), stream);
      check_ok(job.run(input, 0, values, 0, indices, on(stream, MATREDUCE_ASYNC)));
      check_status(job.run(input, 0, values, 0, indices, on(stream)), MATREDUCE_ERROR_ARGUMENT);
      copy_async(values_seen.start.get(), values, value_bytes, stream);
      copy_async(indices_seen.start.get(), indices, index_bytes, stream);
      for (void *buffer : {input, values, indices})
        free_async(buffer, stream);
      replay(end_capture(stream), stream);
      synchronize(stream);
      const Results right = job.answer(job.input(0));
      CHECK(std::equal(right.values.begin(), right.values.end(), reinterpret_cast<float *>(values_seen.start.get())));
      CHECK(std::equal(right.indices.begin(), right.indices.end(),
                       reinterpret_cast<int64_t *>(indices_seen.start.get())));
    }
}

SCENARIO(what_a_graph_allocates_serves_another_graph_and_later_calls) {
  start_cuda();
  const Stream stream = create_stream();
  const Job job = jobs(300, 500)[1];
  const Trial source(job, device);
  const Buffer results = pinned.allocate(sizeof(float), 3);
  float *means = reinterpret_cast<float *>(results.start.get());
  begin_capture(stream);
  void *input = allocate_async(source.input_bytes(), stream);
  copy_async(input, source.input(), source.input_bytes(), stream);
  const Graph producer = end_capture(stream);
  begin_capture(stream);
  check_ok(job.run(input, 0, &means[0], 0, nullptr, on(stream, MATREDUCE_ASYNC)));
  const Graph consumer = end_capture(stream);

  delay(stream);
  replay(producer, stream);
  replay(consumer, stream);
  check_ok(job.run(input, 0, &means[1], 0, nullptr, on(stream, MATREDUCE_ASYNC)));
  check_ok(job.run(input, 0, &means[2], 0, nullptr, on(stream)));
  for (int i = 0; i < 3; i++)
    CHECK_THAT(means[i], ==, job.answer(job.input(0)).values[0]);
}

SCENARIO(a_refusal_leaves_the_capture_intact) {
  start_cuda();
  const Stream stream = create_stream(Blocking::yes);
  const Job job = jobs(60, 100)[0];
  const Trial on_device(job, device, pinned), on_host(job), to_pageable(job, device, pageable);
  begin_capture(stream);
  on_device.is_refused(on(stream), MATREDUCE_ERROR_ARGUMENT, "captur");
  on_host.is_refused(on(stream), MATREDUCE_ERROR_ARGUMENT, "captur");
  on_host.is_refused(on(stream, MATREDUCE_ASYNC), MATREDUCE_ERROR_ARGUMENT, "captur");
  on_host.is_refused(options(MATREDUCE_BACKEND_CUDA, stream), MATREDUCE_ERROR_ARGUMENT, "captur");
  to_pageable.is_refused(on(stream, MATREDUCE_ASYNC), MATREDUCE_ERROR_ARGUMENT, "ASYNC");
  // The legacy stream would have to wait for the capturing one.
  on_device.is_refused(on(nullptr), MATREDUCE_ERROR_ARGUMENT, "captur");
  check_ok(on_device.run(on(stream, MATREDUCE_ASYNC)));
  replay(end_capture(stream), stream);
  synchronize(stream);
  on_device.check_results();
}

SCENARIO(calls_in_another_thread_leave_a_global_capture_intact) {
  start_cuda();
  const Stream capturing = create_stream(), other = create_stream();
  const auto on_device = trials(jobs(60, 100), device), on_host = trials(jobs(60, 100));
  const Trial captured(jobs(60, 100)[0], device, pinned);
  begin_capture(capturing);
  std::thread([&] {
    all_pass(on_device, on(other));
    all_pass(on_host, options(MATREDUCE_BACKEND_CUDA, other));
  }).join();
  check_ok(captured.run(on(capturing, MATREDUCE_ASYNC)));
  replay(end_capture(capturing), capturing);
  synchronize(capturing);
  captured.check_results();
}
