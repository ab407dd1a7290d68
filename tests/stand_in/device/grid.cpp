// Runs a grid, and checks each of its loads and stores to the byte. The compiler's sanitizer passes insert the calls;
// they end here instead of in the sanitizers' own run time.
#include "block.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <random>
#include <stdexcept>
#include <vector>

// `__shared__` is `thread_local` in the shim: the one keyword that fits both a static and an extern declaration.
thread_local uint4 shared_memory[stand_in::kMaxSharedBytes / sizeof(uint4)];

namespace stand_in {
namespace {

const Grid *grid;
std::vector<Range> reachable; // grows as the kernel touches allocations

[[gnu::noinline]] void check_new_range(const char *access, uintptr_t address, size_t bytes, uintptr_t code) {
  const Range allocation = grid->reach(address);
  if (allocation.holds(address, bytes))
    return reachable.push_back(allocation);
  const size_t offset = code - 1 - grid->kernel->image.start;
  const size_t shared_offset = address - reinterpret_cast<uintptr_t>(shared_memory);
  if (shared_offset < sizeof shared_memory)
    fault("%s of %zu bytes at byte %zu of %zu of dynamic shared memory (addr2line -i %#zx)", access, bytes,
          shared_offset, grid->dynamic_shared_bytes, offset);
  fault("%s of %zu bytes at %#zx, outside the memory that this GPU can reach (addr2line -i %#zx)", access, bytes,
        address, offset);
}

inline void check(const char *access, uintptr_t address, size_t bytes, void *code) {
  if (address - running_stack.start < running_stack.size)
    return;
  for (const Range &range : reachable)
    if (range.holds(address, bytes))
      return;
  check_new_range(access, address, bytes, reinterpret_cast<uintptr_t>(code));
}

int measure_image(dl_phdr_info *object, size_t, void *data) {
  auto &kernel = *static_cast<HostKernel *>(data);
  if (object->dlpi_addr != kernel.image.start)
    return 0;
  for (const auto *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++) {
    if (header->p_type == PT_LOAD)
      kernel.image.size = header->p_vaddr + header->p_memsz;
    if (header->p_type == PT_TLS)
      kernel.static_shared_bytes = header->p_memsz;
  }
  return 1;
}

// The kernel's thread-local block, which the loader makes when one of its variables is first looked up.
void *static_shared_memory(const HostKernel &kernel) {
  void *start = nullptr;
  if (!dlsym(kernel.handle, "stand_in_shared_anchor") || dlinfo(kernel.handle, RTLD_DI_TLS_DATA, &start) != 0)
    std::abort();
  return start;
}

} // namespace

void fill_with_junk(void *start, size_t bytes) {
  static const auto junk = [] {
    std::array<unsigned char, 4093> pattern;
    std::generate(pattern.begin(), pattern.end(), std::mt19937());
    return pattern;
  }();
  for (size_t done = 0; done < bytes; done += junk.size())
    std::memcpy(static_cast<char *>(start) + done, junk.data(), std::min(junk.size(), bytes - done));
}

HostKernel load_host_kernel(const std::string &path) {
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *entry = handle ? dlsym(handle, "stand_in_kernel") : nullptr;
  link_map *map;
  if (!entry || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
    throw std::runtime_error(dlerror());
  HostKernel kernel{static_cast<const KernelEntry *>(entry), handle, {map->l_addr, 0}, 0};
  dl_iterate_phdr(measure_image, &kernel);
  return kernel;
}

std::optional<std::string> run_grid(const Grid &launched) {
  grid = &launched;
  const HostKernel &kernel = *grid->kernel;
  void *static_shared = static_shared_memory(kernel);
  reachable = {{reinterpret_cast<uintptr_t>(shared_memory), grid->dynamic_shared_bytes},
               {reinterpret_cast<uintptr_t>(static_shared), kernel.static_shared_bytes},
               kernel.image};
  std::fenv_t callers_mode;
  std::fegetenv(&callers_mode);
  std::fesetenv(FE_DFL_ENV);
  std::optional<std::string> failure;
  for (uint64_t i = 0; i < grid->blocks && !failure; i++) {
    fill_with_junk(static_shared, kernel.static_shared_bytes);
    fill_with_junk(shared_memory, grid->dynamic_shared_bytes);
    // A GPU promises no order of blocks. Steps of a prime above any grid's size visit each once.
    failure = run_block(*grid, (i + 2) * 2147483659 % grid->blocks);
  }
  std::fesetenv(&callers_mode);
  return failure;
}

#define ACCESS_HOOKS(access)                                                                                           \
  SIZED_HOOK(access, 1)                                                                                                \
  SIZED_HOOK(access, 2)                                                                                                \
  SIZED_HOOK(access, 4)                                                                                                \
  SIZED_HOOK(access, 8)                                                                                                \
  SIZED_HOOK(access, 16)                                                                                               \
  extern "C" void __asan_##access##N_noabort(uintptr_t address, size_t bytes) {                                        \
    check(#access, address, bytes, __builtin_return_address(0));                                                       \
  }
#define SIZED_HOOK(access, bytes)                                                                                      \
  extern "C" void __asan_##access##bytes##_noabort(uintptr_t address) {                                                \
    check(#access, address, bytes, __builtin_return_address(0));                                                       \
  }
ACCESS_HOOKS(load)
ACCESS_HOOKS(store)
extern "C" void __asan_handle_no_return() {}

struct SourceLocation {
  const char *file;
  unsigned line;
};
extern "C" void __ubsan_handle_type_mismatch_v1_abort(const SourceLocation *where, void *address) {
  fault("misaligned address %p at %s:%u", address, where->file, where->line);
}

} // namespace stand_in
