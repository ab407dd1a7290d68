// Runs faulty.cu with the given mistake and prints the outcome.
#include "driver_api.h"

#include <cstdio>
#include <cstdlib>
#include <numeric>

int main(int, char **argv) {
  int mistake = std::atoi(argv[1]);
  unsigned values[256], *pageable = values;
  std::iota(values, values + 256, 0);
  CUcontext context;
  CUlibrary library;
  CUfunction function;
  CUdeviceptr data;
  void *arguments[] = {&mistake, &data, &pageable};
  const bool failed =
      cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuMemAlloc_v2(&data, sizeof values) ||
      cuMemcpy(data, values, sizeof values) ||
      cuLibraryLoadData(&library, ".entry faulty() .maxntid 256", nullptr, nullptr, 0, nullptr, nullptr, 0) ||
      cuKernelGetFunction(&function, library) ||
      cuLaunchKernel(function, 1, 1, 1, mistake == 8 ? 288 : 256, 1, 1, mistake == 9 ? 48 << 10 : sizeof values,
                     nullptr, arguments, nullptr) ||
      cuMemcpy(values, data, sizeof values);
  std::puts(failed ? "failed" : values[0] == 255 * 256 / 2 ? "right sum" : "wrong sum");
}
