// A few reductions that between them take each route through the library, and their right answers.
#pragma once
#include <matreduce.h>

#include <string>
#include <vector>

struct Results {
  std::vector<float> values;
  std::vector<int64_t> indices; // of the first op, if it is a max or min
};

struct Job {
  enum Extent { global, per_row, per_col, per_window };

  const char *name;
  matreduce_op op;
  Extent extent;
  size_t rows, cols;
  size_t window = 0, stride = 0;
  bool with_indices = false;
  // With these, the call is matreduce_statistics. Each op's rows of values follow those of the one before.
  std::vector<matreduce_op> more_ops = {};
  // The mask's rows follow those of the elements, with the same pitch, so that it goes wherever they go.
  bool with_mask = false;
  // A reflected border keeps the size. Some elements are no-data, and a window with too many gives a fill.
  bool with_border = false;

  size_t input_rows() const { return with_mask ? 2 * rows : rows; }
  size_t result_rows() const;
  size_t result_cols() const;
  size_t results() const { return result_rows() * result_cols(); }
  size_t value_rows() const { return result_rows() * (1 + more_ops.size()); }
  size_t values() const { return value_rows() * result_cols(); }
  std::string description() const;

  // Whole numbers. A global sum's begin and end with huge ones that cancel, which forces the exact path.
  std::vector<float> input(unsigned seed) const;
  Results answer(const std::vector<float> &input) const;

  // A pitch of 0 means packed. With `prepared`, the call is only prepared, and that gets the size of its workspace.
  matreduce_status run(const void *input, size_t input_pitch, void *values, size_t values_pitch, void *indices,
                       const matreduce_options &options, size_t *prepared = nullptr) const;

private:
  size_t pad() const { return with_border ? window / 2 : 0; }
  Results answer_to(matreduce_op op, const std::vector<float> &input) const;
};

// The first is the global max, with its index.
std::vector<Job> jobs(size_t rows, size_t cols);

matreduce_options options(matreduce_backend backend, void *stream = nullptr, uint32_t flags = 0);
inline matreduce_options on(void *stream, uint32_t flags = 0) { return options(MATREDUCE_BACKEND_AUTO, stream, flags); }
