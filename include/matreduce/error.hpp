// Part of matreduce.hpp: failures, as exceptions.

#ifndef MATREDUCE_ERROR_HPP
#define MATREDUCE_ERROR_HPP

#include "../matreduce.h"

#include <stdexcept>
#include <string>
#include <type_traits>

namespace matreduce {

// A call failed. what() names the cause.
class error : public std::runtime_error {
public:
  error(matreduce_status status, const std::string &cause) : std::runtime_error(cause), status_(status) {}
  matreduce_status status() const noexcept { return status_; }

private:
  matreduce_status status_;
};

// Throws unless a C call succeeded.
inline void check(matreduce_status status) {
  if (status != MATREDUCE_OK)
    throw error(status, matreduce_last_error());
}

namespace detail {

template <class... Parts> [[noreturn]] void refuse(const Parts &...parts) {
  const auto text = [](const auto &part) {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(part)>>)
      return std::to_string(part);
    else
      return std::string(part);
  };
  throw error(MATREDUCE_ERROR_ARGUMENT, (text(parts) + ...));
}

} // namespace detail

} // namespace matreduce

#endif
