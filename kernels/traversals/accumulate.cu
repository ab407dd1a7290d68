// Reads a part once for its accumulators: the max and the min with their indices, the NaNs, and the exact sum.
//
// A thread stays with one channel, and takes its elements a batch at a time. A block adds its sums to the results'
// digits with atomics, which integers allow in any order. The last block of a group merges the findings, and reports.
#include "blocks/arrival.cuh"
#include "blocks/entry.cuh"
#include "blocks/reader.cuh"

using E = R::Element;

// A batch is CHUNKS_PER_THREAD chunks' worth of elements.
constexpr int SLOTS = Chunk<E>::SLOTS, BATCH = CHUNKS_PER_THREAD * SLOTS;
constexpr u32 WHOLE_BATCH = ~0u >> (32 - BATCH);
using Batch = Chunks<E, CHUNKS_PER_THREAD, MaskedValues>;

// Where a batch's elements lie along their line. A team's threads take turns by chunk where the line is contiguous,
// and by element elsewhere, so that neighbours in a warp read neighbours in memory.
struct Spacing {
  int chunks, elements;

  DEVICE int of(u32 i) const { return i / SLOTS * chunks + i % SLOTS * elements; }
};

DEVICE Batch read_vectors(const char *at, Spacing spacing) {
  return read_chunks<E, CHUNKS_PER_THREAD>(0, MaskedValues{WHOLE_BATCH},
                                           [&](int i) { return at + i * spacing.chunks * sizeof(E); });
}

DEVICE Batch read_strided(const char *at, Spacing spacing, i64 stride, MaskedValues values) {
  const u64 to_element = u64(spacing.elements) * stride,
            to_chunk = u64(spacing.chunks - spacing.of(SLOTS - 1)) * stride;
  return read_elements<E, BATCH, SLOTS_PER_WORD<E>>(
      0, values, [&](int i) { return advance(at, (i + 1) % SLOTS ? to_element : to_chunk); });
}

// Takes the batches of one thread of a team, from the channel that starts at `origin`.
DEVICE void walk(const AccumulateParams &params, const char *origin, int team, int thread, R summary) {
  const Steps &along = params.along, &lines = params.lines;
  const int width = params.team_threads;
  const Spacing spacing = {width * SLOTS, params.is_contiguous ? 1 : width};
  const int own_start = params.is_contiguous ? thread * SLOTS : thread;
  ROLLED for (int line = team / params.rounds, round = team % params.rounds; line < int(lines.len);) {
    const char *start = origin + line * lines.stride;
    // Chunks are aligned, so the first may begin before its line.
    const int phase = params.is_contiguous ? reinterpret_cast<u64>(start) % CHUNK_BYTES / sizeof(E) : 0;
    const int first = round * width * BATCH + own_start - phase, left = int(along.len) - first;
    u32 real = WHOLE_BATCH;
    if (first < 0 || left <= spacing.of(BATCH - 1)) {
      real = 0;
      UNROLLED for (int i = 0; i < BATCH; i++) real |= spacing.of(i) < left ? 1u << i : 0;
      real &= ~0u << greater(-first, 0);
    }
    if (real) {
      Batch batch = params.is_contiguous && real == WHOLE_BATCH
                        ? read_vectors(start + first * i64(sizeof(E)), spacing)
                        : read_strided(start + first * along.stride, spacing, along.stride, {real});
      summary.add(batch,
                  [&](u32 i) { return line * lines.index_weight + (first + spacing.of(i)) * along.index_weight; });
    }
    round += params.round_step;
    line += params.line_step + (round >= params.rounds);
    round -= round >= params.rounds ? params.rounds : 0;
  }
  summary.flush();
}

// Gives the first thread of each channel the total of the channel's threads. The whole block calls it.
template <class T> DEVICE T total_over_channel(T (&of_thread)[WIDE_BLOCK], u32 channels) {
  T &own = of_thread[threadIdx.x];
  ROLLED for (u32 distance = channels << (31 - __clz((WIDE_BLOCK - 1) / channels)); distance >= channels;
              distance /= 2) {
    __syncthreads();
    if (threadIdx.x < distance && threadIdx.x + distance < WIDE_BLOCK)
      own = own + of_thread[threadIdx.x + distance];
  }
  __syncthreads();
  return own;
}

// Adds the block's sums to `digits`, which only each real channel's first thread has. They are carried on the way, so
// that any number of blocks cannot overflow a digit.
DEVICE void add_to_digits(const Kulisch &sum, u32 channels, i64 *digits) {
  __shared__ i64 of_thread[WIDE_BLOCK];
  __shared__ int first, end;
  if (threadIdx.x == 0)
    first = SUM_DIGITS, end = 0;
  __syncthreads();
  atomicMin(&first, sum.used.first);
  atomicMax(&end, sum.used.end);
  __syncthreads();
  i64 carried = 0;
  ROLLED for (int i = first; i <= end; i++) {
    of_thread[threadIdx.x] = sum.digit(i);
    carried += i < end ? total_over_channel(of_thread, channels) : 0;
    if (const i64 digit = i < end ? i64(u32(carried)) : carried; digits && digit)
      atomicAdd(reinterpret_cast<unsigned long long *>(digits + i), digit);
    carried >>= 32;
  }
}

// Past the L1 cache, since other blocks have written them.
DEVICE Findings load_findings(const Findings *findings) {
  uint4 chunks[sizeof(Findings) / sizeof(uint4)];
  const uint4 *from = reinterpret_cast<const uint4 *>(findings);
  UNROLLED for (uint4 &chunk : chunks) chunk = __ldcg(from++);
  return bit_cast<Findings>(chunks);
}

KERNEL(const __grid_constant__ AccumulateParams params, char *scratch) {
  const u32 first_channel = blockIdx.x % params.groups * params.group_channels, rest = blockIdx.x / params.groups;
  const u32 part = rest % params.parts, matrix = rest / params.parts;
  const u32 channels = lesser(params.group_channels, params.channels - first_channel),
            first_result = matrix * params.channels + first_channel;
  const u32 channel = threadIdx.x % channels, member = threadIdx.x / channels, team = member / params.team_threads;

  __shared__ Findings of_thread[WIDE_BLOCK];
  __shared__ Thresholds of_channel[ACCUMULATE_CHANNELS];
  Findings &own = of_thread[threadIdx.x] = no_findings();
  if (member == 0)
    of_channel[channel] = {0, 0};
  __syncthreads();
  Spill spill;
  if (team < params.teams) {
    const u64 origin = params.data + (first_channel + channel) * params.channel_stride + matrix * params.matrix_stride;
    walk(params, reinterpret_cast<const char *>(origin), part * params.teams + team, member % params.team_threads,
         R(params.signs, own, of_channel[channel], spill));
  }

  i64 *digits = reinterpret_cast<i64 *>(scratch) + first_result * SUM_DIGITS;
  Findings *of_parts = reinterpret_cast<Findings *>(scratch + params.findings_offset) + first_result * params.parts;
  add_to_digits(spill.sum, channels, member == 0 ? digits + channel * SUM_DIGITS : nullptr);
  Findings findings = total_over_channel(of_thread, channels);
  if (member == 0)
    of_parts[part * channels + channel] = findings;
  if (!is_last_to_arrive(reinterpret_cast<u32 *>(scratch + params.counters_offset) + first_result, params.parts))
    return;

  const u32 threads = WIDE_BLOCK / channels * channels;
  findings = no_findings();
  ROLLED for (u32 i = threadIdx.x; threadIdx.x < threads && i < params.parts * channels; i += threads) findings =
      findings + load_findings(of_parts + i);
  own = findings;
  findings = total_over_channel(of_thread, channels);
  Report *reports = reinterpret_cast<Report *>(params.reports) + first_result;
  if (member == 0)
    reports[channel].findings = R::reported(findings, params.signs);
  ROLLED for (u32 i = threadIdx.x; i < channels * SUM_DIGITS; i += WIDE_BLOCK) {
    reports[i / SUM_DIGITS].digits[i % SUM_DIGITS] = __ldcg(digits + i);
    digits[i] = 0;
  }
}
