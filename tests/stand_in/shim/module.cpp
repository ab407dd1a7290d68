// Compiled once for each kernel, into a shared object of its own, as each is a PTX module of its own.
#include "cuda_shim.h"

#include KERNEL_SOURCE

#include <utility>

namespace {

template <typename Signature> struct Caller;
template <typename... Arguments> struct Caller<void(Arguments...)> {
  static constexpr size_t sizes[] = {sizeof(Arguments)...};

  // The arguments lie in host memory, which the kernel itself may not read.
  template <size_t... I> [[gnu::no_sanitize_address]] static void call(void *const *values, std::index_sequence<I...>) {
    KERNEL_NAME(*static_cast<const Arguments *>(values[I])...);
  }
  static void run(void *const *values) { call(values, std::index_sequence_for<Arguments...>()); }

  static constexpr stand_in::KernelEntry entry{sizeof...(Arguments), sizes, run};
};

} // namespace

extern "C" {
[[gnu::visibility("default")]] stand_in::KernelEntry stand_in_kernel = Caller<decltype(KERNEL_NAME)>::entry;
[[gnu::visibility("default")]] __shared__ char stand_in_shared_anchor;
}
