#include "check.h"
#include "memory.h"

constexpr size_t CHECK_WORK = size_t(1) << 31; // twice the elements of 1 GiB of bytes
constexpr size_t MAX_TALLIES = 1 << 18, BLOCK = 128;
static_assert(256 + MAX_TALLIES * sizeof(SquaresTally) <= CHECK_WORKSPACE);

struct Verdict {
  unsigned long long wrong, first;
  Finding finding;
};

// Each result is tallied in `parts` parts, so that a few large results still occupy the whole GPU.
template <class AnyTally> struct Check {
  Reference<AnyTally> reference;
  size_t parts;
  Verdict *verdict;
  AnyTally *tallies;

  __device__ AnyTally tally(size_t result, size_t part) const {
    return reference.tally(Box(reference.c, result), part, parts, SIZE_MAX);
  }

  __device__ Finding judge(size_t sample) const {
    size_t result = reference.result(sample);
    AnyTally all = parts == 1 ? tally(result, 0) : tallies[sample * parts];
    for (size_t part = 1; part < parts; part++)
      all.merge(tallies[sample * parts + part]);
    return reference.judge(result, all);
  }
};

__device__ size_t thread_number() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class AnyTally> __global__ void tally_parts(Check<AnyTally> check) {
  if (size_t i = thread_number(); i < check.reference.samples * check.parts)
    check.tallies[i] = check.tally(check.reference.result(i / check.parts), i % check.parts);
}

template <class AnyTally> __global__ void count_wrong(Check<AnyTally> check) {
  if (size_t sample = thread_number(); sample < check.reference.samples && !check.judge(sample).right) {
    atomicAdd(&check.verdict->wrong, 1);
    atomicMin(&check.verdict->first, sample);
  }
}

template <class AnyTally> __global__ void describe_first_wrong(Check<AnyTally> check) {
  if (check.verdict->wrong)
    check.verdict->finding = check.judge(check.verdict->first);
}

template <class AnyTally>
static void check_op(const Case &c, matreduce_op op, const char *input, const char *values, Layout layout,
                     Rigour rigour, const Setup &setup) {
  size_t samples = Reference<AnyTally>::affordable(c, CHECK_WORK);
  size_t parts = std::clamp<size_t>(MAX_TALLIES / samples, 1, std::sqrt(c.box_area()));
  Verdict *on_device = reinterpret_cast<Verdict *>(setup.workspace);
  auto tallies = reinterpret_cast<AnyTally *>(setup.workspace + 256);
  Check<AnyTally> check{{c, op, input, values, setup.indices, layout, rigour, samples}, parts, on_device, tallies};

  Verdict verdict{0, ~0ull, {}};
  require(cudaMemcpyAsync(on_device, &verdict, sizeof verdict, cudaMemcpyDefault, setup.stream));
  if (parts > 1)
    tally_parts<<<(samples * parts + BLOCK - 1) / BLOCK, BLOCK, 0, setup.stream>>>(check);
  count_wrong<<<(samples + BLOCK - 1) / BLOCK, BLOCK, 0, setup.stream>>>(check);
  describe_first_wrong<<<1, 1, 0, setup.stream>>>(check);
  require(cudaGetLastError());
  require(cudaMemcpyAsync(&verdict, on_device, sizeof verdict, cudaMemcpyDefault, setup.stream));
  require(cudaStreamSynchronize(setup.stream));
  if (verdict.wrong)
    throw check.reference.complaint(verdict.wrong, verdict.finding);
}

void check(const Case &c, const char *input, const char *values, Layout layout, Rigour rigour, const Setup &setup) {
  for (size_t i = 0; i < c.op_count; i++) {
    auto function = needs_squares(c.ops[i]) ? check_op<SquaresTally> : check_op<Tally>;
    function(c, c.ops[i], input, values + c.start_of(i, layout.stride_bytes), layout, rigour, setup);
  }
}

__global__ void add_hashes(const uint64_t *words, size_t bytes, unsigned long long *total) {
  unsigned long long sum = 0;
  for (size_t i = thread_number(); i * 8 < bytes; i += size_t(gridDim.x) * blockDim.x) {
    unsigned surplus_bits = 8 * unsigned(std::max(i * 8 + 8, bytes) - bytes);
    sum += random_bits(random_bits(i) + (words[i] << surplus_bits));
  }
  atomicAdd(total, sum);
}

uint64_t digest(const Case &c, const char *values, const Setup &setup) {
  auto on_device = reinterpret_cast<unsigned long long *>(setup.workspace);
  auto add = [&](const void *data, size_t bytes) {
    add_hashes<<<1024, 256, 0, setup.stream>>>(static_cast<const uint64_t *>(data), bytes, on_device);
    require(cudaGetLastError());
  };
  uint64_t total;
  require(cudaMemsetAsync(on_device, 0, sizeof total, setup.stream));
  add(values, c.values_bytes(size_of(c.out_dtype)));
  if (c.indices)
    add(setup.indices, c.results() * sizeof(int64_t));
  require(cudaMemcpyAsync(&total, on_device, sizeof total, cudaMemcpyDefault, setup.stream));
  require(cudaStreamSynchronize(setup.stream));
  return total;
}
