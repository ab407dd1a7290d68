// libmatreduce for C++17: a header-only layer over matreduce.h that deduces types and throws on errors.
//
//   float m[16][16] = {};
//   float largest = matreduce::max(matreduce::view(m));
//   std::vector<float> means = matreduce::per_row(matreduce::mean, matreduce::view(m));
//
// matreduce_opencv.hpp, matreduce_eigen.hpp and matreduce_dlpack.hpp make views of those libraries' matrices.

#ifndef MATREDUCE_HPP
#define MATREDUCE_HPP

#include "matreduce.h"

#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// CUDA's 16-bit floats, so that they are known without its headers.
struct __half;
struct __nv_bfloat16;

namespace matreduce {

// ---- Errors ----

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

// ---- Element types ----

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

template <class T> constexpr matreduce_dtype integer_dtype() {
  static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                "matreduce: this is no element type. An array of row pointers, or a vector of vectors, is no matrix.");
  constexpr matreduce_dtype dtypes[2][4] = {{MATREDUCE_U8, MATREDUCE_U16, MATREDUCE_U32, MATREDUCE_U64},
                                            {MATREDUCE_I8, MATREDUCE_I16, MATREDUCE_I32, MATREDUCE_I64}};
  return dtypes[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}

} // namespace detail

// The matreduce_dtype of T. Specialise it for a 16-bit float type of your own.
template <class T> inline constexpr matreduce_dtype dtype_of = detail::integer_dtype<T>();
template <> inline constexpr matreduce_dtype dtype_of<float> = MATREDUCE_F32;
template <> inline constexpr matreduce_dtype dtype_of<double> = MATREDUCE_F64;
template <> inline constexpr matreduce_dtype dtype_of<__half> = MATREDUCE_F16;
template <> inline constexpr matreduce_dtype dtype_of<__nv_bfloat16> = MATREDUCE_BF16;

// ---- Memory ----

template <class T> class device_buffer;

namespace detail {

// The first element of a contiguous container. Some others, such as Eigen's rows, have data() and size() too.
template <class C> auto first(C &container) -> decltype(void(&*std::begin(container)), &*std::data(container)) {
  const auto size = static_cast<ptrdiff_t>(std::size(container));
  if (size > 1 && &*std::next(std::begin(container), size - 1) != std::data(container) + (size - 1))
    refuse("the container's elements have gaps between them: give a pointer, a shape and strides");
  return std::data(container);
}
template <class T> T *first(device_buffer<T> &buffer) { return buffer.data(); }
template <class T> const T *first(const device_buffer<T> &buffer) { return buffer.data(); }

template <class C> using element_of = std::decay_t<decltype(*detail::first(std::declval<C &>()))>;
template <class C> size_t size_of(const C &container) { return static_cast<size_t>(std::size(container)); }

} // namespace detail

// Memory on a GPU, which frees itself. It needs no CUDA toolkit.
template <class T> class device_buffer {
public:
  // Uninitialised elements.
  explicit device_buffer(size_t size, int device = 0) : size_(size) {
    if (size > SIZE_MAX / sizeof(T))
      detail::refuse("a buffer of ", size, " elements has 2^64 bytes or more");
    void *memory = nullptr;
    check(matreduce_device_alloc(device, size * sizeof(T), &memory));
    data_.reset(static_cast<T *>(memory));
  }

  // A copy of a contiguous container.
  template <class C, class = std::enable_if_t<std::is_same_v<detail::element_of<C>, T>>>
  explicit device_buffer(const C &container, int device = 0) : device_buffer(detail::size_of(container), device) {
    check(matreduce_copy(data(), detail::first(container), size() * sizeof(T)));
  }

  // Like the short C calls, this waits for the legacy default stream only.
  std::vector<T> to_host() const {
    std::vector<T> copy(size());
    check(matreduce_copy(copy.data(), data(), size() * sizeof(T)));
    return copy;
  }

  T *data() noexcept { return data_.get(); }
  const T *data() const noexcept { return data_.get(); }
  size_t size() const noexcept { return data_ ? size_ : 0; }

private:
  struct deleter {
    void operator()(T *memory) const noexcept { matreduce_device_free(memory); }
  };
  std::unique_ptr<T, deleter> data_;
  size_t size_;
};
template <class C> device_buffer(const C &, int = 0) -> device_buffer<detail::element_of<C>>;

// ---- Input ----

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

  // `rows` x `cols` elements of each matrix, from (top, left) on.
  view region(size_t top, size_t left, size_t rows, size_t cols) const {
    if (top > input_.rows || rows > input_.rows - top || left > input_.cols || cols > input_.cols - left)
      detail::refuse("a region of ", rows, "x", cols, " at (", top, ", ", left, ") does not fit in ", input_.rows, "x",
                     input_.cols);
    view part = moved(top, input_.row_stride_bytes).moved(left, input_.col_stride_bytes);
    part.input_.rows = rows;
    part.input_.cols = cols;
    return part;
  }

  view channel(size_t index) const {
    if (index >= input_.channels)
      detail::refuse("there is no channel ", index, " among ", input_.channels);
    view part = moved(index, input_.channel_stride_bytes);
    part.input_.channels = 1;
    return part;
  }

  view transposed() const noexcept {
    view turned = *this;
    std::swap(turned.input_.rows, turned.input_.cols);
    std::swap(turned.input_.row_stride_bytes, turned.input_.col_stride_bytes);
    return turned;
  }

  matreduce::shape shape() const noexcept { return {input_.rows, input_.cols, input_.channels, input_.batch}; }

  // For the C calls.
  const matreduce_input &raw() const noexcept { return input_; }

private:
  static ptrdiff_t given(ptrdiff_t stride, size_t count, const char *axis) {
    if (stride == byte_strides::omitted && count > 1)
      detail::refuse("the shape has ", count, " ", axis, ", but their stride is not given");
    return stride == byte_strides::omitted ? 0 : stride;
  }

  // Unsigned arithmetic, here and below: absurd sizes then reach the library, which refuses them.
  static byte_strides packed(matreduce::shape counts) {
    const size_t col = sizeof(T) * counts.channels, row = col * counts.cols;
    return {static_cast<ptrdiff_t>(row), static_cast<ptrdiff_t>(col), sizeof(T),
            static_cast<ptrdiff_t>(row * counts.rows)};
  }

  view moved(size_t steps, ptrdiff_t stride) const {
    view part = *this;
    const uintptr_t address = reinterpret_cast<uintptr_t>(input_.data) + steps * static_cast<size_t>(stride);
    part.input_.data = input_.data ? reinterpret_cast<const void *>(address) : nullptr;
    return part;
  }

  matreduce_input input_{};
};
template <class T, size_t Rows, size_t Cols> view(const T (&)[Rows][Cols]) -> view<T>;
template <class C> view(const C &) -> view<detail::element_of<C>>;
template <class C, class = std::enable_if_t<std::is_class_v<C>>> view(const C &, shape) -> view<detail::element_of<C>>;

// ---- Output, windows and options: the C structs, filled in ----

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

// ---- Data in parts ----

// The max, min, sum and count of one channel of one matrix, added part by part. Call an op on it for a result. It is
// the C struct, so its bytes can be stored and its address given to matreduce_mpi_allreduce.
template <class T> struct accumulator : matreduce_accumulator {
  accumulator() : matreduce_accumulator{} {}

  // The part's element (r, c) has the index first_index + r * whole_cols + c. A whole_cols of 0 means its own.
  void add(const view<T> &part, int64_t first_index, size_t whole_cols = 0, const matreduce_options &how = {}) {
    check(matreduce_accumulate(&part.raw(), first_index, whole_cols, this, 1, &how));
  }

  void merge(const accumulator &other) { check(matreduce_merge(this, &other)); }

  uint64_t count() const {
    uint64_t elements = 0;
    check(matreduce_accumulator_count(this, &elements));
    return elements;
  }
};

// ---- Ops ----

namespace detail {

template <class T> struct exactly { using type = T; };
struct deduced; // the result's type follows from the elements'
struct index;   // the result is where the value stands

template <matreduce_op Op, class Asked, class T> constexpr auto result_type() {
  if constexpr (std::is_same_v<Asked, index>)
    return exactly<int64_t>{};
  else if constexpr (!std::is_same_v<Asked, deduced>)
    return exactly<Asked>{};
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
  else
    return exactly<double>{};
}

} // namespace detail

// What to compute. Call it for the result of a whole matrix or an accumulator, or pass it to the functions below.
template <matreduce_op Op, class Asked = detail::deduced> struct op {
  static constexpr matreduce_op code = Op;
  template <class T> using result = typename decltype(detail::result_type<Op, Asked, T>())::type;

  template <class T> result<T> operator()(const view<T> &input, const matreduce_options &how = {}) const {
    if (const shape counts = input.shape(); counts.channels != 1 || counts.batch != 1)
      detail::refuse("the view has ", counts.channels, " channels and ", counts.batch,
                     " matrices, and so no single result: use matreduce::global");
    result<T> value{};
    const matreduce_output to = aimed_at(output(&value, 1));
    check(matreduce_global(Op, &input.raw(), &to, &how));
    return value;
  }

  template <class T> result<T> operator()(const accumulator<T> &parts) const {
    result<T> value{};
    const matreduce_output to = aimed_at(output(&value, 1));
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
};

// These give the elements' type; max_abs of integers its unsigned form.
inline constexpr op<MATREDUCE_MAX> max{};
inline constexpr op<MATREDUCE_MIN> min{};
inline constexpr op<MATREDUCE_MAX_ABS> max_abs{};

// Of integers, a sum is a 64-bit integer and a mean a double. Of 16-bit floats, both are floats.
inline constexpr op<MATREDUCE_SUM> sum{};
inline constexpr op<MATREDUCE_MEAN> mean{};

// The index of the max or min, as an int64_t. Of equal values, the first wins.
inline constexpr op<MATREDUCE_MAX, detail::index> argmax{};
inline constexpr op<MATREDUCE_MIN, detail::index> argmin{};

// The exact result, rounded once to R.
template <class R> inline constexpr op<MATREDUCE_MAX, R> max_as{};
template <class R> inline constexpr op<MATREDUCE_MIN, R> min_as{};
template <class R> inline constexpr op<MATREDUCE_MAX_ABS, R> max_abs_as{};
template <class R> inline constexpr op<MATREDUCE_SUM, R> sum_as{};
template <class R> inline constexpr op<MATREDUCE_MEAN, R> mean_as{};

// ---- The general calls. Results are ordered by matrix, result row, result column and channel. ----

template <class Op, class T> void global(Op, const view<T> &input, output to, const matreduce_options &how = {}) {
  const matreduce_output raw = Op::aimed_at(to);
  check(matreduce_global(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T> void per_row(Op, const view<T> &input, output to, const matreduce_options &how = {}) {
  const matreduce_output raw = Op::aimed_at(to);
  check(matreduce_per_row(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T> void per_col(Op, const view<T> &input, output to, const matreduce_options &how = {}) {
  const matreduce_output raw = Op::aimed_at(to);
  check(matreduce_per_col(Op::code, &input.raw(), &raw, &how));
}

template <class Op, class T>
void per_window(Op, const view<T> &input, const window &windows, output to, const matreduce_options &how = {}) {
  const matreduce_output raw = Op::aimed_at(to);
  check(matreduce_per_window(Op::code, &input.raw(), &windows, &raw, &how));
}

// ---- The same, into a new vector ----

namespace detail {

template <class Op, class T> auto room_for(const view<T> &input, size_t rows, size_t cols) {
  return std::vector<typename Op::template result<T>>(
      shape{rows, cols, input.raw().channels, input.raw().batch}.size());
}

} // namespace detail

template <class Op, class T> auto global(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, 1, 1);
  global(what, input, results, how);
  return results;
}

template <class Op, class T> auto per_row(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, input.shape().rows, 1);
  per_row(what, input, results, how);
  return results;
}

template <class Op, class T> auto per_col(Op what, const view<T> &input, const matreduce_options &how = {}) {
  auto results = detail::room_for<Op>(input, 1, input.shape().cols);
  per_col(what, input, results, how);
  return results;
}

template <class Op, class T>
auto per_window(Op what, const view<T> &input, const window &windows, const matreduce_options &how = {}) {
  const shape counts = windows.results(input.shape());
  auto results = detail::room_for<Op>(input, counts.rows, counts.cols);
  per_window(what, input, windows, results, how);
  return results;
}

} // namespace matreduce

#endif
