// Part of matreduce.hpp: the input of a call.

#ifndef MATREDUCE_VIEW_HPP
#define MATREDUCE_VIEW_HPP

#include "dtype.hpp"
#include "memory.hpp"
#include "number.hpp"

#include <type_traits>
#include <utility>

namespace matreduce {

// Each channel of each matrix is reduced by itself. Unlike in C, 0 always means none.
struct shape {
  size_t rows = 0, cols = 0, channels = 1, batch = 1;

  shape() = default;

  // From integers of any type. A negative one becomes a count that every call refuses.
  template <class R, class C, class K = size_t, class B = size_t,
            class = std::enable_if_t<std::is_integral_v<decltype(R() + C() + K() + B())>>>
  constexpr shape(R row_count, C col_count, K channel_count = 1, B matrix_count = 1) noexcept
      : rows(static_cast<size_t>(row_count)), cols(static_cast<size_t>(col_count)),
        channels(static_cast<size_t>(channel_count)), batch(static_cast<size_t>(matrix_count)) {}

  // Saturates, where the product would wrap.
  constexpr size_t size() const noexcept {
    size_t product = 1;
    for (const size_t count : {rows, cols, channels, batch})
      product = count != 0 && product > SIZE_MAX / count ? SIZE_MAX : product * count;
    return product;
  }
};

// From one row, column, channel and matrix to the next. Unlike in C, 0 is a broadcast. The last two may be left out
// where there is one channel or one matrix.
struct byte_strides {
  static constexpr ptrdiff_t omitted = PTRDIFF_MIN;
  ptrdiff_t row, col, channel = omitted, batch = omitted;
};

namespace detail {

// A matreduce_input that holds its mask's struct and its no-data value. A copy points to its own.
struct held_input : matreduce_input {
  matreduce_input held_mask{};
  element held_nodata;

  held_input() noexcept : matreduce_input{} {}
  held_input(const held_input &other) noexcept : matreduce_input{} { *this = other; }

  held_input &operator=(const held_input &other) noexcept {
    matreduce_input::operator=(other);
    held_mask = other.held_mask;
    held_nodata = other.held_nodata;
    mask = mask ? &held_mask : nullptr;
    nodata = nodata ? &held_nodata : nullptr;
    return *this;
  }
};

// Unsigned arithmetic: absurd sizes then reach the library, which refuses them.
inline void advance(matreduce_input &input, size_t steps, ptrdiff_t stride) noexcept {
  const uintptr_t address = reinterpret_cast<uintptr_t>(input.data) + steps * static_cast<size_t>(stride);
  input.data = input.data ? reinterpret_cast<const void *>(address) : nullptr;
}

} // namespace detail

// Elements in host or GPU memory, which the view neither owns nor changes. The type of a view<void> is known only at
// run time.
template <class T> class view {
public:
  // Packed: channels side by side, then columns, rows and matrices.
  view(const T *data, matreduce::shape counts) : view(data, counts, packed(counts)) {}

  view(const T *data, matreduce::shape counts, byte_strides strides) : view(data, dtype_of<T>, counts, strides) {}

  template <class U, size_t Rows, size_t Cols>
  explicit view(const U (&array)[Rows][Cols]) : view(&array[0][0], {Rows, Cols}) {}

  // A contiguous container or a device_buffer, as one row.
  template <class C, class = std::enable_if_t<std::is_same_v<detail::element_of<C>, T>>>
  explicit view(const C &container) : view(detail::first(container), {1, detail::size_of(container)}) {}

  // The same in a shape, which must have as many elements.
  template <class C, class = std::enable_if_t<std::is_same_v<detail::element_of<C>, T> && std::is_class_v<C>>>
  view(const C &container, matreduce::shape counts) : view(detail::first(container), counts) {
    if (counts.size() != detail::size_of(container))
      detail::refuse("the shape has ", counts.size(), " elements, but the container has ", detail::size_of(container));
  }

  view(const void *data, matreduce_dtype dtype, matreduce::shape counts, byte_strides strides) {
    if constexpr (!std::is_void_v<T>)
      if (dtype != dtype_of<T>)
        detail::refuse("the elements have the matreduce_dtype ", dtype, ", but the view's type has ", dtype_of<T>);
    input_.data = data;
    input_.dtype = dtype;
    input_.flags = MATREDUCE_INPUT_LITERAL;
    input_.rows = counts.rows;
    input_.cols = counts.cols;
    input_.channels = counts.channels;
    input_.batch = counts.batch;
    input_.row_stride_bytes = strides.row;
    input_.col_stride_bytes = strides.col;
    input_.channel_stride_bytes = given(strides.channel, counts.channels, "channels");
    input_.batch_stride_bytes = given(strides.batch, counts.batch, "matrices");
  }

  // Leaves out the elements whose byte in the mask is 0, in place of any earlier mask. It has this view's rows and
  // columns; its channels and its batch are this view's, or 1. Its bytes must outlive the view, but its view need not.
  template <class Byte> [[nodiscard]] view with_mask(const view<Byte> &mask) const {
    static_assert(sizeof(std::conditional_t<std::is_void_v<Byte>, char, Byte>) == 1, "matreduce: a mask has bytes.");
    // The library checks this too, but a region would hide a mask that is too small from it.
    const matreduce::shape own = shape(), its = mask.shape();
    if (its.rows != own.rows || its.cols != own.cols || (its.channels != own.channels && its.channels != 1) ||
        (its.batch != own.batch && its.batch != 1))
      detail::refuse("the mask is ", its.rows, "x", its.cols, "x", its.channels, " in a batch of ", its.batch,
                     ", but the view is ", own.rows, "x", own.cols, "x", own.channels, " in a batch of ", own.batch);
    if (mask.raw().mask || mask.raw().nodata)
      detail::refuse("a mask may have no mask or no-data value of its own");
    view masked = *this;
    masked.input_.held_mask = mask.raw();
    masked.input_.mask = &masked.input_.held_mask;
    return masked;
  }

  // Leaves out the elements that equal the value, which is converted to their type. A NaN matches every NaN.
  template <class Number> [[nodiscard]] view with_nodata(const Number &value) const {
    view holed = *this;
    holed.input_.held_nodata = detail::number(value).as(input_.dtype, "the no-data value");
    holed.input_.nodata = &holed.input_.held_nodata;
    return holed;
  }

  // `rows` x `cols` elements of each matrix, from (top, left) on.
  view region(size_t top, size_t left, size_t rows, size_t cols) const {
    if (top > input_.rows || rows > input_.rows - top || left > input_.cols || cols > input_.cols - left)
      detail::refuse("a region of ", rows, "x", cols, " at (", top, ", ", left, ") does not fit in ", input_.rows, "x",
                     input_.cols);
    return with_each([&](matreduce_input &part) {
      detail::advance(part, top, part.row_stride_bytes);
      detail::advance(part, left, part.col_stride_bytes);
      part.rows = rows;
      part.cols = cols;
    });
  }

  view channel(size_t index) const {
    if (index >= input_.channels)
      detail::refuse("there is no channel ", index, " among ", input_.channels);
    return with_each([&](matreduce_input &part) {
      detail::advance(part, part.channels == 1 ? 0 : index, part.channel_stride_bytes);
      part.channels = 1;
    });
  }

  view transposed() const noexcept {
    return with_each([](matreduce_input &turned) {
      std::swap(turned.rows, turned.cols);
      std::swap(turned.row_stride_bytes, turned.col_stride_bytes);
    });
  }

  matreduce::shape shape() const noexcept { return {input_.rows, input_.cols, input_.channels, input_.batch}; }

  // For the C calls. Its `mask` and `nodata` point into this view.
  const matreduce_input &raw() const noexcept { return input_; }

private:
  static ptrdiff_t given(ptrdiff_t stride, size_t count, const char *axis) {
    if (stride == byte_strides::omitted && count > 1)
      detail::refuse("the shape has ", count, " ", axis, ", but their stride is not given");
    return stride == byte_strides::omitted ? 0 : stride;
  }

  // In unsigned arithmetic, like detail::advance.
  static byte_strides packed(matreduce::shape counts) {
    const size_t col = sizeof(T) * counts.channels, row = col * counts.cols;
    return {static_cast<ptrdiff_t>(row), static_cast<ptrdiff_t>(col), sizeof(T),
            static_cast<ptrdiff_t>(row * counts.rows)};
  }

  // A copy, with the same change made to the elements and to any mask.
  template <class Change> view with_each(Change change) const noexcept {
    view changed = *this;
    change(changed.input_);
    if (input_.mask)
      change(changed.input_.held_mask);
    return changed;
  }

  detail::held_input input_;
};
template <class T, size_t Rows, size_t Cols> view(const T (&)[Rows][Cols]) -> view<T>;
template <class C> view(const C &) -> view<detail::element_of<C>>;
template <class C, class = std::enable_if_t<std::is_class_v<C>>> view(const C &, shape) -> view<detail::element_of<C>>;

} // namespace matreduce

#endif
