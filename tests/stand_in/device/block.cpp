// A thread runs until it must wait, and the thread woken last runs next. So lanes and warps drift as far apart as
// their barriers allow, and a missing barrier tends to show as a wrong result.
#include "block.h"
#include "fibre.h"

#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace stand_in {

Range running_stack;

namespace {

struct Thread {
  Fibre fibre;
  WarpStep step;
  unsigned mask, source_lane;
  uint64_t value;
  WarpResult result;
};

struct Warp {
  unsigned live, waiting; // lanes
};

struct Barrier {
  unsigned waiting, votes;
  const char *file;
  int line;
};

Fibre launcher;
Thread threads[kMaxBlockThreads];
Warp warps[kMaxBlockThreads / kWarpSize];
unsigned started_fibres;

const Grid *grid;
unsigned block, running, live_threads;
bool descending; // the order in which threads that wake together run
unsigned ready[kMaxBlockThreads], ready_count;
Barrier barrier;
unsigned last_barrier_votes;
char fault_text[512];

void wake(unsigned warp, unsigned lanes) {
  while (lanes) {
    const unsigned lane = descending ? __builtin_ctz(lanes) : kWarpSize - 1 - __builtin_clz(lanes);
    ready[ready_count++] = warp * kWarpSize + lane;
    lanes &= ~(1u << lane);
  }
}

void wake_block() {
  const unsigned count = (grid->threads + kWarpSize - 1) / kWarpSize;
  for (unsigned i = 0; i < count; i++) {
    const unsigned warp = descending ? i : count - 1 - i;
    wake(warp, warps[warp].live);
  }
}

[[noreturn]] void report_deadlock() {
  unsigned warp = 0;
  while (!warps[warp].waiting)
    warp++;
  running = warp * kWarpSize + __builtin_ctz(warps[warp].waiting);
  fault("deadlock: lanes %08x wait in a warp step with mask %08x, and %u threads at __syncthreads", warps[warp].waiting,
        threads[running].mask, barrier.waiting);
}

void run_next(Fibre &from) {
  if (live_threads == 0)
    return from.switch_to(launcher);
  if (ready_count == 0)
    report_deadlock();
  running = ready[--ready_count];
  running_stack = threads[running].fibre.stack();
  from.switch_to(threads[running].fibre);
}

void release_barrier_if_full() {
  if (barrier.waiting == 0 || barrier.waiting < live_threads)
    return;
  last_barrier_votes = barrier.votes;
  barrier = {};
  wake_block();
}

void release_lanes_if_agreed(unsigned warp, const Thread &waiter) {
  const unsigned members = waiter.mask & warps[warp].live;
  if (members & ~warps[warp].waiting)
    return;
  Thread *lanes = &threads[warp * kWarpSize];
  unsigned ballot = 0;
  for (unsigned rest = members; rest; rest &= rest - 1) {
    const Thread &lane = lanes[__builtin_ctz(rest)];
    if (lane.mask != waiter.mask || lane.step != waiter.step)
      return;
    ballot |= lane.value ? rest & -rest : 0;
  }
  for (unsigned rest = members; rest; rest &= rest - 1) {
    Thread &lane = lanes[__builtin_ctz(rest)];
    lane.result = {members >> lane.source_lane & 1 ? lanes[lane.source_lane].value : 0x7b5a7b5a7b5a7b5a, ballot};
  }
  warps[warp].waiting &= ~members;
  wake(warp, members);
}

// As on Volta and later, no barrier waits for a thread that has returned.
void retire() {
  const unsigned warp = running / kWarpSize;
  warps[warp].live &= ~(1u << running % kWarpSize);
  live_threads--;
  for (unsigned rest = warps[warp].waiting; rest; rest &= (rest - 1) & warps[warp].waiting)
    release_lanes_if_agreed(warp, threads[warp * kWarpSize + __builtin_ctz(rest)]);
  release_barrier_if_full();
}

void thread_body() {
  for (;;) {
    grid->kernel->entry->run(grid->arguments);
    retire();
    run_next(threads[running].fibre);
  }
}

} // namespace

uint3 thread_index() { return {running, 0, 0}; }
uint3 block_index() { return {block, 0, 0}; }
uint3 block_size() { return {grid->threads, 1, 1}; }
uint3 grid_size() { return {grid->blocks, 1, 1}; }

unsigned block_barrier(bool vote, const char *file, int line) {
  if (barrier.waiting && (line != barrier.line || (file != barrier.file && std::strcmp(file, barrier.file) != 0)))
    fault("divergent barrier: at %s:%d while other threads wait at %s:%d", file, line, barrier.file, barrier.line);
  barrier = {barrier.waiting + 1, barrier.votes + vote, file, line};
  release_barrier_if_full();
  run_next(threads[running].fibre);
  return last_barrier_votes;
}

WarpResult warp_exchange(WarpStep step, unsigned mask, uint64_t value, unsigned source_lane) {
  const unsigned warp = running / kWarpSize, own_bit = 1u << running % kWarpSize;
  if (!(mask & own_bit))
    fault("the mask %08x of a warp step leaves out the lane that takes it", mask);
  Thread &self = threads[running];
  self.step = step;
  self.mask = mask;
  self.value = value;
  self.source_lane = source_lane;
  warps[warp].waiting |= own_bit;
  release_lanes_if_agreed(warp, self);
  run_next(self.fibre);
  return self.result;
}

void fault(const char *format, ...) {
  const int used = std::snprintf(fault_text, sizeof fault_text, "block %u, thread %u: ", block, running);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(fault_text + used, sizeof fault_text - used, format, arguments);
  va_end(arguments);
  started_fibres = 0;
  Fibre().switch_to(launcher);
  std::abort();
}

std::optional<std::string> run_block(const Grid &launched, unsigned index) {
  grid = &launched;
  block = index;
  descending = (index + grid->blocks) % 2 == 0;
  live_threads = grid->threads;
  ready_count = 0;
  barrier = {};
  fault_text[0] = 0;
  for (; started_fibres < grid->threads; started_fibres++)
    threads[started_fibres].fibre.start_over(thread_body);
  for (unsigned first = 0; first < grid->threads; first += kWarpSize) {
    const unsigned rest = grid->threads - first;
    warps[first / kWarpSize] = {rest < kWarpSize ? (1u << rest) - 1 : ~0u, 0};
  }
  wake_block();
  run_next(launcher);
  return fault_text[0] ? std::optional<std::string>(fault_text) : std::nullopt;
}

} // namespace stand_in
