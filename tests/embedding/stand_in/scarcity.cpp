// Each host allocation that a GPU call makes fails in turn, in a new process each time.
#include "../harness/scarcity.h"
#include "../harness/accumulation.h"
#include "host.h"

#include <cstdlib>
#include <thread>

namespace {

// The stand-in's own allocations succeed. A real driver reports its lack of memory as an error, as in failures.cpp.
void fail_each_host_allocation(const std::function<void(const ScarceCall &)> &attempt, long most = LONG_MAX) {
  allocation_is_exempt = stand_in_is_in_call;
  fail_each_allocation(
      [&](const ScarceCall &succeeds) {
        start_cuda();
        attempt(succeeds);
      },
      most);
}

void fail_each_allocation_of(const Job &job, const Memory &input, const Memory &output, uint32_t flags = 0,
                             matreduce_backend backend = MATREDUCE_BACKEND_CUDA) {
  fail_each_host_allocation([&](const ScarceCall &succeeds) {
    const Stream stream = create_stream();
    const auto chosen = options(backend, stream, flags);
    const Trial trial(job, input, output);
    const Note note(trial.description());
    const bool succeeded = succeeds([&] { return trial.run(chosen); });
    if (!(flags & MATREDUCE_ASYNC))
      CHECK(is_idle(stream)); // or the caller could not free its buffers
    synchronize(stream);
    if (succeeded)
      trial.check_results();
    trial.clear_output();
    check_ok(trial.run(chosen));
    synchronize(stream);
    trial.check_results();
  });
}

// Split across blocks, so that it needs scratch memory and several launches.
const Job split_sum = jobs(200, 300)[2];

} // namespace

SCENARIO(any_host_allocation_may_fail_on_device_memory) {
  for (const Job &job : jobs(20, 50))
    fail_each_allocation_of(job, device, device);
  fail_each_allocation_of(split_sum, device, pageable);
  // Windows too large for a block's shared memory, which take launches that fill tables first.
  fail_each_allocation_of({"sliding 200x200 max", MATREDUCE_MAX, Job::per_window, 210, 210, 200, 1, true}, device,
                          device);
}

// Another thread makes the same first call, and pauses in each of its allocations in turn: so also in the midst of
// loading the kernel that both need.
SCENARIO(any_host_allocation_may_fail_while_another_thread_loads_the_kernel) {
  static thread_local bool is_other;
  static std::atomic<int> until_pause;
  for (int pause = 1; pause <= 4; pause++)
    fail_each_host_allocation([&](const ScarceCall &succeeds) {
      const Trial own(jobs(20, 50)[0], device, device), others(jobs(20, 50)[0], device, device);
      const auto own_options = on(create_stream()), other_options = on(create_stream());
      until_pause = pause;
      allocation_is_exempt = [] {
        if (is_other && !stand_in_is_in_call() && --until_pause == 0)
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
        return is_other || stand_in_is_in_call();
      };
      std::thread other([&] {
        is_other = true;
        check_ok(others.run(other_options));
        until_pause = 0;
      });
      while (until_pause > 0)
        std::this_thread::yield();
      succeeds([&] { return own.run(own_options); });
      other.join();
      others.check_results();
      own.passes(own_options);
    });
}

SCENARIO(any_host_allocation_may_fail_in_an_async_call) {
  fail_each_allocation_of(split_sum, pool, pinned, MATREDUCE_ASYNC);
}

SCENARIO(any_host_allocation_may_fail_in_a_capture) {
  fail_each_host_allocation([](const ScarceCall &succeeds) {
    const Stream stream = create_stream();
    const Trial trial(split_sum, device, device);
    begin_capture(stream);
    const bool succeeded = succeeds([&] { return trial.run(on(stream, MATREDUCE_ASYNC)); });
    const Graph graph = end_capture(stream);
    if (succeeded) {
      replay(graph, stream);
      synchronize(stream);
      trial.check_results();
    }
    trial.passes(on(stream));
  });
}

// In pieces of whole results, and in parts of one result that the host merges.
SCENARIO(any_host_allocation_may_fail_in_an_upload) {
  setenv("MATREDUCE_STAGING_BYTES", "512", 1);
  const std::vector<Job> all = jobs(12, 50);
  fail_each_allocation_of(all[0], pageable, pageable);
  fail_each_allocation_of(all[1], pinned, device);
  fail_each_allocation_of(all[3], pageable, pageable);
  fail_each_allocation_of(all[7], pageable, pageable);
}

SCENARIO(any_host_allocation_may_fail_in_an_upload_with_a_mask_or_a_border) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  fail_each_allocation_of(jobs(12, 50)[9], pageable, pageable);
  fail_each_allocation_of(jobs(12, 50)[10], pageable, pageable);
}

SCENARIO(any_host_allocation_may_fail_without_pools) {
  setenv("STAND_IN_POOLS", "0", 1);
  fail_each_allocation_of(split_sum, device, pageable);
  fail_each_allocation_of(jobs(20, 50)[3], pageable, device);
}

SCENARIO(any_host_allocation_may_fail_where_the_cpu_writes_to_a_gpu) {
  fail_each_allocation_of(jobs(20, 50)[3], pageable, device, 0, MATREDUCE_BACKEND_CPU);
}

SCENARIO(accumulating_on_a_gpu_without_host_memory_adds_all_or_nothing) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  for (const Memory *input : {&device, &pageable})
    for (const size_t channels : {3, 40})
      fail_each_host_allocation([&](const ScarceCall &succeeds) {
        const auto on_gpu = options(MATREDUCE_BACKEND_CUDA);
        const Accumulation accumulation(6, 360 / channels, channels, *input);
        accumulation.check(succeeds([&] { return accumulation.run(on_gpu); }));
        accumulation.passes(on_gpu);
      });
}

SCENARIO(any_host_allocation_may_fail_in_finishing_to_a_gpu) {
  fail_each_host_allocation([](const ScarceCall &succeeds) {
    const matreduce_accumulator empty{};
    const Buffer buffer = device.allocate(sizeof(float), 1);
    matreduce_output output{};
    output.values = buffer.start.get();
    output.dtype = MATREDUCE_F32;
    output.len = 1;
    const auto finish = [&] { return matreduce_finish(MATREDUCE_SUM, &empty, &output); };
    if (!succeeds(finish))
      check_ok(finish());
    float sum = 1;
    buffer.copy(&sum, output.values, sizeof sum);
    CHECK_THAT(sum, ==, 0);
  });
}

// Every kernel is loaded in the same way, so the first few allocations stand for all.
SCENARIO(any_host_allocation_may_fail_in_warming_up) {
  fail_each_host_allocation(
      [](const ScarceCall &succeeds) {
        CHECK(!succeeds([] { return matreduce_warm_up(0); }));
        Trial(split_sum, device, device).passes();
      },
      3);
}
