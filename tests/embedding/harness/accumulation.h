// A call of matreduce_accumulate with its buffers. Every other accumulator holds elements already.
#pragma once
#include "trial.h"

class Accumulation {
public:
  // `flags` are added to those of every call.
  Accumulation(size_t rows, size_t cols, size_t channels, const Memory &input = pageable, uint32_t flags = 0);

  matreduce_status run(const matreduce_options &options = {}) const;
  // The accumulators must have gained the whole part if the call succeeded, and be as they were if not.
  void check(bool succeeded, Place place = {}) const;
  // Resets the accumulators, runs and checks.
  void passes(const matreduce_options &options = {}, Place place = {}) const;
  void reset() const { accumulators_ = before_; }

private:
  using Accumulators = std::vector<matreduce_accumulator>;

  std::string description_;
  uint32_t flags_;
  Buffer buffer_;
  matreduce_input input_{};
  Accumulators before_, after_;
  mutable Accumulators accumulators_;
};
