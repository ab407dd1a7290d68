// Each driver call that a job makes fails in turn, in a new process each time.
#include "../harness/accumulation.h"
#include "host.h"

#include <cstdlib>
#include <sys/mman.h>

namespace {

struct Route {
  const Memory &input, &output;
  uint32_t flags = 0;
  // An upload whose pieces exceed the staging size takes smaller ones where memory is short.
  bool has_large_pieces = false;
};

// What a child process tells its parent.
struct Outcome {
  bool a_call_failed, a_kernel_is_spoiled, did_with_less;
  StandInUsage usage;
};

// A context of the program's own is current, so the library has to switch, and to switch back.
class CallersState {
public:
  void check_is_restored() const {
    CHECK_THAT(current_context(), ==, context_);
    CHECK_THAT(stand_in_context_depth(), ==, depth_);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK_THAT(cuThreadExchangeStreamCaptureMode(&mode), ==, CUDA_SUCCESS);
    CHECK_THAT(mode, ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  }

private:
  void *context_ = create_context();
  size_t depth_ = stand_in_context_depth();
};

// The driver function that was made to fail, and whether the call succeeded without that memory.
std::string last_failure;
bool did_with_less = false;

// Returns whether `call` got as far as its nth driver call.
bool fails_cleanly(unsigned nth, CUresult code, const std::function<matreduce_status()> &call,
                   bool can_do_with_less = false) {
  const CallersState state;
  stand_in_fail_nth_call(nth, code);
  const matreduce_status status = call();
  stand_in_fail_nth_call(0, CUDA_SUCCESS);
  const char *failed = stand_in_failed_call();
  last_failure = failed ? failed : "nothing";
  const Note note(words("after a failure of ", last_failure));
  state.check_is_restored();
  // Only an answer or memory that the library can do without may go unreported.
  did_with_less = can_do_with_less && failed && code == CUDA_ERROR_OUT_OF_MEMORY && status == MATREDUCE_OK;
  if (!failed || did_with_less || (status == MATREDUCE_OK && last_failure == "cuPointerGetAttribute")) {
    check_ok(status);
    return failed;
  }
  if (code == CUDA_ERROR_OUT_OF_MEMORY)
    check_status(status, MATREDUCE_ERROR_OUT_OF_MEMORY);
  else if (status != MATREDUCE_ERROR_NO_GPU)
    check_status(status, MATREDUCE_ERROR_CUDA);
  check_message(words(failed, ".*CUDA_ERROR_"));
  return true;
}

// `attempt` makes a call fail, then makes the same call again. No more may be held after that than without a failure.
void fail_each_call(const std::function<bool(unsigned nth, CUresult code)> &attempt) {
  static auto *outcome =
      static_cast<Outcome *>(mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto run = [&](unsigned nth) {
    in_child_process([&] {
      setenv("CUDA_FORCE_PTX_JIT", "1", 1); // a failure to load machine code is no failure of the call
      start_cuda();
      outcome->a_call_failed = attempt(nth, nth % 2 ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_OUT_OF_MEMORY);
      outcome->a_kernel_is_spoiled = outcome->a_call_failed && last_failure == "cuKernelGetFunction";
      outcome->did_with_less = did_with_less;
      outcome->usage = stand_in_usage();
    });
    return *outcome;
  };
  const StandInUsage clean = run(0).usage;
  for (unsigned nth = 1;; nth++) {
    const Note note(words("driver call ", nth, " fails"));
    const auto [a_call_failed, a_kernel_is_spoiled, took_smaller_pieces, usage] = run(nth);
    if (took_smaller_pieces)
      continue; // Those have kernels and kept buffers of their own.
    CHECK_THAT(usage.device_bytes, <=, clean.device_bytes);
    CHECK_THAT(usage.pinned_bytes, <=, clean.pinned_bytes);
    CHECK_THAT(usage.streams, <=, clean.streams);
    CHECK_THAT(usage.events, <=, clean.events);
    CHECK_THAT(usage.pools, <=, clean.pools);
    // A spoiled kernel is loaded anew. The first copy stays, since other contexts may be running it.
    CHECK_THAT(usage.libraries, <=, clean.libraries + a_kernel_is_spoiled);
    CHECK_THAT(usage.primary_context_retains, <=, clean.primary_context_retains);
    if (!a_call_failed)
      return CHECK(nth > 5);
  }
}

void fail_each_call_of(const Job &job, Route route) {
  for (const bool warm : {false, true}) {
    const Note note(words(job.description(), warm ? ", second call" : ", first call"));
    fail_each_call([&](unsigned nth, CUresult code) {
      const Stream stream = create_stream();
      const auto on_gpu = options(MATREDUCE_BACKEND_CUDA, stream, route.flags);
      const Trial trial(job, route.input, route.output);
      const auto pass = [&] {
        trial.clear_output();
        check_ok(trial.run(on_gpu));
        synchronize(stream);
        trial.check_results();
      };
      if (warm)
        pass();
      trial.clear_output();
      matreduce_status status = MATREDUCE_OK;
      const bool failed = fails_cleanly(
          nth, code, [&] { return status = trial.run(on_gpu); }, route.has_large_pieces);
      if (!(route.flags & MATREDUCE_ASYNC))
        CHECK(is_idle(stream)); // or the caller could not free its buffers
      synchronize(stream);
      if (status == MATREDUCE_OK)
        trial.check_results();
      pass();
      return failed;
    });
  }
}

// Split across blocks, so that it needs scratch memory.
const Job split_sum = jobs(200, 300)[2], row_min = jobs(20, 50)[3], sliding_mean = jobs(20, 50)[6];

} // namespace

SCENARIO(any_driver_call_may_fail_on_device_memory) {
  fail_each_call_of(split_sum, {device, pageable});
  fail_each_call_of(sliding_mean, {device, device});
}

SCENARIO(any_driver_call_may_fail_in_an_async_call) { fail_each_call_of(split_sum, {pool, pinned, MATREDUCE_ASYNC}); }

SCENARIO(any_driver_call_may_fail_in_an_upload) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  fail_each_call_of(row_min, {pageable, pageable});
  fail_each_call_of(jobs(20, 50)[1], {pinned, device});
}

SCENARIO(any_driver_call_may_fail_among_several_statistics) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  fail_each_call_of(jobs(20, 50)[7], {device, pageable});
  fail_each_call_of(jobs(12, 50)[8], {pageable, pageable});
}

SCENARIO(any_driver_call_may_fail_under_a_mask) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  fail_each_call_of(jobs(20, 50)[9], {device, pageable});
  fail_each_call_of(jobs(12, 50)[9], {pageable, pageable, 0, true});
}

SCENARIO(any_driver_call_may_fail_with_a_border) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  fail_each_call_of(jobs(12, 50)[10], {device, device, MATREDUCE_ASYNC});
  fail_each_call_of(jobs(12, 50)[10], {pageable, pageable});
}

SCENARIO(any_driver_call_may_fail_without_pools) {
  setenv("STAND_IN_POOLS", "0", 1);
  fail_each_call_of(split_sum, {device, pageable});
  fail_each_call_of(row_min, {pageable, device});
}

// The last calls, which leave the context, come after every element has been read.
SCENARIO(accumulating_adds_all_or_nothing_whichever_driver_call_fails) {
  setenv("MATREDUCE_STAGING_BYTES", "2048", 1);
  const auto fail_each_call_in = [](size_t channels, const Memory &input, matreduce_backend backend,
                                    uint32_t flags = 0) {
    fail_each_call([&](unsigned nth, CUresult code) {
      const auto chosen = options(backend, create_stream());
      const Accumulation accumulation(6, 360 / channels, channels, input, flags);
      matreduce_status status = MATREDUCE_OK;
      const bool failed = fails_cleanly(nth, code, [&] { return status = accumulation.run(chosen); });
      accumulation.check(status == MATREDUCE_OK);
      accumulation.passes(chosen);
      return failed;
    });
  };
  fail_each_call_in(3, pageable, MATREDUCE_BACKEND_CUDA);
  fail_each_call_in(40, device, MATREDUCE_BACKEND_CUDA);
  fail_each_call_in(3, device, MATREDUCE_BACKEND_CUDA, MATREDUCE_KEEP_SQUARES);
  fail_each_call_in(3, pinned, MATREDUCE_BACKEND_CPU);
}

SCENARIO(any_driver_call_may_fail_in_the_device_calls) {
  fail_each_call([](unsigned nth, CUresult code) {
    void *buffer = nullptr;
    const auto round_trip = [&] {
      const int sent = 7;
      int received = 0;
      matreduce_status status = MATREDUCE_OK;
      if ((status = matreduce_device_alloc(0, sizeof sent, &buffer)) ||
          (status = matreduce_copy(buffer, &sent, sizeof sent)) ||
          (status = matreduce_copy(&received, buffer, sizeof sent)) || (status = matreduce_device_free(buffer)))
        return status;
      CHECK_THAT(received, ==, sent);
      buffer = nullptr;
      return status;
    };
    const bool failed = fails_cleanly(nth, code, round_trip);
    cuMemFree_v2(static_cast<char *>(buffer)); // what the caller was given is the caller's to free
    check_ok(round_trip());
    return failed;
  });
}
