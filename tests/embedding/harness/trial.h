// A job with its buffers: run it, and check what it wrote.
#pragma once
#include "job.h"
#include "scenario.h"

#include <memory>

// Rows of bytes, anywhere.
struct Buffer {
  std::shared_ptr<char> start;
  size_t pitch;
  // Returns once the bytes have arrived.
  void (*copy)(void *to, const void *from, size_t bytes);
};

// A kind of memory.
struct Memory {
  const char *name;
  Buffer (*allocate)(size_t row_bytes, size_t rows);
};
extern const Memory pageable;
void copy_on_host(void *to, const void *from, size_t bytes);

class Trial {
public:
  explicit Trial(const Job &job, const Memory &input = pageable, const Memory &output = pageable, unsigned seed = 0);

  // Gives it other input, and clears its output.
  void load(unsigned seed);
  // For a test that fills the input by other means.
  void expect_results_of(const Trial &other) { expected_ = other.expected_; }
  void clear_output() const;

  matreduce_status run(const matreduce_options &options = {}) const;
  // Gives the size of the workspace.
  size_t prepare(const matreduce_options &options = {}, Place place = {}) const;
  void check_results(Place place = {}) const;
  void check_untouched(Place place = {}) const;
  // Clears, runs and checks.
  void passes(const matreduce_options &options = {}, Place place = {}) const;
  // Runs, and checks the status, the message, and that nothing is written.
  void is_refused(const matreduce_options &options, matreduce_status status, const std::string &message,
                  Place place = {}) const;

  char *input() const { return input_.start.get(); }
  size_t input_bytes() const { return input_.pitch * job_.input_rows(); }
  const std::string &description() const { return description_; }

private:
  void check_output(const Results &expected, Place place) const;

  Job job_;
  std::string description_;
  Buffer input_, values_, indices_;
  Results expected_, cleared_;
};

std::vector<Trial> trials(const std::vector<Job> &jobs, const Memory &input = pageable,
                          const Memory &output = pageable);
void all_pass(const std::vector<Trial> &trials, const matreduce_options &options = {}, Place place = {});
