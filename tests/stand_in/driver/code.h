// What the driver reads from a module's code, be that PTX or machine code.
#pragma once
#include <string>

namespace stand_in {

struct Code {
  std::string entry;
  bool is_machine_code;
  int architecture; // 90 for 9.0
  unsigned max_threads;
  size_t bytes;

  explicit Code(const char *start);
  bool runs_on(int compute_capability) const;
};

} // namespace stand_in
