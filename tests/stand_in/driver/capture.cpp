// Capture of one stream into a graph, and the calls that it forbids meanwhile.
#include "state.h"

#include <utility>

namespace stand_in {

static thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void invalidate(Graph &capture, CUresult code, const char *reason) {
  capture.invalidated = true;
  refuse(code, reason);
}

void refuse_if_unsafe_in_capture() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return;
  for (const auto &[handle, stream] : live<Stream>()) {
    Graph *capture = stream->capture;
    if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
      continue;
    if (capture->thread == std::this_thread::get_id() ||
        (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL))
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is unsafe during a capture");
  }
}

Graph *blocking_capture(const Context &context) {
  for (const auto &[handle, stream] : live<Stream>())
    if (stream->context == &context && stream->blocking && stream->capture)
      return stream->capture;
  return nullptr;
}

DRIVER_CALL(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode) { std::swap(*mode, thread_mode); }

DRIVER_CALL(cuStreamBeginCapture_v2, CUstream handle, CUstreamCaptureMode mode) {
  Stream &stream = resolve(handle);
  require(&stream != stream.context->legacy_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream");
  require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
  stream.capture = &create(Graph{mode, std::this_thread::get_id()});
}

DRIVER_CALL(cuStreamIsCapturing, CUstream handle, CUstreamCaptureStatus *status) {
  const Stream &stream = resolve(handle);
  require(&stream != stream.context->legacy_stream || !blocking_capture(*stream.context),
          CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a blocking stream is capturing");
  *status = !stream.capture               ? CU_STREAM_CAPTURE_STATUS_NONE
            : stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                          : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

DRIVER_CALL(cuStreamEndCapture, CUstream handle, CUgraph *graph) {
  *graph = std::exchange(resolve(handle).capture, nullptr);
  require(*graph, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  require(!(*graph)->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is invalid");
}

DRIVER_CALL(cuGraphClone, CUgraph *clone, CUgraph graph) {
  require(checked(graph)->allocations.empty(), CUDA_ERROR_NOT_SUPPORTED, "the graph allocates");
  *clone = &create(*graph);
}

DRIVER_CALL(cuGraphLaunch, CUgraph graph, CUstream stream) {
  for (const auto &allocation : checked(graph)->allocations)
    allocation->known = true;
  for (const Action &action : graph->actions)
    enqueue(resolve(stream), action);
}

} // namespace stand_in
