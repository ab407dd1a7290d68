// Little stack, no memory, no threads. The program's own malloc and pthread_create stand in front of the C library's.
#include "large_trials.h"

#include <atomic>
#include <cerrno>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

namespace {

// While not negative, this many more succeed, and all later ones fail.
std::atomic<long> allocations_left = -1, thread_starts_left = -1;
std::atomic<long> refusals;

bool take_one(std::atomic<long> &left) {
  long seen = left;
  while (seen > 0 && !left.compare_exchange_weak(seen, seen - 1)) {
  }
  if (seen != 0)
    return true;
  refusals++;
  errno = ENOMEM;
  return false;
}

} // namespace

extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return take_one(allocations_left) ? __libc_malloc(bytes) : nullptr; }
void *calloc(size_t count, size_t size) noexcept {
  return take_one(allocations_left) ? __libc_calloc(count, size) : nullptr;
}
void *realloc(void *old, size_t bytes) noexcept {
  return take_one(allocations_left) ? __libc_realloc(old, bytes) : nullptr;
}
int posix_memalign(void **start, size_t alignment, size_t bytes) noexcept {
  *start = take_one(allocations_left) ? __libc_memalign(alignment, bytes) : nullptr;
  return *start ? 0 : ENOMEM;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *data) noexcept {
  static const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return take_one(thread_starts_left) ? real(thread, attributes, body, data) : EAGAIN;
}
}

SCENARIO(any_allocation_may_fail) {
  require_two_cores();
  auto &was_refused = *static_cast<bool *>(mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (const Trial &trial : large_trials())
    for (long allowed = 0; allowed == 0 || was_refused; allowed++) {
      const Note note(words(trial.description(), ", after ", allowed, " allocations"));
      in_child_process([&] {
        allocations_left = allowed;
        const matreduce_status status = trial.run();
        allocations_left = -1;
        was_refused = refusals > 0;
        if (status == MATREDUCE_OK) {
          trial.check_results();
        } else {
          check_status(status, MATREDUCE_ERROR_OUT_OF_MEMORY);
          check_message("memory");
        }
        trial.passes();
      });
      CHECK(was_refused || allowed > 0);
    }
}

SCENARIO(a_refusal_keeps_its_status_without_memory) {
  const Trial trial(jobs(20, 50)[0]);
  allocations_left = 0;
  const matreduce_status status = trial.run(options(77));
  allocations_left = -1;
  check_status(status, MATREDUCE_ERROR_UNSUPPORTED);
  check_message("backend is 77|out of memory");
}

SCENARIO(calls_complete_where_no_thread_can_start) {
  require_two_cores();
  const auto all = large_trials();
  thread_starts_left = 0;
  all_pass(all);
  CHECK_THAT(refusals.load(), >, 0);
  thread_starts_left = -1;
  all_pass(all);
}

SCENARIO(a_stack_of_128_kib_is_enough) {
  const auto body = [](void *) -> void * {
    all_pass(large_trials());
    all_pass(trials(jobs(20, 50)));
    Trial({"sliding 63x63 max", MATREDUCE_MAX, Job::per_window, 100, 200, 63, 1, true}).passes();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
  CHECK(pthread_create(&thread, &attributes, body, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}
