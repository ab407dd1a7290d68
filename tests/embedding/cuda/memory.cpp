#include "host.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace {

// Host memory of which some halves are registered, each by itself. Two registrations cannot share a page.
template <bool first_half, bool second_half> Buffer allocate_halves(size_t row_bytes, size_t rows) {
  constexpr size_t page = 64 << 10;
  const size_t half = (row_bytes * rows / page + 1) * page;
  const std::shared_ptr<char> pages(static_cast<char *>(std::aligned_alloc(page, 2 * half)), std::free);
  const auto held = std::make_shared<std::pair<std::shared_ptr<char>, std::array<std::shared_ptr<char>, 2>>>();
  *held = {pages,
           {first_half ? register_pages(pages.get(), half) : nullptr,
            second_half ? register_pages(pages.get() + half, half) : nullptr}};
  return {{held, pages.get() + half - row_bytes * rows / 16 * 8}, row_bytes, copy_on_host};
}

Buffer allocate_registered(size_t row_bytes, size_t rows) {
  Buffer buffer = allocate_halves<false, true>(row_bytes, rows);
  buffer.start = {buffer.start, buffer.start.get() + row_bytes * rows / 16 * 8};
  return buffer;
}

const Memory registered{"registered", allocate_registered};
const Memory partly_registered[] = {{"at first registered", allocate_halves<true, false>},
                                    {"at last registered", allocate_halves<false, true>},
                                    {"twice registered", allocate_halves<true, true>}};
const Memory *const kinds[] = {&pageable, &pinned, &registered, &managed, &device, &pitched, &pool, &mapped};
const matreduce_options on_gpu = options(MATREDUCE_BACKEND_CUDA), on_cpu = options(MATREDUCE_BACKEND_CPU);

} // namespace

SCENARIO(every_kind_of_memory_serves_as_input_and_output) {
  start_cuda();
  for (const Memory *input : kinds)
    for (const Memory *output : kinds) {
      const auto all = trials(jobs(21, 50), *input, *output);
      all_pass(all);
      const Note note("MATREDUCE_BACKEND_CUDA");
      all_pass(all, on_gpu);
    }
}

SCENARIO(async_takes_every_kind_of_memory_but_pageable) {
  start_cuda();
  const Stream stream = create_stream();
  for (const Memory *kind : kinds) {
    if (kind == &pageable)
      continue;
    for (const Trial &trial : trials(jobs(21, 50), *kind, *kind)) {
      const Note note(trial.description());
      check_ok(trial.run(on(stream, MATREDUCE_ASYNC)));
      synchronize(stream);
      trial.check_results();
    }
  }
  const Job job = jobs(21, 50)[0];
  const auto async_on_gpu = options(MATREDUCE_BACKEND_CUDA, stream, MATREDUCE_ASYNC);
  Trial(job, device, pageable).is_refused(async_on_gpu, MATREDUCE_ERROR_ARGUMENT, "ASYNC");
  Trial(job, pageable, device).is_refused(async_on_gpu, MATREDUCE_ERROR_ARGUMENT, "ASYNC");
}

SCENARIO(memory_that_is_not_all_in_one_registration_counts_as_pageable) {
  setenv("MATREDUCE_STAGING_BYTES", "65536", 1);
  start_cuda();
  std::vector<int> numbers(50000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const size_t bytes = numbers.size() * sizeof(int);
  for (const Memory &kind : partly_registered) {
    const Note note(kind.name);
    all_pass(trials(jobs(21, 50), kind, kind), on_gpu);
    all_pass(trials(jobs(21, 50), device, kind));
    Trial(jobs(21, 50)[0], kind, device)
        .is_refused(options(MATREDUCE_BACKEND_CUDA, nullptr, MATREDUCE_ASYNC), MATREDUCE_ERROR_ARGUMENT, "ASYNC");

    const Buffer source = kind.allocate(bytes, 1), between = device.allocate(bytes, 1), copy = kind.allocate(bytes, 1);
    std::memcpy(source.start.get(), numbers.data(), bytes);
    std::memset(copy.start.get(), 0, bytes);
    check_ok(matreduce_copy(between.start.get(), source.start.get(), bytes));
    check_ok(matreduce_copy(copy.start.get(), between.start.get(), bytes));
    CHECK(std::memcmp(copy.start.get(), numbers.data(), bytes) == 0);
  }
}

SCENARIO(a_buffer_may_span_the_chunks_of_a_mapping) {
  start_cuda();
  Trial(jobs(1100, kMappedChunkBytes / 4096)[0], mapped, mapped).passes();
}

SCENARIO(the_cpu_refuses_device_memory_but_reads_managed_memory) {
  start_cuda();
  const Job job = jobs(21, 50)[0];
  for (const Memory *kind : {&device, &pool, &mapped})
    Trial(job, *kind).is_refused(on_cpu, MATREDUCE_ERROR_ARGUMENT, "CPU");
  Trial(job, managed).passes(on_cpu);
}

SCENARIO(a_buffer_that_runs_past_its_allocation_is_refused) {
  start_cuda();
  const Trial trial(jobs(21, 50)[0], device);
  static float max; // the stack might lie within the claimed input, which is another error
  // 256 GiB: the driver rounds allocations up, so it cannot tell of a small excess.
  check_status(matreduce_global_max(reinterpret_cast<float *>(trial.input()), 1 << 18, 1 << 18, &max),
               MATREDUCE_ERROR_ARGUMENT);
  check_message("allocation");
  trial.passes();
}

SCENARIO(a_full_gpu_gives_a_result_or_out_of_memory_and_recovers) {
  start_cuda();
  const auto on_device = trials(jobs(300, 500), device, device), on_host = trials(jobs(300, 500));
  {
    const auto taken = fill_gpu_memory(0);
    void *pointer = nullptr;
    check_status(matreduce_device_alloc(0, 64 << 20, &pointer), MATREDUCE_ERROR_OUT_OF_MEMORY);
    for (const auto *all : {&on_device, &on_host})
      for (const Trial &trial : *all) {
        const Note note(trial.description());
        const matreduce_status status = trial.run(on_gpu);
        if (status == MATREDUCE_OK) {
          trial.check_results();
          continue;
        }
        check_status(status, MATREDUCE_ERROR_OUT_OF_MEMORY);
        check_message("memory");
      }
  }
  all_pass(on_device);
  all_pass(on_host, on_gpu);
}

SCENARIO(host_input_may_be_larger_than_the_free_gpu_memory) {
  constexpr size_t spare_bytes = 128 << 20, cols = 4096;
  start_cuda();
  const Trial trial(jobs(spare_bytes * 5 / 4 / sizeof(float) / cols, cols)[0]);
  const auto taken = fill_gpu_memory(spare_bytes);
  trial.passes(on_gpu);
}

SCENARIO(host_input_streams_through_in_many_pieces) {
  setenv("MATREDUCE_STAGING_BYTES", "4096", 1);
  start_cuda();
  // Rows that fit a piece many times, and rows that do not fit one.
  for (const auto &shape : {jobs(301, 23), jobs(9, 1500)})
    for (const Memory *input : {&pageable, &pinned})
      for (const Memory *output : {&pageable, &device})
        all_pass(trials(shape, *input, *output), on_gpu);
}
