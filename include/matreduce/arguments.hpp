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
  template <class T> output(T *data, size_t size) : output(data, dtype_of<T>, size) {}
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
    around.pad_top = height / 2;
    around.pad_left = width / 2;
    around.pad_bottom = height ? (height - 1) / 2 : 0;
    around.pad_right = width ? (width - 1) / 2 : 0;
    return around;
  }

  [[nodiscard]] window with_padding(size_t above_and_below, size_t left_and_right) const {
    window changed = *this;
    changed.pad_top = changed.pad_bottom = above_and_below;
    changed.pad_left = changed.pad_right = left_and_right;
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
};

struct options : matreduce_options {
  options() : matreduce_options{} {}

  // Takes a cudaStream_t or a CUstream.
  [[nodiscard]] options with_stream(void *handle) const {
    options changed = *this;
    changed.stream = handle;
    return changed;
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
