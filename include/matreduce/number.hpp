// Part of matreduce.hpp: no-data values, fills and the constants of borders.

#ifndef MATREDUCE_NUMBER_HPP
#define MATREDUCE_NUMBER_HPP

#include "dtype.hpp"
#include "error.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

namespace matreduce::detail {

// Room for one element of any type.
struct alignas(8) element {
  unsigned char bytes[8] = {};

  template <class T> static element of(const T &value) noexcept {
    static_assert(sizeof value <= sizeof bytes);
    element made;
    std::memcpy(made.bytes, &value, sizeof value);
    return made;
  }
};

// A value that the caller gave, or none. The type that it must take may be known only at the call.
class number {
public:
  constexpr number() = default;

  template <class T> explicit number(const T &value) : own_(element::of(value)), dtype_(dtype_of<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      value_ = static_cast<long double>(value);
      is_arithmetic_ = true;
    }
  }

  explicit operator bool() const noexcept { return dtype_ != 0; }

  // In its own type it keeps its bits. An integer type must hold it exactly, and a floating-point type rounds it.
  element as(matreduce_dtype dtype, const char *name) const {
    if (dtype == dtype_)
      return own_;
    if (!is_arithmetic_)
      refuse(name, " has the matreduce_dtype ", dtype_, ", but must have ", dtype, " or be a plain number");
    switch (dtype) {
    case MATREDUCE_U8:
      return integer<uint8_t>(name);
    case MATREDUCE_I8:
      return integer<int8_t>(name);
    case MATREDUCE_U16:
      return integer<uint16_t>(name);
    case MATREDUCE_I16:
      return integer<int16_t>(name);
    case MATREDUCE_U32:
      return integer<uint32_t>(name);
    case MATREDUCE_I32:
      return integer<int32_t>(name);
    case MATREDUCE_U64:
      return integer<uint64_t>(name);
    case MATREDUCE_I64:
      return integer<int64_t>(name);
    case MATREDUCE_F64:
      return element::of(static_cast<double>(value_));
    case MATREDUCE_F32:
      require_finite(0x1.ffffffp127L, name);
      return element::of(static_cast<float>(value_));
    case MATREDUCE_F16:
      require_finite(0x1.ffep15L, name);
      return rounded_by_the_library(dtype);
    case MATREDUCE_BF16:
      require_finite(0x1.ffp127L, name);
      return rounded_by_the_library(dtype);
    default:
      refuse(name, " is for the matreduce_dtype ", dtype, ", which matreduce.hpp does not know");
    }
  }

private:
  std::string text() const {
    std::ostringstream stream;
    stream.precision(dtype_ == MATREDUCE_F32 ? 9 : dtype_ == MATREDUCE_F64 ? 17 : 20);
    stream << value_;
    return stream.str();
  }

  template <class T> element integer(const char *name) const {
    using limits = std::numeric_limits<T>;
    if (!(value_ >= limits::min() && value_ <= limits::max() && value_ == std::trunc(value_)))
      refuse(name, " is ", text(), ", but must be a whole number from ", limits::min(), " to ", limits::max());
    return element::of(static_cast<T>(value_));
  }

  // `overflow` is the least magnitude that rounds to an infinity.
  void require_finite(long double overflow, const char *name) const {
    if (std::isfinite(value_) && std::fabs(value_) >= overflow)
      refuse(name, " is ", text(), ", which is too large for its floating-point type");
  }

  // C++17 has no 16-bit floats. The max of one element is that element, rounded once.
  element rounded_by_the_library(matreduce_dtype dtype) const {
    element rounded;
    matreduce_input input{};
    input.data = &own_;
    input.dtype = dtype_;
    input.rows = input.cols = 1;
    matreduce_output output{};
    output.values = &rounded;
    output.dtype = dtype;
    output.len = 1;
    matreduce_options on_cpu{};
    on_cpu.backend = MATREDUCE_BACKEND_CPU;
    check(matreduce_global(MATREDUCE_MAX, &input, &output, &on_cpu));
    return rounded;
  }

  long double value_ = 0; // which holds every 64-bit integer, on x86-64 and on aarch64
  element own_;
  matreduce_dtype dtype_ = 0;
  bool is_arithmetic_ = false;
};

} // namespace matreduce::detail

#endif
