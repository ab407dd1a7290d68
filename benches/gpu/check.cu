#include "check.h"
#include "data.h"
#include "memory.h"
#include <algorithm>
#include <cmath>
#include <cuda_fp16.h>
#include <sstream>

using int128 = __int128;
using uint128 = unsigned __int128;

__device__ double load(const char *at, matreduce_dtype dtype) {
  switch (dtype) {
  case MATREDUCE_F64:
    return *reinterpret_cast<const double *>(at);
  case MATREDUCE_F32:
    return *reinterpret_cast<const float *>(at);
  case MATREDUCE_F16:
    return __half2float(*reinterpret_cast<const __half *>(at));
  case MATREDUCE_U64:
    return double(*reinterpret_cast<const uint64_t *>(at));
  default:
    return *reinterpret_cast<const uint8_t *>(at);
  }
}

__device__ uint128 to_fixed_point(double value) {
  double scaled = fabs(value) * (1 << (FRACTION_BITS - 64)), high = floor(scaled);
  uint128 magnitude = uint128(uint64_t(high)) << 64 | uint64_t((scaled - high) * 0x1p64);
  return value < 0 ? -magnitude : magnitude;
}

__device__ int top_bit(uint128 x) { return x >> 64 ? 127 - __clzll(uint64_t(x >> 64)) : 63 - __clzll(uint64_t(x)); }

// The exponent of the last place of a number of this type whose first place has the exponent `first`.
__device__ int last_place(matreduce_dtype dtype, int first) {
  return dtype == MATREDUCE_F64   ? first - 52
         : dtype == MATREDUCE_F32 ? first - 23
         : dtype == MATREDUCE_F16 ? max(first - 10, -24)
                                  : 0;
}

// total / count by long division, rounded to the nearest number of the type, ties to even.
__device__ double rounded_mean(int128 total, size_t count, matreduce_dtype dtype) {
  if (total == 0)
    return 0;
  uint128 dividend = total < 0 ? -total : total;
  int shift = 125 - top_bit(dividend), exponent = -FRACTION_BITS - shift;
  dividend <<= shift;
  uint128 quotient = dividend / count;
  quotient |= quotient * count != dividend;
  int last = last_place(dtype, top_bit(quotient) + exponent), dropped = min(last - exponent, 127);
  uint128 kept = quotient >> dropped, rest = quotient - (kept << dropped), half = uint128(1) << (dropped - 1);
  kept += rest > half || (rest == half && kept % 2);
  return ldexp(double(uint64_t(kept)), last) * (total < 0 ? -1 : 1);
}

struct Tally {
  uint128 total = 0; // may wrap on the way: only the final sum has to fit
  double max = -INFINITY;
  int64_t index = -1;

  __device__ void merge(const Tally &other) {
    total += other.total;
    if (other.max > max || (other.max == max && other.index < index)) {
      max = other.max;
      index = other.index;
    }
  }
};

// The elements of one result.
struct Box {
  size_t matrix, channel, top, left, rows, cols;

  __device__ Box(const Case &c, size_t result) {
    size_t cell = result / c.channels, line = cell / c.out_cols;
    size_t row = line % c.out_rows * c.stride, col = cell % c.out_cols * c.stride; // counted from the padding's edge
    matrix = line / c.out_rows;
    channel = result % c.channels;
    top = max(row, c.pad) - c.pad;
    left = max(col, c.pad) - c.pad;
    rows = min(row + c.box_rows - c.pad, c.rows) - top;
    cols = min(col + c.box_cols - c.pad, c.cols) - left;
  }
};

struct Finding {
  double got, want;
  int64_t got_index, want_index;
};

struct Verdict {
  unsigned long long wrong, first;
  Finding finding;
};

// Each of `samples` results is tallied in `parts` parts, so that a few large results still occupy the whole GPU.
struct Reference {
  Case c;
  const char *input, *values;
  const int64_t *indices;
  Layout layout;
  Rigour rigour;
  size_t samples, parts;
  Verdict *verdict;
  Tally *tallies;

  __device__ size_t result(size_t sample) const {
    return samples == c.results() ? sample : sample * (c.results() - 1) / (samples - 1);
  }

  __device__ Tally tally(const Box &box, size_t part) const {
    Tally all;
    for (size_t i = part; i < box.rows * box.cols; i += parts) {
      size_t row = box.top + i / box.cols, col = box.left + i % box.cols;
      size_t element = (box.matrix * c.rows + row) * c.pitch + col * c.channels + box.channel;
      double value = load(input + element * size_of(c.dtype), c.dtype);
      int64_t index = c.scope == Scope::rows ? col : c.scope == Scope::cols ? row : row * c.cols + col;
      all.merge({to_fixed_point(value), c.op == MATREDUCE_MAX_ABS ? fabs(value) : value, index});
    }
    return all;
  }

  __device__ bool is_right(size_t sample, Finding &found) const {
    size_t at = result(sample);
    Box box(c, at);
    Tally all = parts == 1 ? tally(box, 0) : Tally{};
    for (size_t part = 0; parts > 1 && part < parts; part++)
      all.merge(tallies[sample * parts + part]);

    size_t count = box.rows * box.cols;
    bool mean = c.op == MATREDUCE_MEAN, indexed = c.indices && rigour == Rigour::exact;
    found.got = load(values + at * layout.stride_bytes + layout.offset_bytes, layout.dtype);
    found.got /= layout.undivided ? count : 1;
    found.want = mean ? rounded_mean(all.total, count, c.out_dtype) : all.max;
    found.got_index = indexed ? indices[at] : -1;
    found.want_index = indexed ? all.index : -1;
    if (rigour == Rigour::exact || !mean)
      return found.got == found.want && found.got_index == found.want_index;
    double tolerance = c.out_dtype == MATREDUCE_U8 ? 1 : (fabs(found.want) + rsqrt(double(count))) / 256;
    return count < c.box_area() || fabs(found.got - found.want) <= tolerance;
  }
};

__device__ size_t thread_number() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

__global__ void tally_parts(Reference r) {
  if (size_t i = thread_number(); i < r.samples * r.parts)
    r.tallies[i] = r.tally(Box(r.c, r.result(i / r.parts)), i % r.parts);
}

__global__ void count_wrong(Reference r) {
  Finding found;
  if (size_t sample = thread_number(); sample < r.samples && !r.is_right(sample, found)) {
    atomicAdd(&r.verdict->wrong, 1);
    atomicMin(&r.verdict->first, sample);
  }
}

__global__ void describe_first_wrong(Reference r) {
  if (r.verdict->wrong) {
    r.is_right(r.verdict->first, r.verdict->finding);
    r.verdict->first = r.result(r.verdict->first);
  }
}

void check(const Case &c, const char *input, const char *values, Layout layout, Rigour rigour, const Setup &setup) {
  constexpr size_t MAX_READS = size_t(1) << 32, MAX_TALLIES = 1 << 20, BLOCK = 256;
  size_t samples = std::min(c.results(), std::max<size_t>(MAX_READS / c.box_area(), 2));
  size_t parts = std::clamp<size_t>(MAX_TALLIES / samples, 1, std::sqrt(c.box_area()));
  Verdict *on_device = reinterpret_cast<Verdict *>(setup.workspace);
  Tally *tallies = reinterpret_cast<Tally *>(setup.workspace + 256);
  Reference reference{c, input, values, setup.indices, layout, rigour, samples, parts, on_device, tallies};

  Verdict verdict{0, ~0ull, {}};
  require(cudaMemcpyAsync(on_device, &verdict, sizeof verdict, cudaMemcpyDefault, setup.stream));
  if (parts > 1)
    tally_parts<<<(samples * parts + BLOCK - 1) / BLOCK, BLOCK, 0, setup.stream>>>(reference);
  count_wrong<<<(samples + BLOCK - 1) / BLOCK, BLOCK, 0, setup.stream>>>(reference);
  describe_first_wrong<<<1, 1, 0, setup.stream>>>(reference);
  require(cudaGetLastError());
  require(cudaMemcpyAsync(&verdict, on_device, sizeof verdict, cudaMemcpyDefault, setup.stream));
  require(cudaStreamSynchronize(setup.stream));
  if (verdict.wrong == 0)
    return;

  std::ostringstream text;
  text.precision(17);
  text << verdict.wrong << " of " << samples << " results are wrong; result " << verdict.first << " is "
       << verdict.finding.got << ", expected " << verdict.finding.want;
  if (verdict.finding.want_index >= 0)
    text << "; its index is " << verdict.finding.got_index << ", expected " << verdict.finding.want_index;
  throw std::runtime_error(text.str());
}
