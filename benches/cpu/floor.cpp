// Each way loads only one byte of a cache line, which brings in the whole line, and so does less than any reduction.
#include "floor.h"
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

constexpr size_t LINE = 64, PIECE_BYTES = 1 << 20, PREFETCH_BYTES = 4096;
// Each way takes at least two turns, and more until it has had this long.
constexpr double ENOUGH_US = 3000;
constexpr size_t MOST_TURNS = 30;

// Processors differ in which way is fastest. The results are stored between the loads, or else afterwards by `memset`.
template <size_t STREAMS, bool PREFETCHES, bool INTERLEAVES> static void move_piece(Traffic piece) {
  constexpr size_t STEP = 4 * LINE;
  const volatile char *const source = piece.source;
  volatile char *const target = piece.target;
  const size_t stream_bytes = piece.read / STREAMS / STEP * STEP;
  const size_t stored_per_byte = stream_bytes ? (piece.written << 16) / stream_bytes : 0; // with 16 bits of fraction
  for (size_t at = 0, next = 0; at < stream_bytes; at += STEP) {
    for (size_t line = 0; line < STREAMS * STEP / LINE; line++) {
      const size_t byte = at + line % STREAMS * stream_bytes + line / STREAMS * LINE;
      if (PREFETCHES)
        __builtin_prefetch(piece.source + byte + PREFETCH_BYTES, 0, 2);
      (void)source[byte];
    }
    for (; INTERLEAVES && next < (at + STEP) * stored_per_byte >> 16; next += LINE) {
      if (PREFETCHES)
        __builtin_prefetch(piece.target + next + PREFETCH_BYTES, 1, 2);
      target[next] = 1;
    }
  }
  if (!INTERLEAVES)
    std::memset(piece.target, 1, piece.written);
}

using Way = void (*)(Traffic);
constexpr Way WAYS[] = {move_piece<1, false, false>, move_piece<1, true, false>, move_piece<4, false, false>,
                        move_piece<4, true, false>,  move_piece<1, false, true>, move_piece<1, true, true>,
                        move_piece<4, false, true>,  move_piece<4, true, true>};

static double time_us(Traffic all, unsigned threads, Way way) {
  const size_t pieces = std::max<size_t>(all.read / PIECE_BYTES, threads);
  std::atomic<size_t> ready{0}, next{0}, done{0};
  std::atomic<bool> has_started{false};
  const auto work = [&] {
    for (size_t piece = next++; piece < pieces; piece = next++, done++) {
      const size_t read = all.read / pieces, written = all.written / pieces;
      way({all.source + piece * read, all.target + piece * written, read, written});
    }
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < threads)
    helpers.emplace_back([&] {
      for (ready++; !has_started;)
        continue;
      work();
    });
  while (ready < helpers.size())
    std::this_thread::yield();
  const auto start = std::chrono::steady_clock::now();
  has_started = true;
  work();
  while (done < pieces)
    continue;
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  for (std::thread &helper : helpers)
    helper.join();
  return time.count();
}

double floor_us(Traffic traffic, unsigned threads) {
  double best = time_us(traffic, threads, WAYS[0]);
  for (const Way way : WAYS) {
    double spent = 0;
    for (size_t turn = 0; turn < 2 || (spent < ENOUGH_US && turn < MOST_TURNS); turn++) {
      const double us = time_us(traffic, threads, way);
      best = std::min(best, us);
      spent += us;
    }
  }
  return best;
}
