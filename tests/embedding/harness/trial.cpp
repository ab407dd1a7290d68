#include "trial.h"

#include <cstring>

namespace {

// The gaps between rows hold a huge float.
template <typename T> void write_rows(const Buffer &buffer, const std::vector<T> &packed, size_t rows) {
  const size_t row_bytes = packed.size() / rows * sizeof(T);
  if (packed.empty())
    return;
  if (buffer.pitch == row_bytes)
    return buffer.copy(buffer.start.get(), packed.data(), rows * row_bytes);
  std::vector<char> bytes(buffer.pitch * rows, 0x7e);
  for (size_t row = 0; row < rows; row++)
    std::memcpy(&bytes[row * buffer.pitch], &packed[row * packed.size() / rows], row_bytes);
  buffer.copy(buffer.start.get(), bytes.data(), bytes.size());
}

template <typename T>
void check_rows(const char *what, const Buffer &buffer, const std::vector<T> &expected, size_t rows, Place place) {
  if (expected.empty())
    return;
  const size_t cols = expected.size() / rows, step = buffer.pitch / sizeof(T);
  std::vector<T> found(step * rows);
  buffer.copy(found.data(), buffer.start.get(), buffer.pitch * rows);
  for (size_t row = 0; row < rows; row++)
    for (size_t col = 0; col < cols; col++)
      if (std::memcmp(&found[row * step + col], &expected[row * cols + col], sizeof(T)) != 0)
        fail(place, words(what, " (", row, ", ", col, ") is ", found[row * step + col], " instead of ",
                          expected[row * cols + col], "; -7777777 means unwritten"));
}

} // namespace

void copy_on_host(void *to, const void *from, size_t bytes) { std::memcpy(to, from, bytes); }

static Buffer allocate_pageable(size_t row_bytes, size_t rows) {
  return {{new char[row_bytes * rows], std::default_delete<char[]>()}, row_bytes, copy_on_host};
}
const Memory pageable{"pageable", allocate_pageable};

Trial::Trial(const Job &job, const Memory &input, const Memory &output, unsigned seed)
    : job_(job), description_(words(job.description(), ", from ", input.name, " to ", output.name, " memory")),
      input_(input.allocate(job.cols * sizeof(float), job.input_rows())),
      values_(output.allocate(job.result_cols() * sizeof(float), job.value_rows())),
      indices_(job.with_indices ? output.allocate(job.results() * sizeof(int64_t), 1) : Buffer{}) {
  cleared_.values.assign(job.values(), -7777777);
  cleared_.indices.assign(job.with_indices ? job.results() : 0, -7777777);
  load(seed);
}

void Trial::load(unsigned seed) {
  const std::vector<float> elements = job_.input(seed);
  write_rows(input_, elements, job_.input_rows());
  expected_ = job_.answer(elements);
  clear_output();
}

void Trial::clear_output() const {
  write_rows(values_, cleared_.values, job_.value_rows());
  write_rows(indices_, cleared_.indices, 1);
}

matreduce_status Trial::run(const matreduce_options &options) const {
  return job_.run(input(), input_.pitch, values_.start.get(), values_.pitch, indices_.start.get(), options);
}

size_t Trial::prepare(const matreduce_options &options, Place place) const {
  const Note note(description_);
  size_t bytes = 0;
  check_ok(job_.run(input(), input_.pitch, values_.start.get(), values_.pitch, indices_.start.get(), options, &bytes),
           place);
  return bytes;
}

void Trial::check_output(const Results &expected, Place place) const {
  const Note note(description_);
  check_rows("value", values_, expected.values, job_.value_rows(), place);
  check_rows("index", indices_, expected.indices, 1, place);
}

void Trial::check_results(Place place) const { check_output(expected_, place); }
void Trial::check_untouched(Place place) const { check_output(cleared_, place); }

void Trial::passes(const matreduce_options &options, Place place) const {
  {
    const Note note(description_);
    clear_output();
    check_ok(run(options), place);
  }
  check_results(place);
}

void Trial::is_refused(const matreduce_options &options, matreduce_status status, const std::string &message,
                       Place place) const {
  {
    const Note note(description_);
    clear_output();
    check_status(run(options), status, place);
    check_message(message, place);
  }
  check_untouched(place);
}

std::vector<Trial> trials(const std::vector<Job> &jobs, const Memory &input, const Memory &output) {
  std::vector<Trial> all;
  for (const Job &job : jobs)
    all.emplace_back(job, input, output, all.size());
  return all;
}

void all_pass(const std::vector<Trial> &trials, const matreduce_options &options, Place place) {
  for (const Trial &trial : trials)
    trial.passes(options, place);
}
