#include "../harness/trial.h"

#include <cstdlib>
#include <dlfcn.h>

static void require_no_driver() {
  if (dlopen("libcuda.so.1", RTLD_NOW))
    skip("this machine has a driver");
}

SCENARIO(without_a_driver_the_gpu_is_refused_with_the_remedy) {
  require_no_driver();
  const Trial trial(jobs(20, 50)[0]);
  trial.is_refused(options(MATREDUCE_BACKEND_CUDA), MATREDUCE_ERROR_NO_GPU, "driver.*install");
  CHECK_THAT(matreduce_device_count(), ==, 0);
  trial.passes();
  int from = 7, to = 0;
  check_ok(matreduce_copy(&to, &from, sizeof to));
  CHECK_THAT(to, ==, from);
  check_ok(matreduce_device_free(nullptr));
}

SCENARIO(without_a_driver_the_environment_gives_no_silent_cpu_run) {
  require_no_driver();
  setenv("MATREDUCE_BACKEND", "cuda", 1);
  Trial(jobs(20, 50)[0]).is_refused({}, MATREDUCE_ERROR_NO_GPU, "driver");
}

SCENARIO(an_unknown_back_end_in_the_environment_is_refused) {
  setenv("MATREDUCE_BACKEND", "opencl", 1);
  Trial(jobs(20, 50)[0]).is_refused({}, MATREDUCE_ERROR_ARGUMENT, "MATREDUCE_BACKEND.*opencl");
}
