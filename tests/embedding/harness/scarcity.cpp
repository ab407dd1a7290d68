#include "scarcity.h"

#include <cerrno>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

std::atomic<long> allocations_left = -1, thread_starts_left = -1;
std::atomic<long> refusals;
bool (*allocation_is_exempt)();

namespace {

// After one refusal, allocations succeed again.
std::atomic<bool> recovers;

bool take_one(std::atomic<long> &left) {
  long seen = left;
  while (seen >= 0 && !left.compare_exchange_weak(seen, seen > 0 || recovers ? seen - 1 : 0)) {
  }
  if (seen != 0)
    return true;
  refusals++;
  errno = ENOMEM;
  return false;
}

bool may_allocate() { return (allocation_is_exempt && allocation_is_exempt()) || take_one(allocations_left); }

bool succeeds_with(long allocations, const std::function<matreduce_status()> &call) {
  allocations_left = allocations;
  const matreduce_status status = call();
  allocations_left = -1;
  if (status == MATREDUCE_OK)
    return true;
  check_status(status, MATREDUCE_ERROR_OUT_OF_MEMORY);
  check_message("memory");
  CHECK_THAT(refusals.load(), >, 0);
  return false;
}

} // namespace

extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return may_allocate() ? __libc_malloc(bytes) : nullptr; }
void *calloc(size_t count, size_t size) noexcept { return may_allocate() ? __libc_calloc(count, size) : nullptr; }
void *realloc(void *old, size_t bytes) noexcept { return may_allocate() ? __libc_realloc(old, bytes) : nullptr; }
int posix_memalign(void **start, size_t alignment, size_t bytes) noexcept {
  *start = may_allocate() ? __libc_memalign(alignment, bytes) : nullptr;
  return *start ? 0 : ENOMEM;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *data) noexcept {
  static const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return take_one(thread_starts_left) ? real(thread, attributes, body, data) : EAGAIN;
}
}

void fail_each_allocation(const std::function<void(const ScarceCall &)> &attempt, long most) {
  static auto &was_refused =
      *static_cast<bool *>(mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (const bool alone : {true, false})
    for (long allowed = 0; allowed == 0 || (was_refused && allowed < most); allowed++) {
      const Note note(words("allocation ", allowed + 1, alone ? " fails" : " and all later ones fail"));
      in_child_process([&] {
        recovers = alone;
        attempt([&](const auto &call) { return succeeds_with(allowed, call); });
        was_refused = refusals > 0;
      });
      CHECK(was_refused || allowed > 0);
    }
}
