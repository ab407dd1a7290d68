// For many short rows that follow each other closely. A warp copies a stretch of them to shared memory as they are, in
// aligned vectors, and its lanes then reduce a row each, or a share of one, a word at a time.
#include "rows_batches.cuh"

using R = REDUCER;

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

// Returns a bit for each of a thread's results that is unsettled.
DEVICE u64 reduce_rounds(const RowsParams &params, Stretch<R::Element> &stretch, u32 lead, u32 rows, Target target) {
  using Reader = RowReader<R>;
  constexpr u32 WORD = sizeof(Reader::Word);
  const Job &job = params.job;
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
  return unsettled;
}

template <class R>
DEVICE u64 reduce_stretch(const RowsParams &params, Stretch<typename R::Element> &stretch, u32 lead, u32 rows,
                          const Target &target) {
  if constexpr (FINISHES_PLAINLY<R>) {
    if (params.form == ROWS_LANES)
      return Batches<R, true>(params, stretch, lead, rows, target).reduce();
    if constexpr (sizeof(typename R::Element) < sizeof(u32)) {
      if (params.form == ROWS_TINY)
        return Batches<R, false>(params, stretch, lead, rows, target).reduce();
    }
  }
  return reduce_rounds(params, stretch, lead, rows, target);
}

extern "C" __global__ void __launch_bounds__(NARROW_BLOCK, 8)
    KERNEL_NAME(const __grid_constant__ RowsParams launched, char *) {
  // The plan sends no extremes here that change their type. Saying so, in a copy, keeps that code out of the loop.
  RowsParams params = launched;
  params.job.converts &= R::USES_COUNTS;
  __shared__ Stretch<R::Element> stretches[NARROW_BLOCK / WARP];
  const Job &job = params.job;
  const u32 warp = warp_in_block();
  u32 number = blockIdx.x * u32(NARROW_BLOCK / WARP) + warp;
  if (number >= params.warps)
    return;
  const u64 first_row = u64(take_digit(number, params.stretches)) * params.rows;
  const Place place = {0, 0, first_row, number};
  const u32 rows = lesser<u64>(job.outer.len - first_row, params.rows), width = job.inner.size;
  const u64 origin = job.data + weigh<&Axis::stride>(job, place);
  const u32 lead = origin % CHUNK_BYTES;
  Stretch<R::Element> &stretch = stretches[warp];
  stretch.fill(job, origin - lead, lead, lead + (rows - 1) * params.step + width * u32(job.inner.stride));
  Target target = target_of(job, place, {0, width, width}, {0, 1, 1});
  target.index_base += first_row * job.outer.index_weight;
  target.divisor = job.usual_divisor.value;

  const u64 unsettled = reduce_stretch<R>(params, stretch, lead, rows, target);
  // Asked here, so that nothing is spilled for it ahead of the answer.
  if (!R::ALWAYS_SETTLES && __any_sync(ALL_LANES, unsettled != 0))
    redo_masked<R>(job, afresh64(unsettled), result_at(job, place) + (threadIdx.x % WARP >> params.sharers_log2),
                   WARP >> params.sharers_log2);
}
