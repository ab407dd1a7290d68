// A build of libmatreduce, loaded from its file so that several can be in one process.
#pragma once
#include "case.h"
#include <string>

class Library {
public:
  explicit Library(const std::string &path);
  std::string version() const { return version_(); }
  // Makes the case's call. Throws if the library refuses it.
  void reduce(const Case &c, const char *input, char *values, int64_t *indices, matreduce_options options,
              int repeats = 1) const;

private:
  void require(matreduce_status status) const;
  matreduce_status call(const Case &c, const matreduce_input &in, const matreduce_output *outputs,
                        const matreduce_options &options) const;
  matreduce_status accumulate(const Case &c, const matreduce_input &in, const matreduce_output *outputs,
                              matreduce_options options) const;

  decltype(&matreduce_version) version_;
  decltype(&matreduce_last_error) last_error_;
  decltype(&matreduce_warm_up) warm_up_;
  decltype(&matreduce_global) global_, per_row_, per_col_;
  decltype(&matreduce_per_window) per_window_;
  decltype(&matreduce_statistics) statistics_; // NULL in a build that is older than it
  decltype(&matreduce_accumulate) accumulate_;
  decltype(&matreduce_finish) finish_;
  decltype(&matreduce_global_max) global_max_, global_mean_;
};
