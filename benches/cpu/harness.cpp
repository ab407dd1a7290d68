// The data, the library's calls and the check, for cpu.py. Each function returns NULL, or the text of its failure.
#include "floor.h"
#include "library.h"
#include "reference.h"
#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

// A check may read 256 MiB of bytes. Windows that overlap get less, since they are beyond a full check either way.
constexpr size_t CHECK_WORK = size_t(5) << 26, SLIDING_CHECK_WORK = size_t(1) << 26;
constexpr size_t GRAIN = 1 << 16; // elements for a thread to take at a time

static Case chosen;
static unsigned cores, most_threads;

// Calls `job(first, end)` for stretches of `grain` that cover [0, count).
template <class Job> static void on_all_cores(size_t count, size_t grain, Job job) {
  std::atomic<size_t> next{0};
  std::vector<std::thread> threads;
  for (unsigned i = 0; i < cores; i++)
    threads.emplace_back([&] {
      for (size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain))
        job(first, std::min(first + grain, count));
    });
  for (std::thread &thread : threads)
    thread.join();
}

template <class Job> static const char *failure_of(Job job) {
  static std::string text;
  try {
    job();
    return nullptr;
  } catch (const std::exception &error) {
    text = error.what();
    return text.c_str();
  }
}

static const Library &library_at(const char *path) {
  static std::map<std::string, Library> libraries;
  return libraries.try_emplace(path, path).first->second;
}

// Where the results are too few to occupy the cores, each is tallied in parts.
template <class AnyTally> static AnyTally tally_on_all_cores(const Reference<AnyTally> &reference, const Box &box) {
  AnyTally all;
  std::mutex lock;
  on_all_cores(chosen.box_area(), GRAIN, [&](size_t first, size_t end) {
    AnyTally part = reference.tally(box, first, 1, end);
    std::lock_guard guard(lock);
    all.merge(part);
  });
  return all;
}

template <class AnyTally>
static void check(matreduce_op op, const char *input, const char *values, const int64_t *indices) {
  bool slides = chosen.scope == Scope::window && chosen.stride < std::max(chosen.box_rows, chosen.box_cols);
  size_t samples = Reference<AnyTally>::affordable(chosen, slides ? SLIDING_CHECK_WORK : CHECK_WORK);
  const Reference<AnyTally> reference{chosen, op, input, values, indices, {chosen.out_dtype}, Rigour::exact, samples};
  size_t wrong = 0;
  Finding first_wrong{};
  std::mutex lock;
  bool in_parts = reference.samples < cores;
  auto check_samples = [&](size_t first, size_t end) {
    for (size_t sample = first; sample < end; sample++) {
      size_t result = reference.result(sample);
      Box box(chosen, result);
      Finding found =
          reference.judge(result, in_parts ? tally_on_all_cores(reference, box) : reference.tally(box, 0, 1, SIZE_MAX));
      if (found.right)
        continue;
      std::lock_guard guard(lock);
      if (wrong++ == 0 || result < first_wrong.result)
        first_wrong = found;
    }
  };
  if (in_parts)
    check_samples(0, reference.samples);
  else
    on_all_cores(reference.samples, GRAIN / chosen.box_area() + 1, check_samples);
  if (wrong)
    throw reference.complaint(wrong, first_wrong);
}

extern "C" {

// Names the case that the other functions work on.
const char *harness_choose(const char *fields, unsigned all_cores, unsigned threads) {
  return failure_of([&] {
    std::istringstream stream(fields);
    chosen = read_case(stream);
    cores = all_cores;
    most_threads = threads;
  });
}

const char *harness_version(const char *library, char *version, size_t room) {
  return failure_of([&] { snprintf(version, room, "%s", library_at(library).version().c_str()); });
}

const char *harness_fill(char *buffer) {
  return failure_of([&] {
    const Filler filler(chosen);
    size_t runs = (chosen.elements + filler.run_length() - 1) / filler.run_length();
    on_all_cores(runs, GRAIN / filler.run_length(), [&](size_t first, size_t end) {
      for (size_t run = first; run < end; run++)
        filler.fill_run(buffer, run, chosen.elements);
    });
    on_all_cores(chosen.mask.bytes, GRAIN, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; i++)
        buffer[chosen.mask_start() + i] = filler.mask_byte(i);
    });
  });
}

// An `op` other than 0 makes one plain call for that op, in place of the case's own.
const char *harness_reduce(const char *library, matreduce_op op, int repeats, const char *buffer, char *values,
                           int64_t *indices) {
  return failure_of([&] {
    Case c = chosen;
    if (op) {
      c.op_count = 1;
      c.ops[0] = op;
      c.timing = Timing::queued;
    }
    matreduce_options options{};
    options.backend = MATREDUCE_BACKEND_CPU;
    options.threads = most_threads;
    library_at(library).reduce(c, buffer + c.offset_bytes(), values, indices, options, repeats);
  });
}

const char *harness_floor(const char *source, char *target, size_t read, size_t written, unsigned threads, double *us) {
  return failure_of([&] { *us = floor_us({source, target, read, written}, threads); });
}

const char *harness_check(const char *buffer, const char *values, const int64_t *indices) {
  return failure_of([&] {
    for (size_t i = 0; i < chosen.op_count; i++) {
      auto check_op = needs_squares(chosen.ops[i]) ? check<SquaresTally> : check<Tally>;
      check_op(chosen.ops[i], buffer + chosen.offset_bytes(), values + chosen.start_of(i, size_of(chosen.out_dtype)),
               indices);
    }
  });
}
}
