// For many short rows that follow each other closely. A warp copies a stretch of them to shared memory as they are, in
// aligned vectors, and its lanes then reduce a row each, or a share of one, a word at a time.
//
// In a narrow matrix, a whole line of windows is as short, and counts as one row.
#include "blocks/entry.cuh"
#include "traversals/short_rows/batches.cuh"

using E = R::Element;

// A lane's rows, or its shares of them: one in each turn. All start at the same place in a word.
struct Row {
  using Word = WordOf<E>;
  static constexpr int PER_WORD = SLOTS_PER_WORD<E>;

  const ShortRowsParams &params;
  // The aligned word in which the row starts, and the bits before it there.
  const char *start;
  u32 phase;
  // What the lane takes of the word after the row's whole ones.
  Word rest_mask;
  // This lane's first word and the distance to its next, in bytes.
  u32 first, apart;
  // Rows that start on nearly the same bank begin this many bytes further on, and wrap round.
  u32 rotation;

  DEVICE R::State reduce() const {
    R::State state = R::identity();
    if (PER_WORD > 1 && rest_mask)
      add(state, params.word_bytes, rest_mask, LeadingValues<>{int(params.job.inner.size % PER_WORD)});
    ROLLED for (u32 at = first; at < params.word_bytes; at += apart)
        add(state, lesser(at + rotation, at + rotation - params.word_bytes), ~Word(0), AllValues());
    return state;
  }

  // `mask` has the bits of the word's values.
  template <class Values> DEVICE void add(R::State &state, u32 at, Word mask, Values values) const {
    const Job &job = params.job;
    const Word *words = reinterpret_cast<const Word *>(start + at);
    Word word = words[0];
    if constexpr (PER_WORD > 1)
      word = (__funnelshift_r(word, words[1], phase) & mask) | (Word(job.filler) & ~mask);
    const i64 weight = job.inner.tap_weight;
    R::add(job, state, OneWord<E, Values>{{word}, values, 0}, {at / u32(sizeof(E)) * weight, weight});
  }
};

DEVICE Unsettled<R, u64> reduce_in_turns(const ShortRowsParams &params, Stretch<E> &stretch, u32 lead, u32 rows,
                                         Target target) {
  constexpr u32 WORD = sizeof(Row::Word);
  const Job &job = params.job;
  const u32 group = 1 << params.group_log2, member = threadIdx.x & (group - 1);
  const u32 own = lane_in_warp() >> params.group_log2, start = lead + lesser(own, rows - 1) * params.step;
  Row row = {params,
             &stretch.at<char>(start & -WORD),
             8 * start,
             member == 0 ? params.rest_mask : 0,
             member * WORD,
             group * WORD,
             (own << params.conflicts_log2) / WARP * group * WORD};
  target = moved(job, target, {0, 0, own, 0});

  // A group shares a row only where one turn takes them all.
  R::State state = merge_over_lanes<R>(row.reduce(), group);
  Unsettled<R, u64> unsettled;
  ROLLED for (u32 number = member == 0 ? own : rows; number < rows; state = row.reduce()) {
    unsettled.write<Expect::DIRECT_RESULT>(job, state, target, number / WARP);
    if ((number += WARP) >= rows)
      break;
    row.start += WARP * params.step;
    target = moved(job, target, {0, 0, WARP, 0});
  }
  return unsettled;
}

DEVICE Unsettled<R, u64> reduce_stretch(const ShortRowsParams &params, Stretch<E> &stretch, u32 lead, u32 rows,
                                        const Target &target) {
  if (HAS_BRANCH<Branch::Several> && params.branch == u32(Branch::Several))
    return Batches<R, true>(params, stretch, lead, rows, target).reduce();
  if (HAS_BRANCH<Branch::Tiny> && params.branch == u32(Branch::Tiny))
    return Batches<R, false>(params, stretch, lead, rows, target).reduce();
  return reduce_in_turns(params, stretch, lead, rows, target);
}

KERNEL(const __grid_constant__ ShortRowsParams launched, char *) {
  // CONVERTS says whether the plan sends results of another type here. If not, a copy keeps that code out of the loop.
  ShortRowsParams params = launched;
  params.job.converts &= CONVERTS;
  __shared__ Stretch<E> stretches[NARROW_BLOCK / WARP];
  const Job &job = params.job;
  const u32 warp = warp_in_block();
  u32 number = blockIdx.x * u32(NARROW_BLOCK / WARP) + warp;
  if (number >= params.warps)
    return;
  const u64 first_row = u64(take_digit(number, params.stretches)) * params.rows;
  const Place place = {0, 0, first_row, number};
  const u32 rows = lesser<u64>(job.outer.results.value - first_row, params.rows);
  const u64 origin = job.data + place.batch * job.batch.stride + first_row * params.step;
  const u32 lead = origin % CHUNK_BYTES;
  Stretch<E> &stretch = stretches[warp];
  stretch.fill(job, origin - lead, lead, lead + (rows - 1) * params.step + params.row_bytes);

  const auto unsettled = reduce_stretch(params, stretch, lead, rows, target_of(job, place, full_counts(job)));
  unsettled.redo(
      job, [&] { return result_at(job, place) + (lane_in_warp() >> params.group_log2); }, WARP >> params.group_log2);
}
