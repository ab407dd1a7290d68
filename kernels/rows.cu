// For many short rows that follow each other closely. A warp copies a stretch of them to shared memory as they are, in
// aligned vectors, and its lanes then reduce a row each, or a share of one, a word at a time.
#include "team.cuh"

using R = REDUCER;

// A stretch of the input in shared memory. Offsets count in bytes from the aligned chunk of its first element.
template <class Element> struct Stretch {
  static constexpr u32 LOADS = STRETCH_BYTES / (WARP * CHUNK_BYTES);
  // A word that starts off alignment is read with the one after it.
  uint4 chunks[STRETCH_BYTES / CHUNK_BYTES + 1];

  template <class T> DEVICE T &at(u32 offset) {
    return *reinterpret_cast<T *>(reinterpret_cast<char *>(chunks) + offset);
  }

  // Copies the bytes [first, end) from `base` on. The whole warp calls it.
  DEVICE void fill(const Job &job, u64 base, u32 first, u32 end) {
    const u32 lane = threadIdx.x % WARP;
    // The chunks at the input's own ends may reach outside it, and are then copied by element.
    const u32 whole_first = base < job.data_start ? CHUNK_BYTES : 0;
    const u32 whole_end =
        (base + end + (-end & (CHUNK_BYTES - 1)) > job.data_end ? end : end + CHUNK_BYTES - 1) & -CHUNK_BYTES;
    if (whole_first < whole_end) {
      // Beyond those, the nearest chunk is loaded again.
      const uint4 *from = reinterpret_cast<const uint4 *>(opaque(reinterpret_cast<const char *>(base)));
      uint4 loaded[LOADS];
      UNROLLED for (u32 i = 0; i < LOADS; i++) loaded[i] =
          __ldg(from + lesser<u32>(i ? i * WARP + lane : greater<u32>(lane, whole_first / CHUNK_BYTES),
                                   whole_end / CHUNK_BYTES - 1));
      UNROLLED for (u32 i = 0; i < LOADS; i++) chunks[i * WARP + lane] = loaded[i];
    }
    if (whole_first > 0 || whole_end < end) {
      __syncwarp();
      const u32 i = lane < CHUNK_BYTES ? lane : greater(whole_first, whole_end) + lane - CHUNK_BYTES;
      if (i >= first && i < end && i % sizeof(Element) == 0 && (lane >= CHUNK_BYTES || whole_first > 0))
        at<Element>(i) = load_element<Element>(reinterpret_cast<const char *>(base + i));
    }
    __syncwarp();
  }
};

// Adds a word's elements, of which the first has this index.
template <class R>
DEVICE void add_word(const Job &job, typename R::State &state, WordOf<typename R::Element> word, i64 index) {
  if constexpr (std::is_same_v<R, SmallSum<u8>>) {
    state = R::add_bytes(job, state, word);
  } else {
    constexpr u32 PER_WORD = Chunk<typename R::Element>::SLOTS_PER_WORD;
    typename R::Term terms[PER_WORD];
    UNROLLED for (u32 slot = 0; slot < PER_WORD; slot++) terms[slot] = R::term(job, word, slot);
    R::add(job, state, terms, index, job.inner.tap_weight);
  }
}

// A lane's rows, or its shares of them: one in each round. All start at the same place in a word.
template <class R> struct RowReader {
  using Word = WordOf<typename R::Element>;
  static constexpr u32 SIZE = sizeof(typename R::Element), PER_WORD = sizeof(Word) / SIZE;

  const RowsParams &params;
  // The aligned word in which the row starts, and the bits before it there.
  const char *start;
  u32 phase;
  // What the lane takes of the word after the row's whole ones.
  Word rest_mask;
  // This lane's first word and the distance to its next, in bytes.
  u32 first, apart;
  // Rows that start on nearly the same bank begin this many bytes further on, and wrap round.
  u32 rotation;

  // Adds the elements that a mask leaves of a word.
  DEVICE void add(typename R::State &state, u32 at, Word mask) const {
    const Job &job = params.job;
    const Word *words = reinterpret_cast<const Word *>(start + at);
    Word word = words[0];
    if constexpr (PER_WORD > 1)
      word = (__funnelshift_r(word, words[1], phase) & mask) | (Word(job.keys.neutral) & ~mask);
    add_word<R>(job, state, word, at / SIZE * job.inner.tap_weight);
  }

  DEVICE typename R::State reduce() const {
    typename R::State state = R::identity();
    if (PER_WORD > 1 && rest_mask)
      add(state, params.word_bytes, rest_mask);
    ROLLED for (u32 at = first; at < params.word_bytes; at += apart)
        add(state, lesser(at + rotation, at + rotation - params.word_bytes), ~Word(0));
    return state;
  }
};

DEVICE Target below(const Job &job, Target target, u32 rows) {
  target.value += rows * job.outer.values_stride;
  target.index += rows * (job.outer.indices_stride >> 3);
  target.index_base += rows * job.outer.index_weight;
  return target;
}

// For rows of a few bytes, whose results lie side by side. A lane takes several at a time, which share the loop and the
// addressing. `bits_of` makes a value of a state.
template <class BitsOf>
DEVICE void reduce_tiny_rows(const RowsParams &params, Stretch<u8> &stretch, u32 lead, u32 rows, char *values,
                             BitsOf bits_of) {
  constexpr u32 BATCH = 4;
  using Value = decltype(bits_of(R::identity()));
  const Job &job = params.job;
  const u32 last = lead + (rows - 1) * params.step, apart = WARP * params.step;
  ROLLED for (u32 own = threadIdx.x % WARP; own < rows; own += BATCH * WARP) {
    u32 starts[BATCH];
    R::State states[BATCH];
    UNROLLED for (u32 i = 0; i < BATCH; i++) {
      starts[i] = i ? lesser(starts[i - 1] + apart, last) : lead + own * params.step;
      states[i] = R::identity();
    }
    ROLLED for (u32 left = params.word_bytes; left > 0; left -= sizeof(u32)) {
      UNROLLED for (u32 i = 0; i < BATCH; starts[i++] += sizeof(u32)) {
        const u32 *const words = &stretch.at<u32>(starts[i] & -sizeof(u32));
        add_word<R>(job, states[i], __funnelshift_r(words[0], words[1], 8 * starts[i]), 0);
      }
    }
    count_to<0, sizeof(u32) - 1>(u32(job.inner.size) % sizeof(u32), [&](u32 tap) {
      UNROLLED for (u32 i = 0; i < BATCH; i++)
          add_term<R>(job, states[i], R::term(job, stretch.at<u8>(starts[i] + tap), 0), 0);
    });
    const char *const at = opaque(values + own * sizeof(Value));
    UNROLLED for (u32 i = 0; i < BATCH; i++)
        store_if<Value>(own + i * WARP < rows, at + i * WARP * sizeof(Value), afresh(bits_of(states[i])));
  }
}

// Returns false where the general way must follow.
template <class R>
DEVICE bool finish_tiny_rows(const RowsParams &params, Stretch<typename R::Element> &stretch, u32 lead, u32 rows,
                             Target target) {
  if constexpr (sizeof(typename R::Element) == 1) {
    const Job &job = params.job;
    if (!params.is_tiny)
      return false;
    if (!job.converts && (job.is_mean || !R::USES_COUNTS)) {
      reduce_tiny_rows(params, stretch, lead, rows, target.value, [&](u32 state) { return R::plain_bits(job, state); });
      return true;
    }
    if constexpr (R::USES_COUNTS) {
      if (R::fits_floats(job, target)) {
        reduce_tiny_rows(params, stretch, lead, rows, target.value,
                         [&](u32 state) { return __float_as_uint(R::float_of(job, state, target)); });
        return true;
      }
    }
  }
  return false;
}

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, 8)
    KERNEL_NAME(const __grid_constant__ RowsParams launched, char *) {
  // The plan sends no extremes here that change their type. Saying so, in a copy, keeps that code out of the loop.
  RowsParams params = launched;
  params.job.converts &= R::USES_COUNTS;
  using Reader = RowReader<R>;
  constexpr u32 WORD = sizeof(Reader::Word);
  __shared__ Stretch<R::Element> stretches[NARROW_BLOCK / WARP];
  const Job &job = params.job;
  u32 number = blockIdx.x * u32(NARROW_BLOCK / WARP) + threadIdx.x / WARP;
  if (number >= params.warps)
    return;
  const u64 first_row = u64(take_digit(number, params.stretches)) * params.rows;
  const Place place = {0, 0, first_row, number};
  const u32 rows = lesser<u64>(job.outer.len - first_row, params.rows), width = job.inner.size;
  const u64 origin = job.data + weigh<&Axis::stride>(job, place);
  const u32 lead = origin % CHUNK_BYTES;
  Stretch<R::Element> &stretch = stretches[threadIdx.x / WARP];
  stretch.fill(job, origin - lead, lead, lead + (rows - 1) * params.step + width * Reader::SIZE);
  Target target = target_of(job, place, {0, width, width}, {0, 1, 1});
  target.index_base += first_row * job.outer.index_weight;
  target.divisor = job.usual_divisor.value;
  if (finish_tiny_rows<R>(params, stretch, lead, rows, target))
    return;

  const u32 sharers = 1 << params.sharers_log2, member = threadIdx.x & (sharers - 1);
  const u32 own = threadIdx.x % WARP >> params.sharers_log2, start = lead + lesser(own, rows - 1) * params.step;
  Reader reader = {params,
                   &stretch.at<char>(start & -WORD),
                   8 * start,
                   member == 0 ? params.rest_mask : 0,
                   member * WORD,
                   sharers * WORD,
                   (own << params.clash_log2) / WARP * sharers * WORD};
  target = below(job, target, own);

  // Rows are shared only where one round takes them all.
  R::State state = merge_over_lanes<R>(reader.reduce(), sharers);
  u64 unsettled = 0;
  ROLLED for (u32 row = member == 0 ? own : rows; row < rows; state = reader.reduce()) {
    if (!finish_quickly<R>(job, state, target))
      unsettled |= u64(1) << row / WARP;
    if ((row += WARP) >= rows)
      break;
    reader.start += WARP * params.step;
    target = below(job, target, WARP);
  }
  redo_masked<R>(job, unsettled, result_at(job, place) + own, WARP);
}
