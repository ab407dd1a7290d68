#include "job.h"
#include "scenario.h"

#include <cmath>
#include <random>

namespace {

constexpr float kNoData = -9999, kFill = 12345;
constexpr size_t kMinCount = 18; // of 25, where a quarter are no-data

// The element at a position that counts from the start of the padding.
size_t reflected(size_t position, size_t pad, size_t length) {
  const size_t at = position < pad ? pad - position : position - pad;
  return at < length ? at : 2 * (length - 1) - at;
}

} // namespace

std::vector<Job> jobs(size_t rows, size_t cols) {
  std::vector<Job> all = {
      {"global max", MATREDUCE_MAX, Job::global, rows, cols, 0, 0, true},
      {"global mean", MATREDUCE_MEAN, Job::global, rows, cols},
      {"global sum that cancels", MATREDUCE_SUM, Job::global, rows, cols},
      {"row min", MATREDUCE_MIN, Job::per_row, rows, cols, 0, 0, true},
      {"column sum", MATREDUCE_SUM, Job::per_col, rows, cols},
      {"2x2 max", MATREDUCE_MAX, Job::per_window, rows, cols, 2, 2},
      {"sliding 5x5 mean", MATREDUCE_MEAN, Job::per_window, rows, cols, 5, 1},
      {"global max, mean, deviation and min",
       MATREDUCE_MAX,
       Job::global,
       rows,
       cols,
       0,
       0,
       true,
       {MATREDUCE_MEAN, MATREDUCE_STDDEV, MATREDUCE_MIN}},
      {"sliding 5x5 mean and deviation", MATREDUCE_MEAN, Job::per_window, rows, cols, 5, 1, false, {MATREDUCE_STDDEV}}};
  all.push_back(
      {"global max and mean under a mask", MATREDUCE_MAX, Job::global, rows, cols, 0, 0, true, {MATREDUCE_MEAN}});
  all.back().with_mask = true;
  all.push_back(
      {"sliding 5x5 mean with a border, no-data and a fill", MATREDUCE_MEAN, Job::per_window, rows, cols, 5, 1});
  all.back().with_border = true;
  return all;
}

matreduce_options options(matreduce_backend backend, void *stream, uint32_t flags) {
  matreduce_options options{};
  options.backend = backend;
  options.stream = stream;
  options.flags = flags;
  return options;
}

size_t Job::result_rows() const {
  return extent == per_window ? (rows + 2 * pad() - window) / stride + 1 : extent == per_row ? rows : 1;
}

size_t Job::result_cols() const {
  return extent == per_window ? (cols + 2 * pad() - window) / stride + 1 : extent == per_col ? cols : 1;
}

std::string Job::description() const { return words(name, " of ", rows, "x", cols); }

std::vector<float> Job::input(unsigned seed) const {
  std::minstd_rand random(seed + 1);
  std::vector<float> elements(rows * cols);
  for (float &element : elements)
    element = static_cast<int>(random() % 2001) - 1000;
  elements[random() % elements.size()] = 2000 + seed % 1000;
  if (op == MATREDUCE_SUM && extent == global) {
    elements.front() = 0x1p100f;
    elements.back() = -0x1p100f;
  }
  if (with_border)
    for (float &element : elements)
      element = random() % 4 ? element : kNoData;
  if (with_mask) {
    elements.resize(2 * rows * cols);
    for (size_t i = 0; i < rows * cols; i++)
      if (random() % 4)
        reinterpret_cast<char *>(&elements[(rows + i / cols) * cols])[i % cols] = 1;
      else
        elements[i] = NAN;
  }
  return elements;
}

Results Job::answer(const std::vector<float> &input) const {
  Results right = answer_to(op, input);
  for (const matreduce_op other : more_ops) {
    const std::vector<float> more = answer_to(other, input).values;
    right.values.insert(right.values.end(), more.begin(), more.end());
  }
  return right;
}

Results Job::answer_to(matreduce_op op, const std::vector<float> &input) const {
  const size_t height = extent == per_window ? window : extent == per_row ? 1 : rows;
  const size_t width = extent == per_window ? window : extent == per_col ? 1 : cols;
  const size_t step = extent == per_window ? stride : 1;
  const bool picks = op == MATREDUCE_MAX || op == MATREDUCE_MIN;
  Results right;
  for (size_t i = 0; i < results(); i++) {
    const size_t top = i / result_cols() * step, left = i % result_cols() * step;
    size_t best = 0, values = 0;
    double sum = 0, squares = 0;
    for (size_t row = top; row < top + height; row++)
      for (size_t col = left; col < left + width; col++) {
        const size_t at = reflected(row, pad(), rows) * cols + reflected(col, pad(), cols);
        if (std::isnan(input[at]) || input[at] == kNoData) // NaNs stand just where the mask is 0
          continue;
        const double term = std::fabs(input[at]) < 0x1p100f ? input[at] : 0; // the huge pair cancels
        sum += term;
        squares += term * term;
        if (values++ == 0 || (op == MATREDUCE_MAX ? input[at] > input[best] : input[at] < input[best]))
          best = at;
      }
    const long double count = values;
    // The sum and the count are far too short for a second rounding to matter. To a deviation it would only within
    // 2^-60 of a tie, which none of these fixed inputs comes to.
    right.values.push_back(with_border && count < kMinCount ? kFill
                           : picks                          ? input[best]
                           : op == MATREDUCE_STDDEV         ? std::sqrt(count * squares - sum * sum) / count
                           : op == MATREDUCE_MEAN           ? sum / count
                                                            : sum);
    if (with_indices)
      right.indices.push_back(extent == per_row ? best % cols : extent == per_col ? best / cols : best);
  }
  return right;
}

matreduce_status Job::run(const void *data, size_t input_pitch, void *values, size_t values_pitch, void *indices,
                          const matreduce_options &options, size_t *prepared) const {
  matreduce_input input{};
  input.data = data;
  input.dtype = MATREDUCE_F32;
  input.rows = rows;
  input.cols = cols;
  input.row_stride_bytes = input_pitch;
  matreduce_input mask = input;
  if (with_mask) {
    mask.dtype = MATREDUCE_U8;
    mask.row_stride_bytes = input_pitch ? input_pitch : cols * sizeof(float);
    mask.data = static_cast<const char *>(data) + rows * mask.row_stride_bytes;
    input.mask = &mask;
  }
  matreduce_output output{};
  output.values = values;
  output.dtype = MATREDUCE_F32;
  output.len = results();
  output.indices = with_indices ? static_cast<int64_t *>(indices) : nullptr;
  output.row_stride_bytes = values_pitch;
  matreduce_window shape{};
  shape.rows = shape.cols = window;
  shape.stride_rows = shape.stride_cols = stride;
  // Copies on the stack, which the library must have read by the time that the call returns.
  const float nodata = kNoData, fill = kFill;
  if (with_border) {
    shape.pad_top = shape.pad_bottom = shape.pad_left = shape.pad_right = pad();
    shape.border = MATREDUCE_BORDER_REFLECT_101;
    input.nodata = &nodata;
    output.min_count = kMinCount;
    output.fill = &fill;
  }
  if (!more_ops.empty() || prepared) {
    // Not vectors, since some scenarios leave the call no memory.
    matreduce_op ops[16] = {op};
    matreduce_output outputs[16] = {output};
    output.indices = nullptr;
    const size_t bytes_each = result_rows() * (values_pitch ? values_pitch : result_cols() * sizeof(float));
    for (size_t i = 1; i <= more_ops.size(); i++) {
      output.values = static_cast<char *>(values) + i * bytes_each;
      ops[i] = more_ops[i - 1];
      outputs[i] = output;
    }
    const matreduce_scope scopes[] = {MATREDUCE_GLOBAL, MATREDUCE_PER_ROW, MATREDUCE_PER_COL, MATREDUCE_PER_WINDOW};
    const matreduce_window *windows = extent == per_window ? &shape : nullptr;
    const size_t count = 1 + more_ops.size();
    return prepared ? matreduce_prepare(scopes[extent], &input, windows, ops, outputs, count, &options, prepared)
                    : matreduce_statistics(scopes[extent], &input, windows, ops, outputs, count, &options);
  }
  if (extent == per_window)
    return matreduce_per_window(op, &input, &shape, &output, &options);
  const auto call = extent == global ? matreduce_global : extent == per_row ? matreduce_per_row : matreduce_per_col;
  return call(op, &input, &output, &options);
}
