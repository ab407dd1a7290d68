// What a host program does with CUDA. The scenarios of this folder run twice: gpu/host.cpp does it with the real
// runtime, and stand_in/host.cpp with the stand-in driver. Each step fails the scenario if CUDA refuses it.
#pragma once
#include "../harness/trial.h"

// Skips the scenario where there is no GPU. Makes no context.
void require_gpu();
// Makes the primary context current in this thread, as the runtime's first call does.
void start_cuda();
void reset_device();
void *current_context();
// Makes it current too.
void *create_context();
void destroy_context(void *context);
// Runs a kernel that faults.
void poison_context();

// Pins some of the program's own memory, for as long as the result lives.
std::shared_ptr<char> register_pages(char *start, size_t bytes);
extern const Memory pinned, managed, device, pitched, pool, mapped;
constexpr size_t kMappedChunkBytes = 2 << 20;
// Takes all of the GPU's memory, but for about `spare_bytes`.
std::vector<std::shared_ptr<char>> fill_gpu_memory(size_t spare_bytes);

struct HeldMemory {
  size_t gpu, pinned;
};
HeldMemory held_memory();

using Stream = void *;
const Stream kLegacyStream = reinterpret_cast<Stream>(1), kPerThreadStream = reinterpret_cast<Stream>(2);
enum class Blocking { no, yes }; // whether a stream and the legacy one wait for each other
Stream create_stream(Blocking blocking = Blocking::no);
void destroy_stream(Stream stream);
void synchronize(Stream stream);
bool is_idle(Stream stream);
void copy_async(void *to, const void *from, size_t bytes, Stream stream);
void *allocate_async(size_t bytes, Stream stream);
void free_async(void *pointer, Stream stream);
// Has the stream call a function on the host.
void call_async(void (*function)(void *), void *argument, Stream stream);
// Queues work that takes far longer than a call.
void delay(Stream stream);
// Queues work that goes on until `release`, or until a wait for it has lasted some seconds.
void hold(Stream stream);
void release(Stream stream);

struct GreenContext {
  void *context;
  Stream stream;
};
// Makes one on part of the GPU, and makes it current. Skips the scenario where CUDA is too old.
GreenContext enter_green_context();

// Memory for options.workspace. There is none for no bytes, as with cudaMalloc.
struct Workspace {
  size_t bytes;
  Buffer buffer;

  explicit Workspace(size_t size, const Memory &memory = device)
      : bytes(size), buffer(size ? memory.allocate(size, 1) : Buffer{}) {}
  void fill(char byte) const { buffer.copy(buffer.start.get(), std::vector<char>(bytes, byte).data(), bytes); }
  matreduce_options in(matreduce_options options) const {
    options.workspace = buffer.start.get();
    options.workspace_bytes = bytes;
    return options;
  }
};

using Graph = void *;
enum class CaptureMode { global, thread_local_, relaxed };
void begin_capture(Stream stream, CaptureMode mode = CaptureMode::global);
Graph end_capture(Stream stream);
// Makes two instances as well. CUDA refuses all three with a graph that allocates.
Graph end_capture_in_a_nested_clone(Stream stream);
void replay(Graph graph, Stream stream);

// How many calls the longest scenario can afford.
extern const size_t kEnduranceCalls;
