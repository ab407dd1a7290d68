// Streams and events, with the order that CUDA promises between them and no more.
#include "state.h"

#include <algorithm>

namespace stand_in {
namespace {

Mark end_of(const Stream &stream) { return {checked(&stream), stream.done + stream.queue.size()}; }
bool is_reached(const Mark &mark) { return !mark.stream || mark.stream->done >= mark.count; }

void run_until(const Mark &mark) {
  while (!is_reached(mark)) {
    const Work work = std::move(mark.stream->queue.front());
    for (const Mark &earlier : work.after)
      run_until(earlier);
    close_managed_memory(false);
    work.action();
    mark.stream->queue.pop_front();
    mark.stream->done++;
    close_managed_memory(is_any_work_queued());
  }
}

// The legacy stream waits for its context's blocking streams, and they for it.
std::vector<Mark> implicit_order(const Stream &stream) {
  const Stream &legacy = *stream.context->legacy_stream;
  if (&stream != &legacy)
    return {stream.blocking ? end_of(legacy) : Mark{}};
  if (Graph *capture = blocking_capture(*stream.context))
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capturing one");
  std::vector<Mark> after;
  for (const auto &[handle, other] : live<Stream>())
    if (other->context == stream.context && other->blocking)
      after.push_back(end_of(*other));
  return after;
}

} // namespace

Stream &resolve(CUstream handle) {
  if (!handle || handle == CU_STREAM_LEGACY)
    return *current_context().legacy_stream;
  if (handle != CU_STREAM_PER_THREAD)
    return *checked(handle);
  Context &context = current_context();
  require(!context.primary, CUDA_ERROR_INVALID_HANDLE, "a green context has no per-thread stream");
  Stream *&stream = context.thread_streams[std::this_thread::get_id()];
  return stream ? *stream : *(stream = &create(Stream{&context, true, true}));
}

void enqueue(Stream &stream, Action action) {
  usable(*stream.context);
  if (stream.capture) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is invalid");
    return stream.capture->actions.push_back(std::move(action));
  }
  stream.queue.push_back({implicit_order(stream), std::move(action)});
  close_managed_memory(true);
}

void synchronize(Stream &stream) {
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
  if (&stream == stream.context->legacy_stream)
    enqueue(stream, [] {});
  run_until(end_of(stream));
  usable(*stream.context);
}

void finish_work(const Context &context) {
  for (const auto &[handle, stream] : live<Stream>())
    if (stream->context == &context || stream->context->primary == &context)
      run_until(end_of(*stream));
}

bool is_any_work_queued() {
  const auto has_work = [](const auto &entry) { return !entry.second->queue.empty(); };
  return std::any_of(live<Stream>().begin(), live<Stream>().end(), has_work);
}

DRIVER_CALL(cuStreamCreate, CUstream *stream, unsigned flags) {
  *stream = &create(Stream{&usable(current_context()), !(flags & CU_STREAM_NON_BLOCKING), false});
}

DRIVER_CALL(cuStreamDestroy_v2, CUstream stream) {
  run_until(end_of(*checked(stream)));
  destroy(stream);
}

DRIVER_CALL(cuStreamGetCtx, CUstream stream, CUcontext *context) {
  require(!resolve(stream).context->primary || setting("DRIVER_VERSION", 12000) >= 13000, CUDA_ERROR_NOT_SUPPORTED,
          "the stream is a green context's");
  *context = resolve(stream).context;
}

DRIVER_CALL(cuStreamGetCtx_v2, CUstream stream, CUcontext *context, CUcontext *green) {
  Context *own = resolve(stream).context;
  *context = own->whole();
  *green = own->primary ? own : nullptr;
}

DRIVER_CALL(cuLaunchHostFunc, CUstream stream, void (*function)(void *), void *argument) {
  enqueue(resolve(stream), [=] { function(argument); });
}

DRIVER_CALL(cuStreamGetId, CUstream stream, unsigned long long *id) { *id = resolve(stream).id; }
DRIVER_CALL(cuStreamSynchronize, CUstream stream) { synchronize(resolve(stream)); }

DRIVER_CALL(cuEventCreate, CUevent *event, unsigned) { *event = &create(Event{&usable(current_context())}); }
DRIVER_CALL(cuEventDestroy_v2, CUevent event) { destroy(event); }

DRIVER_CALL(cuEventRecord, CUevent event, CUstream handle) {
  Stream &stream = resolve(handle);
  require(checked(event)->context->whole() == stream.context->whole(), CUDA_ERROR_INVALID_HANDLE,
          "the event is another context's");
  if (stream.capture)
    abort_on_misuse("events in a capture are not modelled");
  enqueue(stream, [] {});
  event->mark = end_of(stream);
}

// It finds queued work unfinished, and the next query finds it done, so that polling ends.
DRIVER_CALL(cuEventQuery, CUevent event) {
  refuse_if_unsafe_in_capture();
  usable(*checked(event)->context);
  const bool reached = is_reached(event->mark);
  run_until(event->mark);
  require(reached, CUDA_ERROR_NOT_READY, "work is queued");
}

DRIVER_CALL(cuEventSynchronize, CUevent event) {
  refuse_if_unsafe_in_capture();
  run_until(checked(event)->mark);
  usable(*event->context);
}

extern "C" size_t stand_in_queued_work(CUstream stream) {
  const std::lock_guard lock(driver_lock);
  return resolve(stream).queue.size();
}

} // namespace stand_in
