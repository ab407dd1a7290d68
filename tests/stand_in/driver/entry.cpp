#include "entry.h"
#include "control.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <string_view>

namespace stand_in {

std::mutex driver_lock;

namespace {

struct Refusal {
  CUresult code;
  std::string reason;
};

bool initialised, forked;
unsigned calls_until_failure;
CUresult failure_code;
const char *failed_call;
// In this model of thread-local storage, no access allocates.
[[gnu::tls_model("initial-exec")]] thread_local unsigned call_depth;

bool works_before_init(std::string_view name) {
  return name == "cuInit" || name == "cuDriverGetVersion" || name.rfind("cuGetError", 0) == 0;
}

// From these the real driver returns the errors of earlier work; a caller could do nothing if they had no effect.
bool acts_even_when_failing(std::string_view name) {
  for (const char *word : {"Synchronize", "Free_v2", "FreeHost", "Destroy", "Unload"})
    if (name.find(word) != name.npos)
      return true;
  return false;
}

void run_or_fail(const char *name, const std::function<void()> &body) {
  require(initialised || works_before_init(name), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  if (calls_until_failure == 0 || --calls_until_failure != 0)
    return body();
  failed_call = name;
  if (acts_even_when_failing(name))
    body();
  refuse(failure_code, "on demand");
}

} // namespace

long long setting(const char *name, long long fallback) {
  const char *text = std::getenv((std::string("STAND_IN_") + name).c_str());
  return text ? std::stoll(text) : fallback;
}

void refuse(CUresult code, const std::string &reason) { throw Refusal{code, reason}; }

void abort_on_misuse(const std::string &reason) {
  std::fprintf(stderr, "stand-in driver: %s\n", reason.c_str());
  std::abort();
}

bool is_exported(const char *name) {
  const char *missing = std::getenv("STAND_IN_MISSING_SYMBOL");
  const char *version = std::getenv("STAND_IN_DRIVER_VERSION"); // `setting` allocates, which may fail inside dlsym
  if (std::strcmp(name, "cuStreamGetCtx_v2") == 0 && (!version || std::atoi(version) < 12050))
    return false;
  return !missing || std::strcmp(missing, name) != 0;
}

InCall::InCall() { call_depth++; }
InCall::~InCall() { call_depth--; }

CUresult enter(const char *name, const std::function<void()> &body) {
  if (forked && !works_before_init(name))
    return CUDA_ERROR_NOT_INITIALIZED;
  static const bool trace = setting("TRACE", 0);
  std::unique_lock lock(driver_lock, std::defer_lock);
  if (!forked) // a thread that the child lacks may hold the lock
    lock.lock();
  Refusal outcome{CUDA_SUCCESS, ""};
  try {
    run_or_fail(name, body);
  } catch (const Refusal &refusal) {
    outcome = refusal;
  }
  if (trace)
    std::fprintf(stderr, "stand-in driver: %s -> %u %s\n", name, outcome.code, outcome.reason.c_str());
  return outcome.code;
}

DRIVER_CALL(cuInit, unsigned flags) {
  require(flags == 0, CUDA_ERROR_INVALID_VALUE, "flags must be 0");
  require(!forked, CUDA_ERROR_NOT_INITIALIZED, "the parent process had initialised the driver");
  if (const auto code = static_cast<CUresult>(setting("INIT_ERROR", 0)))
    refuse(code, "on demand");
  require(setting("DEVICES", 1) > 0, CUDA_ERROR_NO_DEVICE, "no devices");
  if (!initialised)
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
  initialised = true;
}

DRIVER_CALL(cuDriverGetVersion, int *version) { *version = setting("DRIVER_VERSION", 12000); }

DRIVER_CALL(cuGetErrorName, CUresult code, const char **text) {
#define STAND_IN_NAME(name, number) code == number ? "CUDA_ERROR_" #name:
  *text = STAND_IN_ERRORS(STAND_IN_NAME) code == CUDA_SUCCESS ? "CUDA_SUCCESS" : nullptr;
  require(*text, CUDA_ERROR_INVALID_VALUE, "unknown code");
}

DRIVER_CALL(cuGetErrorString, CUresult code, const char **text) { cuGetErrorName_body(code, text); }

extern "C" void stand_in_fail_nth_call(unsigned nth, CUresult code) {
  const std::lock_guard lock(driver_lock);
  calls_until_failure = nth;
  failure_code = code;
  if (nth != 0)
    failed_call = nullptr;
}

extern "C" const char *stand_in_failed_call() { return failed_call; }
extern "C" bool stand_in_is_initialised() { return initialised; }
extern "C" bool stand_in_is_in_call() { return call_depth > 0; }

} // namespace stand_in
