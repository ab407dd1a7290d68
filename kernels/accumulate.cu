// Reads a part once for its accumulators: the max and the min with their indices, the NaNs, and the exact sum.
//
// A thread stays with one lane, and takes its elements a batch at a time. A block adds its sums to the results' digits
// with atomics, which integers allow in any order. The last block of a group merges the findings, and reports.
#include "arrival.cuh"
#include "running_sums.cuh"

using R = REDUCER;
using Word = R::Word;
using Batch = R::Batch;

// A batch is some chunks, each as many elements as one vector load takes.
constexpr int CHUNK = CHUNK_BYTES / sizeof(R::Element), CHUNKS = R::BATCH / CHUNK;
constexpr u32 WHOLE_BATCH = ~0u >> (32 - R::BATCH);

// Where a batch's elements lie along their line. A team's threads take turns by chunk where the line is contiguous,
// and by element elsewhere, so that neighbours in a warp read neighbours in memory.
struct Spacing {
  int chunks, elements;

  DEVICE int of(u32 i) const { return i / CHUNK * chunks + i % CHUNK * elements; }
};

DEVICE Word element(const Batch &words, int i) { return R::slot(words[i / R::PER_WORD], i); }

DEVICE void load_vectors(Batch &words, const char *at, Spacing spacing) {
  uint4 chunks[CHUNKS];
  UNROLLED for (int i = 0; i < CHUNKS; i++) chunks[i] =
      __ldcs(reinterpret_cast<const uint4 *>(at + i * spacing.chunks * sizeof(R::Element)));
  memcpy(words, chunks, sizeof chunks);
}

// The elements that the mask leaves out become zero.
DEVICE void load_elements(Batch &words, const char *at, Spacing spacing, i64 stride, u32 wanted) {
  const u64 to_element = u64(spacing.elements) * stride,
            to_chunk = u64(spacing.chunks - spacing.of(CHUNK - 1)) * stride;
  UNROLLED for (int i = 0; i < R::BATCH; i++) {
    const Word bits = wanted >> i & 1 ? __ldg(reinterpret_cast<const R::Element *>(at)) : 0;
    words[i / R::PER_WORD] = i % R::PER_WORD ? words[i / R::PER_WORD] | bits << i % R::PER_WORD * R::BITS : bits;
    at = opaque(at + ((i + 1) % CHUNK ? to_element : to_chunk));
  }
}

// One bit for each of a batch's elements.
template <class Test> DEVICE u32 mask_of(Test test) {
  u32 mask = 0;
  UNROLLED for (int i = 0; i < R::BATCH; i++) mask |= test(i) ? 1u << i : 0;
  return mask;
}

struct Range {
  Word highest, lowest;
};

DEVICE Range range_of_keys(const Batch &words, Word signs, u32 mask) {
  Range range = {0, R::ALL};
  UNROLLED for (int i = 0; i < R::BATCH; i++) {
    const Word key = R::slot(R::keys(words[i / R::PER_WORD], signs), i);
    if (mask >> i & 1)
      range = {greater(range.highest, key), lesser(range.lowest, key)};
  }
  return range;
}

DEVICE bool beats(Candidate a, Candidate b) { return a.key > b.key || (a.key == b.key && a.index < b.index); }

DEVICE Findings operator+(const Findings &a, const Findings &b) {
  return {beats(b.max, a.max) ? b.max : a.max, beats(b.min, a.min) ? b.min : a.min, lesser(a.first_nan, b.first_nan),
          a.nans + b.nans};
}

DEVICE Findings no_findings() { return {{0, INT64_MAX}, {0, INT64_MAX}, INT64_MAX, 0}; }

// The top bits of the best keys that any of a lane's threads in this block has met.
struct Bars {
  u32 max, min;
};

// All that a thread knows of its elements. Few batches reach a bar, so the findings stay in shared memory.
struct Tally {
  Findings &findings;
  Bars &lane_bars;
  // As they were when this thread last reached them.
  Bars bars;
  R running;

  // The mask says which elements are real. `index_at(i)` gives one's index, which rises with i.
  template <class IndexAt> DEVICE void add(Batch &words, u32 real, Word signs, IndexAt index_at, LongSum &sum) {
    if (real != WHOLE_BATCH || reaches_bars(words, signs))
      examine(words, real, signs, index_at);
    running.add(words, signs, sum);
  }

private:
  DEVICE static u32 top_of(Word key) { return key >> (8 * sizeof(Word) - 32); }

  // Infinities and NaNs always do, since their keys lie beyond all others.
  DEVICE bool reaches_bars(const Batch &words, Word signs) const {
    u32 highest = 0, lowest = ~0u;
    UNROLLED for (int i = 0; i < R::BATCH; i++) {
      const u32 top = top_of(R::slot(R::keys(words[i / R::PER_WORD], signs), i));
      highest = greater(highest, top);
      lowest = lesser(lowest, top);
    }
    return highest >= bars.max || (lowest ^ top_of(R::ALL)) >= bars.min;
  }

  // Updates the findings, and leaves only the finite elements.
  template <class IndexAt> DEVICE void examine(Batch &words, u32 real, Word signs, IndexAt index_at) {
    const auto first_index = [&](u32 mask) { return index_at(__ffs(mask) - 1); };
    Range range = range_of_keys(words, signs, WHOLE_BATCH);
    const bool all_finite = R::is_finite(R::bits(range.highest, signs)) && R::is_finite(R::bits(range.lowest, signs));
    if (const u32 nans = all_finite ? 0 : mask_of([&](int i) { return R::is_nan(element(words, i)); })) {
      findings.first_nan = lesser(findings.first_nan, first_index(nans));
      findings.nans += __popc(nans);
      real &= ~nans;
    }
    if (real != WHOLE_BATCH)
      range = range_of_keys(words, signs, real);

    // Only an element that may win is looked for.
    const auto offer = [&](Candidate &best, u32 &bar, u32 &lane_bar, Word key, Word bits) {
      const u32 top = top_of(key);
      if (top > bar)
        bar = greater(top, atomicMax(&lane_bar, top));
      if (top < bar || !beats({key, first_index(real)}, best))
        return;
      const Candidate found = {key, first_index(real & mask_of([&](int i) { return element(words, i) == bits; }))};
      if (beats(found, best))
        best = found;
    };
    if (real) {
      offer(findings.max, bars.max, lane_bars.max, range.highest, R::bits(range.highest, signs));
      offer(findings.min, bars.min, lane_bars.min, range.lowest ^ R::ALL, R::bits(range.lowest, signs));
    }

    if (!all_finite) {
      UNROLLED for (int i = 0; i < R::BATCH; i++) words[i / R::PER_WORD] &=
          R::is_finite(element(words, i)) ? ~Word(0) : ~(R::ALL << i % R::PER_WORD * R::BITS);
    }
  }
};

// Takes the batches of one thread of a team, from the lane that starts at `origin`.
DEVICE void walk(const AccumulateParams &params, const char *origin, int team, int thread, Tally tally, LongSum &sum) {
  const Steps &along = params.along, &lines = params.lines;
  const int width = params.team_threads;
  const Spacing spacing = {width * CHUNK, params.is_contiguous ? 1 : width};
  const int own_start = params.is_contiguous ? thread * CHUNK : thread;
  ROLLED for (int line = team / params.rounds, round = team % params.rounds; line < int(lines.len);) {
    const char *start = origin + line * lines.stride;
    // Chunks are aligned, so the first may begin before its line.
    const int phase = params.is_contiguous ? reinterpret_cast<u64>(start) % CHUNK_BYTES / sizeof(R::Element) : 0;
    const int first = round * width * R::BATCH + own_start - phase, left = int(along.len) - first;
    u32 real = WHOLE_BATCH;
    if (first < 0 || left <= spacing.of(R::BATCH - 1))
      real = mask_of([&](int i) { return spacing.of(i) < left; }) & ~0u << greater(-first, 0);
    if (real) {
      Batch words;
      if (params.is_contiguous && real == WHOLE_BATCH)
        load_vectors(words, start + first * i64(sizeof(R::Element)), spacing);
      else
        load_elements(words, start + first * along.stride, spacing, along.stride, real);
      const auto index_at = [&](u32 i) {
        return line * lines.index_weight + (first + spacing.of(i)) * along.index_weight;
      };
      tally.add(words, real, params.signs, index_at, sum);
    }
    round += params.round_step;
    line += params.line_step + (round >= params.rounds);
    round -= round >= params.rounds ? params.rounds : 0;
  }
  tally.running.flush(sum);
}

// Gives the first thread of each lane the total of the lane's threads. The whole block calls it.
template <class T> DEVICE T total_over_lane(T (&of_thread)[ACCUMULATE_BLOCK], u32 lanes) {
  T &own = of_thread[threadIdx.x];
  ROLLED for (u32 distance = lanes << (31 - __clz((ACCUMULATE_BLOCK - 1) / lanes)); distance >= lanes; distance /= 2) {
    __syncthreads();
    if (threadIdx.x < distance && threadIdx.x + distance < ACCUMULATE_BLOCK)
      own = own + of_thread[threadIdx.x + distance];
  }
  __syncthreads();
  return own;
}

// Adds the block's sums to `digits`, which only each real lane's first thread has. They are carried on the way, so
// that any number of blocks cannot overflow a digit.
DEVICE void add_to_digits(const LongSum &sum, u32 lanes, i64 *digits) {
  __shared__ i64 of_thread[ACCUMULATE_BLOCK];
  __shared__ int first, end;
  if (threadIdx.x == 0)
    first = SUM_DIGITS, end = 0;
  __syncthreads();
  atomicMin(&first, sum.first);
  atomicMax(&end, sum.end);
  __syncthreads();
  i64 carried = 0;
  ROLLED for (int i = first; i <= end; i++) {
    of_thread[threadIdx.x] = sum.digit(i);
    carried += i < end ? total_over_lane(of_thread, lanes) : 0;
    if (const i64 digit = i < end ? i64(u32(carried)) : carried; digits && digit)
      atomicAdd(reinterpret_cast<unsigned long long *>(digits + i), digit);
    carried >>= 32;
  }
}

DEVICE Findings load_findings(const Findings *findings) {
  uint4 chunks[sizeof(Findings) / sizeof(uint4)];
  const uint4 *from = reinterpret_cast<const uint4 *>(findings);
  UNROLLED for (uint4 &chunk : chunks) chunk = __ldcg(from++);
  return bit_cast<Findings>(chunks);
}

extern "C" __global__ void __launch_bounds__(ACCUMULATE_BLOCK, ACCUMULATE_BLOCKS)
    KERNEL_NAME(const __grid_constant__ AccumulateParams params, char *scratch) {
  const u32 first_lane = blockIdx.x % params.groups * params.group_lanes, rest = blockIdx.x / params.groups;
  const u32 part = rest % params.parts, matrix = rest / params.parts;
  const u32 lanes = lesser(params.group_lanes, params.lanes - first_lane),
            first_result = matrix * params.lanes + first_lane;
  const u32 lane = threadIdx.x % lanes, member = threadIdx.x / lanes, team = member / params.team_threads;

  __shared__ Findings of_thread[ACCUMULATE_BLOCK];
  __shared__ Bars of_lane[ACCUMULATE_LANES];
  Findings &own = of_thread[threadIdx.x] = no_findings();
  if (member == 0)
    of_lane[lane] = {0, 0};
  __syncthreads();
  LongSum sum;
  if (team < params.teams) {
    const u64 origin = params.data + (first_lane + lane) * params.lane_stride + matrix * params.matrix_stride;
    walk(params, reinterpret_cast<const char *>(origin), part * params.teams + team, member % params.team_threads,
         {own, of_lane[lane], {0, 0}, {}}, sum);
  }

  i64 *digits = reinterpret_cast<i64 *>(scratch) + first_result * SUM_DIGITS;
  Findings *of_parts = reinterpret_cast<Findings *>(scratch + params.findings_offset) + first_result * params.parts;
  add_to_digits(sum, lanes, member == 0 ? digits + lane * SUM_DIGITS : nullptr);
  Findings findings = total_over_lane(of_thread, lanes);
  if (member == 0)
    of_parts[part * lanes + lane] = findings;
  if (!is_last_to_arrive(reinterpret_cast<u32 *>(scratch + params.counters_offset) + first_result, params.parts))
    return;

  const u32 threads = ACCUMULATE_BLOCK / lanes * lanes;
  findings = no_findings();
  ROLLED for (u32 i = threadIdx.x; threadIdx.x < threads && i < params.parts * lanes; i += threads) findings =
      findings + load_findings(of_parts + i);
  own = findings;
  findings = total_over_lane(of_thread, lanes);
  Report *reports = reinterpret_cast<Report *>(params.reports) + first_result;
  if (member == 0) {
    findings.max.key = R::bits(findings.max.key, params.signs);
    findings.min.key = R::bits(findings.min.key ^ R::ALL, params.signs);
    reports[lane].findings = findings;
  }
  ROLLED for (u32 i = threadIdx.x; i < lanes * SUM_DIGITS; i += ACCUMULATE_BLOCK) {
    reports[i / SUM_DIGITS].digits[i % SUM_DIGITS] = __ldcg(digits + i);
    digits[i] = 0;
  }
}
