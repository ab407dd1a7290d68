// Part of matreduce.hpp: outputs, windows and options, which are the C structs, filled in.

#ifndef MATREDUCE_ARGUMENTS_HPP
#define MATREDUCE_ARGUMENTS_HPP

#include "view.hpp"

namespace matreduce {

// Where results go, in host or GPU memory. Their type is that of the elements there.
struct output : matreduce_output {
  output(void *data, matreduce_dtype type, size_t size) : matreduce_output{} {
    values = data;
    dtype = type;
    len = size;
  }
  template <class T> output(T *data, size_t size) : output(data, dtype_of<T>, size) {
    static_assert(!std::is_same_v<T, bool>, "matreduce: a bool holds no result. Name a type, as in max_as<uint8_t>.");
  }
  template <class C, class = detail::element_of<C>>
  output(C &container) : output(detail::first(container), detail::size_of(container)) {}

  // Also writes where each max or min stands, to a container of int64_t.
  template <class C> [[nodiscard]] output with_indices(C &container) const {
    output both = *this;
    both.indices = detail::first(container);
    both.len = len < detail::size_of(container) ? len : detail::size_of(container);
    return both;
  }
};

struct window : matreduce_window {
  window(size_t height, size_t width, size_t down, size_t across) : matreduce_window{} {
    rows = height;
    cols = width;
    stride_rows = down;
    stride_cols = across;
  }

  // Windows that touch. A ragged edge is dropped, unless you add MATREDUCE_WINDOW_CEIL.
  static window side_by_side(size_t height, size_t width) { return {height, width, height, width}; }

  // A window around each element, so that the results have the input's shape. An even size has its extra row above,
  // and its extra column to the left, as in OpenCV.
  static window sliding(size_t height, size_t width) {
    window around(height, width, 1, 1);
    around.keeps_shape_ = true;
    around.pad_around(1, 1);
    return around;
  }

  // From one of the window's rows, and columns, to the next. The pads of a sliding window grow with it, so that it
  // still keeps the input's shape, unless with_padding has set them.
  [[nodiscard]] window with_dilation(size_t down, size_t across) const {
    if (down == 0 || across == 0)
      detail::refuse("the dilation is ", down, "x", across, ", but must be at least 1");
    window changed = *this;
    changed.dilation_rows = down;
    changed.dilation_cols = across;
    if (keeps_shape_)
      changed.pad_around(down, across);
    return changed;
  }

  [[nodiscard]] window with_padding(size_t above_and_below, size_t left_and_right) const {
    window changed = *this;
    changed.pad_top = changed.pad_bottom = above_and_below;
    changed.pad_left = changed.pad_right = left_and_right;
    changed.keeps_shape_ = false;
    return changed;
  }

  // Fills the padding with values. Takes one of MATREDUCE_BORDER_*; the constant is then 0.
  template <class Border> [[nodiscard]] window with_border(Border kind) const {
    static_assert(std::is_integral_v<Border>,
                  "matreduce: give a MATREDUCE_BORDER_*. OpenCV's have other numbers: pass them through border_of.");
    window changed = *this;
    changed.border = kind;
    changed.border_value = nullptr;
    changed.constant_ = {};
    return changed;
  }

  // Fills the padding with a value, which per_window converts to the elements' type. A C call sees only border_value.
  template <class Number> [[nodiscard]] window with_constant_border(const Number &value) const {
    window changed = with_border(MATREDUCE_BORDER_CONSTANT);
    changed.constant_ = detail::number(value);
    return changed;
  }

  // Adds any of MATREDUCE_WINDOW_CEIL and MATREDUCE_WINDOW_COUNT_PADDING.
  [[nodiscard]] window with_flags(uint32_t more) const {
    window changed = *this;
    changed.flags |= more;
    return changed;
  }

  // The shape of the results for an input.
  shape results(shape counts) const {
    check(matreduce_window_shape(counts.rows, counts.cols, this, &counts.rows, &counts.cols));
    return counts;
  }

  // The C struct for elements of a type. It may point to `constant`.
  matreduce_window over(matreduce_dtype dtype, detail::element &constant) const {
    matreduce_window raw = *this;
    if (constant_) {
      constant = constant_.as(dtype, "the border's constant");
      raw.border_value = &constant;
    }
    return raw;
  }

private:
  // One of the window's taps falls on the element itself. A product that wraps belongs to a span that is refused.
  void pad_around(size_t down, size_t across) {
    pad_top = rows / 2 * down;
    pad_left = cols / 2 * across;
    pad_bottom = rows ? (rows - 1) / 2 * down : 0;
    pad_right = cols ? (cols - 1) / 2 * across : 0;
  }

  detail::number constant_;
  bool keeps_shape_ = false;
};

struct options : matreduce_options {
  options() : matreduce_options{} {}

  // Takes a cudaStream_t or a CUstream.
  [[nodiscard]] options with_stream(void *handle) const {
    options changed = *this;
    changed.stream = handle;
    return changed;
  }

  // Device memory that a GPU call uses instead of allocating. prepare_global and its like give the size.
  [[nodiscard]] options with_workspace(void *memory, size_t bytes) const {
    options changed = *this;
    changed.workspace = memory;
    changed.workspace_bytes = bytes;
    return changed;
  }
  template <class T> [[nodiscard]] options with_workspace(device_buffer<T> &buffer) const {
    return with_workspace(buffer.data(), buffer.size() * sizeof(T));
  }

  // Adds any of MATREDUCE_SKIP_NAN and MATREDUCE_ASYNC.
  [[nodiscard]] options with_flags(uint32_t more) const {
    options changed = *this;
    changed.flags |= more;
    return changed;
  }
};

} // namespace matreduce

#endif
