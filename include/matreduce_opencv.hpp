// OpenCV's images as input and output of matreduce.hpp, without a copy.

#ifndef MATREDUCE_OPENCV_HPP
#define MATREDUCE_OPENCV_HPP

#include "matreduce.hpp"

#include <opencv2/core.hpp>

namespace matreduce {
namespace detail {

inline matreduce_dtype dtype_of_image(const cv::Mat &image) {
  if (image.dims > 2)
    refuse("the cv::Mat has ", image.dims, " dimensions, but a matrix has 2");
  switch (image.depth()) {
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
  default:
    refuse("the cv::Mat has the depth ", image.depth(), ", which matreduce_opencv.hpp does not know");
  }
}

} // namespace detail

// An image or a region of one. view_of<uint8_t>(image) also checks its depth, so that results' types can be deduced.
template <class T = void> view<T> view_of(const cv::Mat &image) {
  const matreduce_dtype dtype = detail::dtype_of_image(image);
  const auto extent = [](int n) { return static_cast<size_t>(n); };
  const auto channel = static_cast<ptrdiff_t>(image.elemSize1());
  return {image.data,
          dtype,
          {extent(image.rows), extent(image.cols), extent(image.channels())},
          {static_cast<ptrdiff_t>(image.step[0]), channel * image.channels(), channel}};
}

// The int keeps view_of<T> from choosing this one.
template <int = 0, class Pixel> auto view_of(const cv::Mat_<Pixel> &image) {
  return view_of<typename cv::DataType<Pixel>::channel_type>(static_cast<const cv::Mat &>(image));
}

// An image or a region of one, to receive results of the given shape, such as window.results(input.shape()).
// The image's depth is the results' type.
inline output output_of(const cv::Mat &image, shape results) {
  const shape has = view_of(image).shape();
  if (has.rows != results.rows * results.batch || has.cols != results.cols || has.channels != results.channels)
    detail::refuse("the cv::Mat is ", has.rows, "x", has.cols, "x", has.channels, ", but the results are ",
                   results.rows * results.batch, "x", results.cols, "x", results.channels);
  output to(image.data, detail::dtype_of_image(image), has.size());
  to.row_stride_bytes = image.isContinuous() ? 0 : static_cast<ptrdiff_t>(image.step[0]);
  return to;
}

} // namespace matreduce

#endif
