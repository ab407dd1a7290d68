#include "bench.h"
#include "data.h"
#include "floor.h"
#include "timing.h"
#include <algorithm>
#include <cmath>
#include <optional>

constexpr size_t GIB = size_t(1) << 30;
constexpr int POISON = 0x5a; // fills the outputs beforehand, so that a result left unwritten is wrong

Bench::Bench() {
  require(cudaStreamCreateWithFlags(&setup_.stream, cudaStreamNonBlocking));
  workspace_.reserve(GIB / 4);
  setup_.workspace = workspace_.data();
  setup_.workspace_bytes = workspace_.bytes();
}

void Bench::prepare(const Case &c) {
  bool lost = input_.reserve(std::max(c.input_bytes(), GIB));
  values_.reserve(std::max(c.results() * MAX_RESULT_BYTES, GIB));
  indices_.reserve((c.indices ? c.results() : 1) * sizeof(int64_t));
  setup_.indices = reinterpret_cast<int64_t *>(indices_.data());
  std::tuple wanted{c.dtype, c.cancels ? c.pitch : 0};
  if (lost || wanted != filled_with_)
    fill(c, input_.data(), input_.bytes(), setup_.stream);
  filled_with_ = wanted;
}

std::pair<double, double> Bench::floor() {
  Case floats{};
  floats.dtype = MATREDUCE_F32;
  prepare(floats);
  return {best_read(input_.data(), values_.data(), GIB, setup_.stream),
          best_copy(input_.data(), values_.data(), GIB, setup_.stream)};
}

void Bench::copy(void *to, const void *from, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, setup_.stream));
}

// Inputs smaller than the buffer take turns, so that none is still in the L2 cache. The last call reads the first.
double Bench::time_on_device(const Case &c, const Method &method) {
  size_t spacing = (c.input_bytes() + 511) / 512 * 512;
  size_t inputs = c.cancels ? 1 : std::max<size_t>(input_.bytes() / spacing, 1);
  const char *first = input_.data() + c.offset * size_of(c.dtype);
  return time_queued(setup_.stream, [&](size_t left) { method.call(first + left % inputs * spacing, values_.data()); });
}

// A method that takes only device memory pays for the copies.
double Bench::time_from_host(const Case &c, const Method &method, bool takes_host_memory) {
  size_t offset = c.offset * size_of(c.dtype), result_bytes = c.results() * method.layout.stride_bytes;
  std::vector<char> results(result_bytes, POISON);
  Buffer host_input = c.timing == Timing::pageable ? pageable_buffer(c.input_bytes())
                      : c.timing == Timing::pinned ? pinned_buffer(c.input_bytes())
                                                   : nullptr;
  if (host_input)
    copy(host_input.get(), input_.data(), c.input_bytes());
  require(cudaStreamSynchronize(setup_.stream));

  auto call = [&] {
    if (takes_host_memory)
      return method.call((host_input ? host_input.get() : input_.data()) + offset, results.data());
    if (host_input)
      copy(input_.data(), host_input.get(), c.input_bytes());
    method.call(input_.data() + offset, values_.data());
    copy(results.data(), values_.data(), result_bytes);
    require(cudaStreamSynchronize(setup_.stream));
  };
  double time = c.timing == Timing::first_call ? time_once(call) : time_waiting(call);
  copy(values_.data(), results.data(), result_bytes);
  require(cudaStreamSynchronize(setup_.stream));
  return time;
}

double Bench::measure(const Contender &contender, const Case &c) {
  prepare(c);
  double best = INFINITY;
  std::optional<std::runtime_error> failure;
  for (auto offer : contender.offers) {
    for (const Method &method : offer(c, setup_)) {
      try {
        require(cudaMemsetAsync(values_.data(), POISON, c.results() * method.layout.stride_bytes, setup_.stream));
        if (c.indices)
          require(cudaMemsetAsync(setup_.indices, POISON, c.results() * sizeof(int64_t), setup_.stream));
        double time =
            c.timing == Timing::queued ? time_on_device(c, method) : time_from_host(c, method, contender.ours);
        const char *input = input_.data() + c.offset * size_of(c.dtype);
        check(c, input, values_.data(), method.layout, contender.ours ? Rigour::exact : Rigour::close, setup_);
        best = std::min(best, time);
      } catch (const std::runtime_error &error) {
        cudaGetLastError(); // a failed launch is no fault of the next method
        failure = error;
      }
    }
  }
  if (failure && std::isinf(best))
    throw *failure;
  return best;
}
