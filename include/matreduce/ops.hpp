// Part of matreduce.hpp: what to compute, and the type of its result.

#ifndef MATREDUCE_OPS_HPP
#define MATREDUCE_OPS_HPP

#include "accumulator.hpp"
#include "arguments.hpp"

#include <type_traits>
#include <utility>

namespace matreduce {

namespace detail {

template <class T> struct exactly { using type = T; };
struct deduced; // the result's type follows from the elements'
struct index;   // the result is where the value stands

template <matreduce_op Op, class Asked, class T> constexpr auto result_type() {
  if constexpr (std::is_same_v<Asked, index>)
    return exactly<int64_t>{};
  else if constexpr (!std::is_same_v<Asked, deduced>)
    return exactly<Asked>{};
  else if constexpr (Op == MATREDUCE_COUNT)
    return exactly<uint64_t>{};
  else if constexpr (std::is_void_v<T>)
    static_assert(!std::is_void_v<T>, "matreduce: name the result's type, as in max_as<double>, or the view's.");
  else if constexpr (Op == MATREDUCE_MAX || Op == MATREDUCE_MIN)
    return exactly<T>{};
  else if constexpr (!std::is_integral_v<T>)
    return exactly<std::conditional_t<sizeof(T) == 2 && Op != MATREDUCE_MAX_ABS, float, T>>{};
  else if constexpr (Op == MATREDUCE_MAX_ABS)
    return exactly<std::make_unsigned_t<T>>{};
  else if constexpr (Op == MATREDUCE_SUM)
    return exactly<std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>{};
  else if constexpr (Op == MATREDUCE_SUM_SQUARES && sizeof(T) <= 2)
    return exactly<uint64_t>{};
  else
    return exactly<double>{};
}

inline void require_one_result(shape counts) {
  if (counts.channels != 1 || counts.batch != 1)
    refuse("the view has ", counts.channels, " channels and ", counts.batch,
           " matrices, and so no single result: use matreduce::global");
}

} // namespace detail

// What to compute. Call it for the result of a whole matrix or an accumulator, or pass it to per_row and the like.
template <matreduce_op Op, class Asked = detail::deduced> struct op {
  static constexpr matreduce_op code = Op;
  template <class T> using result = typename decltype(detail::result_type<Op, Asked, T>())::type;

  // A result over fewer values is missing. A count never is.
  [[nodiscard]] constexpr op with_min_count(uint64_t values) const noexcept {
    op changed = *this;
    changed.min_count_ = values;
    return changed;
  }

  // What a missing result is, in place of NaN or 0; it is converted to the results' type. With a fill, no elements at
  // all give a missing result and no error. The index of a missing result is always -1.
  template <class Number> [[nodiscard]] op with_fill(const Number &value) const {
    op changed = *this;
    changed.fill_ = detail::number(value);
    return changed;
  }

  template <class T> result<T> operator()(const view<T> &input, const matreduce_options &how = {}) const {
    detail::require_one_result(input.shape());
    result<T> value{};
    detail::element fill;
    const matreduce_output to = aimed_at(output(&value, 1), fill);
    check(matreduce_global(Op, &input.raw(), &to, &how));
    return value;
  }

  template <class T> result<T> operator()(const accumulator<T> &parts) const {
    result<T> value{};
    detail::element fill;
    const matreduce_output to = aimed_at(output(&value, 1), fill);
    check(matreduce_finish(Op, &parts, &to));
    return value;
  }

  static matreduce_output aimed_at(matreduce_output to) {
    if constexpr (std::is_same_v<Asked, detail::index>) {
      if (to.dtype != MATREDUCE_I64 || to.indices || to.row_stride_bytes)
        detail::refuse("argmax and argmin write to one output of packed int64_t");
      to.indices = static_cast<int64_t *>(std::exchange(to.values, nullptr));
    } else if constexpr (!std::is_same_v<Asked, detail::deduced>) {
      if (to.dtype != dtype_of<Asked>)
        detail::refuse("the output has the matreduce_dtype ", to.dtype, ", but the op asks for ", dtype_of<Asked>);
    }
    return to;
  }

  // The same with this op's min_count and fill, where it has them. The struct may point to `fill`.
  matreduce_output aimed_at(matreduce_output to, detail::element &fill) const {
    if (min_count_)
      to.min_count = min_count_;
    if (fill_) {
      fill = fill_.as(to.dtype, "the fill");
      to.fill = &fill;
    }
    return aimed_at(to);
  }

private:
  uint64_t min_count_ = 0;
  detail::number fill_;
};

// These give the elements' type; max_abs of integers its unsigned form.
inline constexpr op<MATREDUCE_MAX> max{};
inline constexpr op<MATREDUCE_MIN> min{};
inline constexpr op<MATREDUCE_MAX_ABS> max_abs{};

// Of integers, a sum is a 64-bit integer and a mean a double. Of 16-bit floats, both are floats.
inline constexpr op<MATREDUCE_SUM> sum{};
inline constexpr op<MATREDUCE_MEAN> mean{};

// These have the type of a mean. The first two divide by n, and the sample forms by n - 1.
inline constexpr op<MATREDUCE_VARIANCE> variance{};
inline constexpr op<MATREDUCE_STDDEV> stddev{};
inline constexpr op<MATREDUCE_SAMPLE_VARIANCE> sample_variance{};
inline constexpr op<MATREDUCE_SAMPLE_STDDEV> sample_stddev{};

// The Euclidean norm and the root mean square, with the type of a mean.
inline constexpr op<MATREDUCE_NORM> norm{};
inline constexpr op<MATREDUCE_RMS> rms{};

// Of 8-bit and 16-bit integers, a uint64_t. Otherwise the type of a mean: a few wider squares would fill 64 bits.
inline constexpr op<MATREDUCE_SUM_SQUARES> sum_squares{};

// How many values there are, without the masked, the no-data and skipped NaNs, as a uint64_t.
inline constexpr op<MATREDUCE_COUNT> count{};

// The index of the max or min, as an int64_t. Of equal values, the first wins.
inline constexpr op<MATREDUCE_MAX, detail::index> argmax{};
inline constexpr op<MATREDUCE_MIN, detail::index> argmin{};

// The exact result, rounded once to R.
template <class R> inline constexpr op<MATREDUCE_MAX, R> max_as{};
template <class R> inline constexpr op<MATREDUCE_MIN, R> min_as{};
template <class R> inline constexpr op<MATREDUCE_MAX_ABS, R> max_abs_as{};
template <class R> inline constexpr op<MATREDUCE_SUM, R> sum_as{};
template <class R> inline constexpr op<MATREDUCE_MEAN, R> mean_as{};
template <class R> inline constexpr op<MATREDUCE_VARIANCE, R> variance_as{};
template <class R> inline constexpr op<MATREDUCE_STDDEV, R> stddev_as{};
template <class R> inline constexpr op<MATREDUCE_SAMPLE_VARIANCE, R> sample_variance_as{};
template <class R> inline constexpr op<MATREDUCE_SAMPLE_STDDEV, R> sample_stddev_as{};
template <class R> inline constexpr op<MATREDUCE_NORM, R> norm_as{};
template <class R> inline constexpr op<MATREDUCE_RMS, R> rms_as{};
template <class R> inline constexpr op<MATREDUCE_SUM_SQUARES, R> sum_squares_as{};
template <class R> inline constexpr op<MATREDUCE_COUNT, R> count_as{};

} // namespace matreduce

#endif
