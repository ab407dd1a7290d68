// OpenCV's images as input and output of matreduce.hpp, without a copy.

#ifndef MATREDUCE_OPENCV_HPP
#define MATREDUCE_OPENCV_HPP

#include "matreduce.hpp"

#include <opencv2/core.hpp>
#include <opencv2/core/cuda.hpp>

#include <array>
#include <climits>

namespace matreduce {
namespace detail {

inline matreduce_dtype dtype_of_depth(int depth) {
  switch (depth) {
  case CV_8U:
    return MATREDUCE_U8;
  case CV_8S:
    return MATREDUCE_I8;
  case CV_16U:
    return MATREDUCE_U16;
  case CV_16S:
    return MATREDUCE_I16;
  case CV_32S:
    return MATREDUCE_I32;
  case CV_16F:
    return MATREDUCE_F16;
  case CV_32F:
    return MATREDUCE_F32;
  case CV_64F:
    return MATREDUCE_F64;
#if CV_VERSION_MAJOR >= 5
  case CV_Bool:
    return MATREDUCE_U8;
  case CV_16BF:
    return MATREDUCE_BF16;
  case CV_32U:
    return MATREDUCE_U32;
  case CV_64U:
    return MATREDUCE_U64;
  case CV_64S:
    return MATREDUCE_I64;
#endif
  default:
    refuse("the image has the depth ", depth, ", which matreduce_opencv.hpp does not know");
  }
}

inline ptrdiff_t row_stride_of(const cv::Mat &image) {
  if (image.dims > 2)
    refuse("the cv::Mat has ", image.dims, " dimensions, but a matrix has 2");
  // OpenCV 5 has arrays of one dimension, which count as a row, and whose only step is that of their elements.
  return static_cast<ptrdiff_t>(image.dims == 2 ? image.step[0] : image.total() * image.elemSize());
}

inline ptrdiff_t row_stride_of(const cv::cuda::GpuMat &image) { return static_cast<ptrdiff_t>(image.step); }

template <class T, class Image> view<T> view_of_image(const Image &image) {
  const ptrdiff_t row = row_stride_of(image), channel = static_cast<ptrdiff_t>(image.elemSize1());
  const auto extent = [](int n) { return static_cast<size_t>(n); };
  return {image.data,
          dtype_of_depth(image.depth()),
          {extent(image.rows), extent(image.cols), extent(image.channels())},
          {row, channel * image.channels(), channel}};
}

template <class Image> output output_of_image(const Image &image, const char *name, shape results) {
  const shape has = view_of_image<void>(image).shape();
  if (has.rows != results.rows * results.batch || has.cols != results.cols || has.channels != results.channels)
    refuse("the ", name, " is ", has.rows, "x", has.cols, "x", has.channels, ", but the results are ",
           results.rows * results.batch, "x", results.cols, "x", results.channels);
  output to(image.data, dtype_of_depth(image.depth()), has.size());
  to.row_stride_bytes = image.isContinuous() ? 0 : row_stride_of(image);
  return to;
}

} // namespace detail

// An image or a region of one. view_of<uint8_t>(image) also checks its depth, so that results' types can be deduced.
template <class T = void> view<T> view_of(const cv::Mat &image) { return detail::view_of_image<T>(image); }

// The same in a GPU's memory.
template <class T = void> view<T> view_of(const cv::cuda::GpuMat &image) { return detail::view_of_image<T>(image); }

// The int keeps view_of<T> from choosing this one.
template <int = 0, class Pixel> auto view_of(const cv::Mat_<Pixel> &image) {
  return view_of<typename cv::DataType<Pixel>::channel_type>(static_cast<const cv::Mat &>(image));
}

// An image or a region of one, to receive results of the given shape, such as window.results(input.shape()).
// The image's depth is the results' type.
inline output output_of(const cv::Mat &image, shape results) {
  return detail::output_of_image(image, "cv::Mat", results);
}

inline output output_of(const cv::cuda::GpuMat &image, shape results) {
  return detail::output_of_image(image, "cv::cuda::GpuMat", results);
}

// The MATREDUCE_BORDER_* for one of cv::BorderTypes. A view ends at its edge, as under cv::BORDER_ISOLATED.
inline matreduce_border border_of(int border_type) {
  switch (border_type & ~cv::BORDER_ISOLATED) {
  case cv::BORDER_CONSTANT:
    return MATREDUCE_BORDER_CONSTANT;
  case cv::BORDER_REPLICATE:
    return MATREDUCE_BORDER_REPLICATE;
  case cv::BORDER_REFLECT:
    return MATREDUCE_BORDER_SYMMETRIC;
  case cv::BORDER_REFLECT_101:
    return MATREDUCE_BORDER_REFLECT_101;
  case cv::BORDER_WRAP:
    return MATREDUCE_BORDER_WRAP;
  default:
    detail::refuse("OpenCV's border type ", border_type, " has no counterpart");
  }
}

// In place of an output, makes a call return a new cv::Mat of a depth such as CV_32F; or for statistics, a std::array
// with one for each op. The matrices of a batch lie one below the other.
struct new_image {
  int depth;
  explicit new_image(int cv_depth) noexcept : depth(cv_depth) {}
};

namespace detail {

inline cv::Mat allocate(new_image kind, shape results) {
  if (kind.depth != CV_MAT_DEPTH(kind.depth))
    refuse("new_image has ", kind.depth, ", but takes a depth without channels, such as CV_32F");
  const size_t rows = shape(results.rows, results.batch).size();
  if (rows > INT_MAX || results.cols > INT_MAX || results.channels < 1 || results.channels > CV_CN_MAX)
    refuse("the results are ", rows, "x", results.cols, "x", results.channels, ", which no cv::Mat holds");
  return cv::Mat(static_cast<int>(rows), static_cast<int>(results.cols),
                 CV_MAKETYPE(kind.depth, static_cast<int>(results.channels)));
}

// `write` makes the call, given an output for each op.
template <class Op, class Write> cv::Mat images_of(const Op &, new_image kind, shape results, Write write) {
  const cv::Mat image = allocate(kind, results);
  write(output_of(image, results));
  return image;
}

template <class... Ops, class Write>
auto images_of(const statistics<Ops...> &, new_image kind, shape results, Write write) {
  std::array<cv::Mat, sizeof...(Ops)> images;
  for (cv::Mat &image : images)
    image = allocate(kind, results);
  const auto write_all = [&](const auto &...each) {
    const output outputs[] = {output_of(each, results)...};
    write(outputs);
  };
  std::apply(write_all, images);
  return images;
}

} // namespace detail

template <class What, class T>
auto global(What what, const view<T> &input, new_image kind, const matreduce_options &how = {}) {
  const shape results(1, 1, input.shape().channels, input.shape().batch);
  return detail::images_of(what, kind, results, [&](const auto &to) { global(what, input, to, how); });
}

template <class What, class T>
auto per_row(What what, const view<T> &input, new_image kind, const matreduce_options &how = {}) {
  shape results = input.shape();
  results.cols = 1;
  return detail::images_of(what, kind, results, [&](const auto &to) { per_row(what, input, to, how); });
}

template <class What, class T>
auto per_col(What what, const view<T> &input, new_image kind, const matreduce_options &how = {}) {
  shape results = input.shape();
  results.rows = 1;
  return detail::images_of(what, kind, results, [&](const auto &to) { per_col(what, input, to, how); });
}

template <class What, class T>
auto per_window(What what, const view<T> &input, const window &windows, new_image kind,
                const matreduce_options &how = {}) {
  const shape results = windows.results(input.shape());
  return detail::images_of(what, kind, results, [&](const auto &to) { per_window(what, input, windows, to, how); });
}

} // namespace matreduce

#endif
