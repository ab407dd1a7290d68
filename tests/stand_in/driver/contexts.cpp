// Primary contexts, green ones, a program's own, and each thread's stack of current ones.
#include "state.h"

namespace stand_in {
namespace {

// Plain data, so that it outlives the host program's thread-local destructors.
thread_local Context *stack[16];
thread_local size_t depth;

Context &primary_context(CUdevice device) {
  check_device(device);
  static auto &primaries = *new std::map<CUdevice, Context *>;
  Context *&context = primaries[device];
  return context ? *context : *(context = &create(Context{device}));
}

void activate(Context &context) {
  context.active = true;
  context.id = new_id();
  context.poison = CUDA_SUCCESS;
  context.legacy_stream = &create(Stream{&context, true, true});
}

template <typename T> std::vector<T *> owned_by(const Context &context) {
  std::vector<T *> owned;
  for (const auto &[handle, object] : live<T>())
    if (object->context == &context)
      owned.push_back(object.get());
  return owned;
}

// The handle stays, as a primary context's does. Pools, their memory and libraries belong to no context.
void deactivate(Context &context) {
  finish_work(context);
  for (Allocation *allocation : owned_by<Allocation>(context))
    unmap(*allocation);
  for (Stream *stream : owned_by<Stream>(context))
    destroy(stream);
  for (Event *event : owned_by<Event>(context))
    destroy(event);
  for (Function *function : owned_by<Function>(context))
    destroy(function);
  context.functions.clear();
  context.thread_streams.clear();
  context.active = false;
}

void push(Context *context) {
  if (depth == std::size(stack))
    abort_on_misuse("contexts are pushed and never popped");
  if (checked(context)->primary) {
    if (context->current_on != std::thread::id() && context->current_on != std::this_thread::get_id())
      abort_on_misuse("a green context is made current on a second thread");
    context->current_on = std::this_thread::get_id();
  }
  stack[depth++] = context;
}

Context &existing(Context *context) {
  require(context, CUDA_ERROR_INVALID_CONTEXT, "no context");
  require(checked(context)->active, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed or reset");
  return *context;
}

} // namespace

Context *current_context_or_null() { return depth ? stack[depth - 1] : nullptr; }
Context &current_context() { return existing(current_context_or_null()); }

Context &usable(Context &context) {
  require(context.poison == CUDA_SUCCESS, context.poison, "a kernel has faulted in this context");
  return context;
}

DRIVER_CALL(cuDevicePrimaryCtxRetain, CUcontext *handle, CUdevice device) {
  Context &context = primary_context(device);
  if (!context.active) {
    refuse_if_unsafe_in_capture();
    activate(context);
  }
  context.retains++;
  *handle = &context;
}

DRIVER_CALL(cuDevicePrimaryCtxReset_v2, CUdevice device) { deactivate(primary_context(device)); }

DRIVER_CALL(cuDevicePrimaryCtxGetState, CUdevice device, unsigned *flags, int *active) {
  *flags = 0;
  *active = primary_context(device).active;
}

DRIVER_CALL(cuCtxCreate_v2, CUcontext *handle, unsigned, CUdevice device) {
  check_device(device);
  *handle = &create(Context{device});
  activate(**handle);
  push(*handle);
}

DRIVER_CALL(cuCtxDestroy_v2, CUcontext context) {
  deactivate(existing(context));
  depth -= current_context_or_null() == context;
}

DRIVER_CALL(cuCtxPushCurrent_v2, CUcontext context) {
  require(context, CUDA_ERROR_INVALID_VALUE, "the context is NULL");
  push(context);
}

DRIVER_CALL(cuCtxPopCurrent_v2, CUcontext *popped) {
  require(depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  depth--;
  if (popped)
    *popped = stack[depth];
}

DRIVER_CALL(cuCtxSetCurrent, CUcontext context) {
  depth -= depth > 0;
  if (context)
    push(context);
}

DRIVER_CALL(cuCtxGetCurrent, CUcontext *context) { *context = current_context_or_null(); }
DRIVER_CALL(cuCtxGetDevice, CUdevice *device) { *device = current_context().device; }

DRIVER_CALL(cuCtxGetId, CUcontext context, unsigned long long *id) {
  *id = existing(context ? context : current_context_or_null()).id;
}

DRIVER_CALL(cuCtxSynchronize) {
  for (Stream *stream : owned_by<Stream>(current_context()))
    if (stream->capture)
      invalidate(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "one of the context's streams is capturing");
  finish_work(current_context());
  usable(current_context());
}

extern "C" CUcontext stand_in_create_green_context(CUdevice device) {
  const std::lock_guard lock(driver_lock);
  Context &context = create(Context{device});
  context.primary = &primary_context(device);
  activate(context);
  return &context;
}

extern "C" size_t stand_in_context_depth() { return depth; }

extern "C" void stand_in_poison_current_context() {
  enter(__func__, [] { current_context().poison = CUDA_ERROR_ILLEGAL_ADDRESS; });
}

} // namespace stand_in
