// The driver's objects, and the steps that its calls share. All of it is used under the driver's lock.
#pragma once
#include "../device/device.h"
#include "code.h"
#include "control.h"
#include "entry.h"

#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <vector>

namespace stand_in {

// The live objects of one kind. Never destroyed, since a host program may call the driver while it exits.
template <typename T> std::map<const T *, std::shared_ptr<T>> &live() {
  static auto &objects = *new std::map<const T *, std::shared_ptr<T>>;
  return objects;
}
template <typename T> T &create(T object) {
  const auto shared = std::make_shared<T>(std::move(object));
  return *(live<T>()[shared.get()] = shared);
}
template <typename T> const std::shared_ptr<T> &checked(const T *handle) {
  require(handle, CUDA_ERROR_INVALID_HANDLE, "the handle is NULL");
  const auto found = live<T>().find(handle);
  if (found == live<T>().end())
    abort_on_misuse(std::string("a handle that is destroyed, or never was one, in ") + __PRETTY_FUNCTION__);
  return found->second;
}
template <typename T> void destroy(const T *handle) { live<T>().erase(checked(handle).get()); }

inline unsigned long long new_id() {
  static unsigned long long last;
  return ++last;
}

// ---- devices.cpp ----

void check_device(CUdevice device);
int compute_capability(); // 90 for 9.0
size_t shared_bytes_limit();
size_t device_memory_bytes();
size_t free_bytes(CUdevice device);
bool has_pools();
bool shares_managed_memory();

// ---- contexts.cpp ----

struct Context {
  CUdevice device;
  bool active = false;
  unsigned long long id = 0; // new each time it becomes active
  size_t retains = 0;
  CUresult poison = CUDA_SUCCESS;
  Stream *legacy_stream = nullptr;
  std::map<std::thread::id, Stream *> thread_streams = {};
  std::map<const Kernel *, Function *> functions = {};
  // A green context is a part of a primary one, and shares its memory, kernels and events.
  Context *primary = nullptr;
  std::thread::id current_on = {};

  Context *whole() { return primary ? primary : this; }
  const Context *whole() const { return primary ? primary : this; }
};
Context *current_context_or_null();
Context &current_context();
Context &usable(Context &context);

// ---- streams.cpp ----

// A point in a stream: after its first `count` pieces of work.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;
};
using Action = std::function<void()>;
struct Work {
  std::vector<Mark> after;
  Action action;
};
// Work runs as late as it may, when something waits for it. So a missing wait always shows.
struct Stream {
  Context *context;
  bool blocking, is_default;
  std::deque<Work> queue = {};
  uint64_t done = 0;
  Graph *capture = nullptr;
  unsigned long long id = new_id();
};
struct Event {
  Context *context;
  Mark mark = {};
};
Stream &resolve(CUstream handle);
void enqueue(Stream &stream, Action action);
void synchronize(Stream &stream);
void finish_work(const Context &context);
bool is_any_work_queued();

// ---- capture.cpp ----

struct Allocation;
struct Graph {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  bool invalidated = false;
  std::vector<Action> actions = {};
  std::vector<std::shared_ptr<Allocation>> allocations = {};
};
[[noreturn]] void invalidate(Graph &capture, CUresult code, const char *reason);
// For calls that the capture modes other than relaxed forbid.
void refuse_if_unsafe_in_capture();
Graph *blocking_capture(const Context &context);

// ---- memory.cpp ----

struct Pool {
  CUdevice device;
};
enum class MemoryKind { device, managed, pinned };
struct Allocation {
  MemoryKind kind;
  CUdevice device;
  Context *context; // none for pools and virtual-memory mappings
  char *start = nullptr;
  size_t size = 0;
  bool accessible = true; // pool memory is so only between its allocation and its release, in stream order
  bool released = false;
  bool known = true;       // a graph's memory is unknown to pointer queries until the graph is launched
  bool registered = false; // the host program's own pages
  unsigned long long id = new_id();
  Range range() const { return {reinterpret_cast<uintptr_t>(start), size}; }
};
std::shared_ptr<Allocation> allocation_at(const void *address);
bool can_reach(const Context &context, const Allocation &allocation);
void unmap(Allocation &allocation);
// Without concurrent access, managed memory is closed to the host while work is queued on any stream.
void close_managed_memory(bool closed);

// Device memory is closed to the host, but for the time that a copy or a kernel holds one of these.
class OpenPages {
public:
  OpenPages(const Allocation *allocation, const void *start, size_t bytes);
  OpenPages(const OpenPages &) = delete;
  ~OpenPages();

private:
  Range pages_;
};

// ---- kernels.cpp ----

struct Kernel {
  Code code;
  HostKernel host;
};
// A kernel in one context.
struct Function {
  Context *context;
  std::shared_ptr<Kernel> kernel;
  size_t dynamic_shared_limit;
  bool is_broken = false;
};

} // namespace stand_in
