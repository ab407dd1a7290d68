// What a test can ask of the stand-in beyond the driver's own calls. README.md lists the environment variables.
#pragma once
#include "driver_api.h"

struct StandInUsage {
  size_t device_bytes, peak_device_bytes, pinned_bytes; // memory whose release is queued counts as free
  size_t allocations, streams, events, pools, libraries, primary_context_retains;
};

extern "C" {
// Makes the nth driver call from now return `code`; 0 disarms. A call that waits or destroys still does so.
void stand_in_fail_nth_call(unsigned nth, CUresult code);
// The call that failed since then, or NULL.
const char *stand_in_failed_call();

StandInUsage stand_in_usage();
size_t stand_in_allocations_ever(); // of any kind of memory, and of pools
size_t stand_in_launches(CUdevice device);
size_t stand_in_queued_work(CUstream stream);
size_t stand_in_context_depth(); // of this thread's stack
bool stand_in_is_initialised();
// Whether this thread is inside a driver call. It allocates nothing, so a test's own malloc may ask.
bool stand_in_is_in_call();

// As cuCtxFromGreenCtx gives it. Streams that are created while it is current are its own.
CUcontext stand_in_create_green_context(CUdevice device);

// As after a fault in one of the host program's kernels.
void stand_in_poison_current_context();
}
