// A team reduces one result, or one part of it, reading along its inner axis: in vectors where that is contiguous, and
// an element at a time otherwise. It takes any problem.
#include "arrival.cuh"
#include "parts.cuh"

using R = REDUCER;

// The threads that share a run, and this thread's place among them.
struct Sharers {
  u32 lane, count;
};

// Adds a thread's chunks, in the order of their indices. The first is real; later ones may be neutral filling.
// `index_of(i)` is the index in the i-th one's first slot.
template <class R> struct ChunkAdder {
  using Vector = Chunk<typename R::Element>;

  DEVICE explicit ChunkAdder(const Job &) {}

  DEVICE void add(const Job &job, typename R::State &state, const Vector (&chunks)[LOADS_IN_FLIGHT]) {
    if constexpr (std::is_same_v<R, IntegerSum<u8>>) {
      u32 total = 0;
      UNROLLED for (const Vector &chunk : chunks) {
        UNROLLED for (const u32 word : chunk.words) total = R::add_bytes(job, total, word);
      }
      state += total;
    } else {
      // A chunk has too few of the widest elements to be worth a call of `add`.
      constexpr u32 AT_ONCE = sizeof(typename R::Element) == 8 ? LOADS_IN_FLIGHT : 1;
      UNROLLED for (u32 first = 0; first < LOADS_IN_FLIGHT; first += AT_ONCE) {
        typename R::Term terms[AT_ONCE * Vector::SLOTS];
        UNROLLED for (u32 i = 0; i < AT_ONCE * Vector::SLOTS; i++) terms[i] =
            term_in<R>(job, chunks[first + i / Vector::SLOTS], i % Vector::SLOTS);
        R::add(job, state, terms, 0, 0);
      }
    }
  }

  template <class IndexOf> DEVICE void end(const Job &, typename R::State &, IndexOf) {}
};

// Finding an extreme's place costs more than finding its key, so that is done for the best chunk alone.
template <class E> struct ChunkAdder<IndexedExtreme<E>> {
  using R = IndexedExtreme<E>;
  // Until a key is above 0, this is as good as the first chunk.
  Chunk<E> best;
  typename R::Term best_key = 0;
  // No GPU holds more chunks for one thread than these can count.
  u32 best_number = 0, count = 0;

  DEVICE explicit ChunkAdder(const Job &job) : best(Chunk<E>::neutral(job)) {}

  DEVICE void add(const Job &job, typename R::State &, const Chunk<E> (&chunks)[LOADS_IN_FLIGHT]) {
    UNROLLED for (const Chunk<E> &chunk : chunks) offer(job, chunk);
  }

  DEVICE void offer(const Job &job, const Chunk<E> &chunk) {
    constexpr int PER_WORD = Chunk<E>::SLOTS_PER_WORD;
    typename R::Term key = 0;
    UNROLLED for (int slot = 0; slot < Chunk<E>::SLOTS; slot++) key =
        greater(key, R::rough_key(job, chunk.words[slot / PER_WORD], slot % PER_WORD));
    key = R::clean(job, key);
    if (key > best_key) {
      best = chunk;
      best_key = key;
      best_number = count;
    }
    count++;
  }

  template <class IndexOf> DEVICE void end(const Job &job, typename R::State &state, IndexOf index_of) {
    typename R::Term terms[Chunk<E>::SLOTS];
    UNROLLED for (int slot = 0; slot < Chunk<E>::SLOTS; slot++) terms[slot] = term_in<R>(job, best, slot);
    if (count > 0)
      R::add(job, state, terms, index_of(best_number), job.inner.tap_weight);
  }
};

// Adds `len` contiguous elements: aligned chunks, and the loose elements at both ends.
template <class R>
DEVICE void add_run(const Job &job, typename R::State &state, const char *run, u64 len, i64 index, u32 alignment,
                    Sharers sharers) {
  using Vector = Chunk<typename R::Element>;
  constexpr u32 SIZE = sizeof(typename R::Element);
  const i64 weight = job.inner.tap_weight;
  const u32 head = lesser<u64>((-reinterpret_cast<u64>(run) & (alignment - 1)) / SIZE, len);
  const u64 chunks = (len - head) / Vector::SLOTS;
  const u32 loose = len - chunks * Vector::SLOTS;
  const auto loose_position = [&](u32 i) { return i < head ? i : i + chunks * Vector::SLOTS; };
  const auto load_loose = [&](u32 i) {
    return i < loose ? load_element<typename R::Element>(run + loose_position(i) * SIZE) : 0;
  };
  // In flight during the chunks, so that a short run waits for memory only once.
  auto loose_word = load_loose(sharers.lane);

  const char *at = opaque(run + head * SIZE + sharers.lane * CHUNK_BYTES);
  const u32 stride = sharers.count * CHUNK_BYTES;
  i64 left = chunks - sharers.lane;
  Vector loaded[LOADS_IN_FLIGHT];
  const auto load = [&] {
    const int near = lesser<i64>(left, LOADS_IN_FLIGHT * WIDE_BLOCK);
    UNROLLED for (int i = 0; i < int(LOADS_IN_FLIGHT); i++) loaded[i] =
        i * int(sharers.count) < near ? Vector::load_once(stepped(at, i, stride)) : Vector::neutral(job);
  };
  // With the loads at the loop's end, ptxas cannot save registers by waiting for some before it starts the others.
  ChunkAdder<R> adder(job);
  ROLLED for (load(); left > 0; load()) {
    adder.add(job, state, loaded);
    at = stepped(at, LOADS_IN_FLIGHT, stride);
    left -= LOADS_IN_FLIGHT * sharers.count;
  }
  adder.end(job, state, [&](u64 number) {
    return index + i64(head + (sharers.lane + number * sharers.count) * Vector::SLOTS) * weight;
  });

  ROLLED for (u32 i = sharers.lane; i < loose; loose_word = load_loose(i += sharers.count))
      add_term<R>(job, state, R::term(job, loose_word, 0), index + i64(loose_position(i)) * weight);
}

// Adds `len` elements that lie any stride apart.
template <class R>
DEVICE void add_strided(const Job &job, typename R::State &state, const char *run, u64 len, i64 index,
                        Sharers sharers) {
  using Element = typename R::Element;
  ROLLED for (u64 first = sharers.lane; first < len; first += LOADS_IN_FLIGHT * sharers.count) {
    typename R::Term terms[LOADS_IN_FLIGHT];
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) {
      const u64 tap = first + i * sharers.count;
      const WordOf<Element> word =
          tap < len ? load_element<Element>(run + i64(tap) * job.inner.tap_stride) : job.keys.neutral;
      terms[i] = R::term(job, word, 0);
    }
    R::add(job, state, terms, index + i64(first) * job.inner.tap_weight, sharers.count * job.inner.tap_weight);
  }
}

// The result that a thread works on, and which part of it.
struct Task {
  u64 number;
  u32 part;
  bool live;

  DEVICE Task(const AlongParams &params, u64 thread) : number(thread >> params.team_log2) {
    part = take_digit(number, params.split.parts);
    live = number < params.job.results;
  }

  DEVICE Result result(const Job &job) const { return result_of(job, place_of(job, live ? number : 0)); }
};

DEVICE R::State add_share(const AlongParams &params, const Task &task, u32 member) {
  const Job &job = params.job;
  const Region region = part_of(job, params.split, task.result(job).region, task.part);
  const Sharers sharers = {member & ((1 << params.inner_log2) - 1), 1u << params.inner_log2};
  const u32 first_run = member >> params.inner_log2, runs_at_once = 1 << (params.team_log2 - params.inner_log2);
  const char *run = opaque(region.origin + first_run * job.outer.tap_stride);
  i64 index = region.index + first_run * job.outer.tap_weight;
  R::State state = R::identity();
  ROLLED for (i64 left = task.live ? region.outer - first_run : 0; left > 0; left -= runs_at_once) {
    if (params.alignment)
      add_run<R>(job, state, run, region.inner, index, params.alignment, sharers);
    else
      add_strided<R>(job, state, run, region.inner, index, sharers);
    run = opaque(run + runs_at_once * job.outer.tap_stride);
    index += runs_at_once * job.outer.tap_weight;
  }
  return state;
}

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK, 4)
    KERNEL_NAME(const __grid_constant__ AlongParams params, char *scratch) {
  const Job &job = params.job;
  const u32 member = threadIdx.x & ((1 << params.team_log2) - 1);
  R::State state = merge_over_team<R>(add_share(params, Task(params, thread_in_grid()), member), params.team_log2);

  // Worked out again, since what the registers cannot keep meanwhile would go all the way to memory.
  const Task task(params, u64(afresh(blockIdx.x)) * WIDE_BLOCK + afresh(threadIdx.x));
  const bool leads = task.live && member == 0;
  if (const u32 parts = params.split.parts.value; parts > 1) {
    R::State *states = states_of<R>(scratch, task.number, parts);
    if (leads)
      states[task.part] = state;
    if (!params.merges || !is_last_to_arrive(reinterpret_cast<u32 *>(scratch) + task.number, parts))
      return;
    state = merge_parts<R>(states, parts, params.team_log2);
  }
  if (member >= WARP)
    return;
  const Target target = task.result(job).target;
  if (R::ALWAYS_SETTLES || !params.redo.flags_offset)
    finish_warp<R>(job, leads, state, target, task.number);
  else if (leads)
    finish_or_flag<R>(job, params.redo, scratch, state, target, task.number);
}
