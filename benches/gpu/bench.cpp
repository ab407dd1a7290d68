#include "bench.h"
#include "fill.h"
#include "floor.h"
#include <algorithm>
#include <optional>

constexpr size_t GIB = size_t(1) << 30;
constexpr size_t PEER_WORKSPACE = GIB + GIB / 4; // NPP's box filter wants 4 bytes a pixel
constexpr int POISON = 0x5a; // fills the outputs beforehand, so that a result left unwritten is wrong

Bench::Bench() { require(cudaStreamCreateWithFlags(&setup_.stream, cudaStreamNonBlocking)); }

void Bench::reserve(const Case &c, size_t input_bytes, size_t values_bytes, size_t workspace_bytes) {
  if (input_.reserve(input_bytes))
    filled_with_ = {};
  values_.reserve(values_bytes);
  indices_.reserve((c.indices ? c.results() : 1) * sizeof(int64_t));
  workspace_.reserve(workspace_bytes);
  setup_ = {setup_.stream, reinterpret_cast<int64_t *>(indices_.data()), workspace_.data(), workspace_.bytes()};
}

void Bench::prepare(const Case &c, size_t workspace_bytes) {
  reserve(c, std::max(spacing_bytes(c), GIB), std::max(c.values_bytes(MAX_RESULT_BYTES), GIB), workspace_bytes);
  size_t shaped = Filler(c).has_shape();
  Contents wanted{c.dtype,
                  c.data,
                  c.has_nodata,
                  {shaped * c.elements, shaped * c.pitch, shaped * c.channels},
                  {c.mask.bytes, c.mask.pitch, c.mask.channels}};
  if (wanted != filled_with_)
    fill(c, input_.data(), input_.bytes(), setup_.stream);
  filled_with_ = wanted;
}

std::pair<double, double> Bench::floor() {
  Case floats{};
  floats.op_count = 1;
  floats.dtype = MATREDUCE_F32;
  prepare(floats, 0);
  return {best_read(input_.data(), values_.data(), GIB, setup_.stream),
          best_copy(input_.data(), values_.data(), GIB, setup_.stream)};
}

void Bench::copy(void *to, const void *from, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, setup_.stream));
}

Method Bench::method_of(const Library &library, const Case &c) const {
  matreduce_options options{};
  options.backend = MATREDUCE_BACKEND_CUDA;
  options.stream = setup_.stream;
  options.flags = c.timing == Timing::queued ? MATREDUCE_ASYNC : 0;
  auto call = [&library, c, options, indices = setup_.indices](const char *input, char *values) {
    library.reduce(c, input, values, indices, options);
  };
  return {call, {c.out_dtype}};
}

Bench::HostBuffers Bench::host_buffers(const Case &c, Layout layout) {
  HostBuffers host;
  if (c.timing != Timing::queued)
    host.results.resize(c.values_bytes(layout.stride_bytes));
  if (c.timing == Timing::pageable || c.timing == Timing::pinned) {
    host.input = (c.timing == Timing::pinned ? pinned_buffer : pageable_buffer)(c.input_bytes());
    copy(host.input.get(), input_.data(), c.input_bytes());
  }
  return host;
}

Call Bench::call_of(const Case &c, const Method &method, HostBuffers &host, bool takes_host_memory) {
  const char *first = input_.data() + c.offset_bytes();
  // Inputs smaller than the buffer take turns, so that none is still in the L2 cache. The last call reads the first.
  if (size_t spacing = spacing_bytes(c), inputs = input_.bytes() / spacing; c.timing == Timing::queued)
    return [=, &method](size_t left) { method.call(first + left % inputs * spacing, values_.data()); };
  if (takes_host_memory)
    return [&, first](size_t) {
      method.call(host.input ? host.input.get() + c.offset_bytes() : first, host.results.data());
    };
  return [&, first](size_t) {
    if (host.input)
      copy(input_.data(), host.input.get(), c.input_bytes());
    method.call(first, values_.data());
    copy(host.results.data(), values_.data(), host.results.size());
    require(cudaStreamSynchronize(setup_.stream));
  };
}

// Several methods overwrite each other's results, so each makes one more call for its check. Then the first is held
// against the reference, and the others must have the same bits in every result.
std::vector<Times> Bench::time_and_check(const Case &c, const Methods &methods, bool ours) {
  const Layout layout = methods[0].layout;
  HostBuffers host = host_buffers(c, layout);
  std::vector<Call> calls;
  for (const Method &method : methods)
    calls.push_back(call_of(c, method, host, ours));
  auto poison = [&] {
    require(cudaMemsetAsync(values_.data(), POISON, c.values_bytes(layout.stride_bytes), setup_.stream));
    if (c.indices)
      require(cudaMemsetAsync(setup_.indices, POISON, c.results() * sizeof(int64_t), setup_.stream));
    require(cudaStreamSynchronize(setup_.stream));
    std::fill(host.results.begin(), host.results.end(), POISON);
  };

  poison();
  const bool is_first = c.timing == Timing::first_call || c.timing == Timing::warm_up;
  std::vector<Times> times = c.timing == Timing::queued ? time_queued(setup_.stream, calls)
                             : is_first                 ? std::vector<Times>{{time_once(calls[0])}}
                                                        : time_waiting(calls);
  uint64_t first_digest = 0;
  for (size_t i = 0; i < calls.size(); i++) {
    if (calls.size() > 1) {
      poison();
      calls[i](0);
    }
    if (!host.results.empty())
      copy(values_.data(), host.results.data(), host.results.size());
    if (i == 0) {
      check(c, input_.data() + c.offset_bytes(), values_.data(), layout, ours ? Rigour::exact : Rigour::close, setup_);
      first_digest = calls.size() > 1 ? digest(c, values_.data(), setup_) : 0;
    } else if (digest(c, values_.data(), setup_) != first_digest) {
      throw std::runtime_error("the two libraries' results differ");
    }
  }
  return times;
}

Times Bench::measure(const Peer &peer, const Case &c) {
  prepare(c, PEER_WORKSPACE);
  Times best;
  std::optional<std::runtime_error> failure;
  for (auto offer : peer.offers) {
    for (const Method &method : offer(c, setup_)) {
      try {
        Times times = time_and_check(c, {method}, false)[0];
        if (best.empty() || median(times) < median(best))
          best = times;
      } catch (const std::runtime_error &error) {
        cudaGetLastError(); // a failed launch is no fault of the next method
        failure = error;
      }
    }
  }
  if (failure && best.empty())
    throw *failure;
  return best;
}

std::vector<Times> Bench::measure(const std::vector<const Library *> &libraries, const Case &c) {
  prepare(c, CHECK_WORKSPACE);
  Methods methods;
  for (const Library *library : libraries)
    methods.push_back(method_of(*library, c));
  return time_and_check(c, methods, true);
}

void Bench::compile(const Library &library, const Case &c) {
  reserve(c, c.input_bytes(), c.values_bytes(size_of(c.out_dtype)), 0);
  filled_with_ = {};
  require(cudaMemsetAsync(input_.data(), 0, c.input_bytes(), setup_.stream));
  method_of(library, c).call(input_.data() + c.offset_bytes(), values_.data());
  require(cudaStreamSynchronize(setup_.stream));
}
