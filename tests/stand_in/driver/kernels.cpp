// Loading and launching. The code gives a kernel's name and limits; what runs is its source, compiled for the host.
#include "state.h"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <filesystem>
#include <list>

namespace stand_in {
namespace {

constexpr size_t kDefaultSharedLimit = 48 << 10;
auto &launches = *new std::map<CUdevice, size_t>;

std::string host_kernel_path(const std::string &name) {
  Dl_info driver;
  dladdr(&driver_lock, &driver);
  return std::filesystem::path(driver.dli_fname).parent_path() / "kernels" / (name + ".so");
}

// The thread-local block holds one byte more than the kernel declares.
size_t static_shared_bytes(const Kernel &kernel) { return kernel.host.static_shared_bytes - 1; }

void report(const Kernel &kernel, const std::string &problem) {
  std::fprintf(stderr, "stand-in driver: kernel %s: %s\n", kernel.code.entry.c_str(), problem.c_str());
}

void require_at_most(const Kernel &kernel, const char *what, size_t value, size_t limit) {
  if (value <= limit)
    return;
  report(kernel, std::to_string(value) + " " + what + ", but at most " + std::to_string(limit) + " are allowed");
  refuse(CUDA_ERROR_INVALID_VALUE, what);
}

void run(const Kernel &kernel, Context &context, Grid grid, std::vector<std::vector<char>> arguments) {
  if (context.poison != CUDA_SUCCESS)
    return;
  std::vector<void *> pointers;
  for (std::vector<char> &argument : arguments)
    pointers.push_back(argument.data());
  std::list<OpenPages> opened;
  grid.arguments = pointers.data();
  grid.reach = [&](uintptr_t address) {
    const auto allocation = allocation_at(reinterpret_cast<void *>(address));
    if (!allocation || !allocation->accessible || !can_reach(context, *allocation))
      return Range{};
    opened.emplace_back(allocation.get(), allocation->start, allocation->size);
    return allocation->range();
  };
  if (const auto fault = run_grid(grid)) {
    report(kernel, *fault);
    context.poison = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
}

} // namespace

DRIVER_CALL(cuLibraryLoadData, CUlibrary *library, const char *start, void *, void *, unsigned, void *, void *,
            unsigned) {
  const Code code(start);
  try {
    *library = &create(Kernel{code, load_host_kernel(host_kernel_path(code.entry))});
  } catch (const std::runtime_error &error) {
    abort_on_misuse(std::string("rebuild the stand-in: ") + error.what());
  }
}

DRIVER_CALL(cuLibraryUnload, CUlibrary library) { destroy(library); }

DRIVER_CALL(cuLibraryGetKernel, CUkernel *kernel, CUlibrary library, const char *name) {
  require(checked(library)->code.entry == name, CUDA_ERROR_NOT_FOUND, "the library has no such kernel");
  *kernel = library;
}

DRIVER_CALL(cuKernelGetFunction, CUfunction *handle, CUkernel kernel) {
  Context &context = usable(*current_context().whole());
  require(checked(kernel)->code.runs_on(compute_capability()), CUDA_ERROR_NO_BINARY_FOR_GPU, "not this GPU's code");
  Function *&function = context.functions[kernel];
  if (!function) {
    function = &create(Function{&context, checked(kernel), kDefaultSharedLimit - static_shared_bytes(*kernel)});
    // As on an H100, where only a large kernel's code needs new memory, and a failure leaves its mark.
    function->is_broken = kernel->code.bytes >= 256 << 10 && free_bytes(context.device) == 0;
    require(!function->is_broken, CUDA_ERROR_OUT_OF_MEMORY, "there is no room for the kernel's code");
  }
  *handle = function;
}

DRIVER_CALL(cuFuncGetAttribute, int *value, int attribute, CUfunction function) {
  if (attribute != 1) // SHARED_SIZE_BYTES
    abort_on_misuse("function attribute " + std::to_string(attribute) + " is not modelled");
  *value = static_shared_bytes(*checked(function)->kernel);
}

DRIVER_CALL(cuFuncSetAttribute, CUfunction function, int attribute, int value) {
  if (attribute != 8) // MAX_DYNAMIC_SHARED_SIZE_BYTES
    abort_on_misuse("function attribute " + std::to_string(attribute) + " is not modelled");
  const Kernel &kernel = *checked(function)->kernel;
  require_at_most(kernel, "bytes of shared memory", value + static_shared_bytes(kernel), shared_bytes_limit());
  function->dynamic_shared_limit = value;
}

DRIVER_CALL(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
            unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream_handle, void **values,
            void **extra) {
  const auto kernel = checked(function)->kernel;
  Stream &stream = resolve(stream_handle);
  Context &context = *current_context().whole();
  require(stream.context->whole() == &context && function->context == &context, CUDA_ERROR_INVALID_HANDLE,
          "the stream or the function is another context's");
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || extra)
    abort_on_misuse("only grids and blocks of one dimension, with a list of arguments, are modelled");
  require(grid_x > 0 && block_x > 0, CUDA_ERROR_INVALID_VALUE, "the grid or block is empty");
  require_at_most(*kernel, "blocks", grid_x, INT32_MAX);
  require_at_most(*kernel, "threads", block_x, kernel->code.max_threads);
  require_at_most(*kernel, "bytes of dynamic shared memory", shared_bytes, function->dynamic_shared_limit);
  require(!function->is_broken, CUDA_ERROR_UNKNOWN, "there was no room for the kernel's code when it was first wanted");

  std::vector<std::vector<char>> arguments;
  for (size_t i = 0; i < kernel->host.entry->argument_count; i++) {
    const char *value = static_cast<const char *>(values[i]);
    arguments.emplace_back(value, value + kernel->host.entry->argument_sizes[i]);
  }
  const Grid grid{&kernel->host, nullptr, grid_x, block_x, shared_bytes, {}};
  enqueue(stream, [kernel, &context, grid, arguments] { run(*kernel, context, grid, arguments); });
  launches[context.device]++;
}

extern "C" size_t stand_in_launches(CUdevice device) {
  const std::lock_guard lock(driver_lock);
  return launches[device];
}

} // namespace stand_in
