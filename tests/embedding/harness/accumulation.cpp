#include "accumulation.h"

#include <cstring>

Accumulation::Accumulation(size_t rows, size_t cols, size_t channels, const Memory &input, uint32_t flags)
    : description_(words("accumulating ", rows, "x", cols, "x", channels, " from ", input.name, " memory")),
      flags_(flags), buffer_(input.allocate(rows * cols * channels * sizeof(float), 1)), before_(channels) {
  const std::vector<float> elements = jobs(rows, cols * channels)[0].input(0);
  buffer_.copy(buffer_.start.get(), elements.data(), elements.size() * sizeof(float));
  input_.data = elements.data();
  input_.dtype = MATREDUCE_F32;
  input_.rows = rows;
  input_.cols = cols;
  input_.channels = channels;

  // One thread, so that the call under test is the first to start any.
  matreduce_options alone = options(MATREDUCE_BACKEND_CPU, nullptr, flags);
  alone.threads = 1;
  check_ok(matreduce_accumulate(&input_, rows * cols, 0, before_.data(), channels, &alone));
  for (size_t channel = 1; channel < channels; channel += 2)
    before_[channel] = {};
  after_ = before_;
  check_ok(matreduce_accumulate(&input_, 0, 0, after_.data(), channels, &alone));
  input_.data = buffer_.start.get();
  reset();
}

matreduce_status Accumulation::run(const matreduce_options &options) const {
  matreduce_options flagged = options;
  flagged.flags |= flags_;
  return matreduce_accumulate(&input_, 0, 0, accumulators_.data(), accumulators_.size(), &flagged);
}

void Accumulation::check(bool succeeded, Place place) const {
  const Note note(description_);
  const Accumulators &expected = succeeded ? after_ : before_;
  for (size_t i = 0; i < expected.size(); i++)
    if (std::memcmp(&accumulators_[i], &expected[i], sizeof expected[i]) != 0)
      fail(place, words("accumulator ", i, succeeded ? " is wrong" : " was changed by a call that failed"));
}

void Accumulation::passes(const matreduce_options &options, Place place) const {
  reset();
  check_ok(run(options), place);
  check(true, place);
}
