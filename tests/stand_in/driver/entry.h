// The way into every driver call: one lock, the checks that all share, failure on demand, and the trace.
#pragma once
#include "driver_api.h"

#include <functional>
#include <mutex>
#include <string>

namespace stand_in {

// The environment variable STAND_IN_<name>, or `fallback`.
long long setting(const char *name, long long fallback);

// Ends the running driver call with `code`.
[[noreturn]] void refuse(CUresult code, const std::string &reason);
inline void require(bool condition, CUresult code, const char *reason) {
  if (!condition)
    refuse(code, reason);
}

// For a use that the real driver leaves undefined, which no test should survive.
[[noreturn]] void abort_on_misuse(const std::string &reason);

extern std::mutex driver_lock;
CUresult enter(const char *name, const std::function<void()> &body);
bool is_exported(const char *name);

// Marks this thread as inside a driver call, for as long as it lives.
struct InCall {
  InCall();
  InCall(const InCall &) = delete;
  ~InCall();
};

template <const char *name, auto body> struct Entry;
template <const char *name, typename... Arguments, void (*body)(Arguments...)> struct Entry<name, body> {
  static CUresult call(Arguments... arguments) {
    const InCall in_call;
    return enter(name, [&] { body(arguments...); });
  }
};

} // namespace stand_in

// Defines an exported driver function; its body follows. As an indirect function it can hide from dlsym at run time.
#define DRIVER_CALL(name, ...)                                                                                         \
  static void name##_body(__VA_ARGS__);                                                                                \
  static constexpr char name##_name[] = #name;                                                                         \
  extern "C" [[gnu::visibility("hidden")]] auto name##_resolve()->CUresult (*)(__VA_ARGS__) {                          \
    return stand_in::is_exported(#name) ? stand_in::Entry<name##_name, name##_body>::call : nullptr;                   \
  }                                                                                                                    \
  extern "C" [[gnu::ifunc(#name "_resolve")]] CUresult name(__VA_ARGS__);                                              \
  static void name##_body(__VA_ARGS__)
