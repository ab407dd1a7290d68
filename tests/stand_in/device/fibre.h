// A stack to switch to. makecontext starts it; after that a switch is a jump, without swapcontext's system call.
#pragma once
#include "device.h"

#include <cstdlib>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace stand_in {

class Fibre {
public:
  // Makes the next switch to this fibre call `body`, which never returns.
  void start_over(void (*body)()) {
    if (stack_.size == 0)
      map_stack();
    pending_body_ = body;
  }

  [[gnu::noinline]] void switch_to(Fibre &next) {
    if (__builtin_setjmp(resume_point_) == 0)
      next.resume();
  }

  Range stack() const { return stack_; }

private:
  [[noreturn, gnu::noinline]] void resume() {
    if (!pending_body_)
      __builtin_longjmp(resume_point_, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {reinterpret_cast<void *>(stack_.start), 0, stack_.size};
    makecontext(&context, pending_body_, 0);
    pending_body_ = nullptr;
    setcontext(&context);
    std::abort();
  }

  void map_stack() {
    constexpr size_t bytes = 256 << 10;
    const size_t guard = getpagesize();
    void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED || mprotect(start, guard, PROT_NONE) != 0)
      std::abort();
    // Stacks that all ended on a page boundary would compete for the same few cache sets.
    static size_t stagger = 0;
    stagger = (stagger + 448) % (64 << 10);
    stack_ = {reinterpret_cast<uintptr_t>(start) + guard, bytes - guard - stagger};
  }

  void *resume_point_[5] = {};
  void (*pending_body_)() = nullptr;
  Range stack_;
};

} // namespace stand_in
