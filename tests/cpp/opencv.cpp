// matreduce_opencv.hpp, with OpenCV's own results as the expected ones.
#include "checks.h"

#include <matreduce_opencv.hpp>
#include <opencv2/imgproc.hpp>

namespace mr = matreduce;

static cv::Mat random_image(int depth, int channels) {
  cv::Mat doubles(23, 31, CV_MAKETYPE(CV_64F, channels)), image;
  cv::RNG(1).fill(doubles, cv::RNG::UNIFORM, -1e5, 1e5);
  doubles.convertTo(image, depth, depth <= CV_8S ? 1e-3 : 0.3);
  return image;
}

SCENARIO(a_region_of_every_depth_has_opencvs_extremes) {
  std::vector<int> depths = {CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_16F, CV_32F, CV_64F};
#if CV_VERSION_MAJOR >= 5
  depths.insert(depths.end(), {CV_Bool, CV_16BF, CV_32U, CV_64U, CV_64S});
#endif
  for (const int depth : depths) {
    const Note note(words("depth ", depth));
    const cv::Mat region = random_image(depth, 1)(cv::Rect(3, 2, 17, 11));
    cv::Mat doubles;
    region.convertTo(doubles, CV_64F);
    double low, high;
    cv::Point at;
    cv::minMaxLoc(doubles, &low, &high, nullptr, &at);
    CHECK_THAT(mr::min_as<double>(mr::view_of(region)), ==, low);
    CHECK_THAT(mr::max_as<double>(mr::view_of(region)), ==, high);
    CHECK_THAT(mr::argmax(mr::view_of(region)), ==, at.y * region.cols + at.x);
  }
}

// It wraps host memory here, which OpenCV allows also where it was built without CUDA.
SCENARIO(a_gpu_image_is_viewed_and_written_as_it_lies) {
  const cv::Mat region = random_image(CV_16U, 3)(cv::Rect(3, 2, 17, 11));
  cv::Mat found = cv::Mat(11, 30, region.type(), cv::Scalar()).colRange(0, 17), expected;
  cv::dilate(region.clone(), expected, cv::Mat());
  const auto wrapped = [](const cv::Mat &image) {
    return cv::cuda::GpuMat(image.rows, image.cols, image.type(), image.data, image.step);
  };
  const auto view = mr::view_of<uint16_t>(wrapped(region));
  mr::per_window(mr::max, view, mr::window::sliding(3, 3), mr::output_of(wrapped(found), view.shape()));
  CHECK(cv::norm(found, expected, cv::NORM_INF) == 0);
}

SCENARIO(a_sliding_max_into_a_region_is_opencvs_dilation) {
  for (const int channels : {1, 3, 4})
    for (const cv::Size size : {cv::Size(3, 3), cv::Size(4, 2), cv::Size(5, 6)}) {
      const Note note(words(channels, " channels, kernel ", size));
      const cv::Rect box(3, 2, 17, 11);
      const cv::Mat region = random_image(CV_8U, channels)(box);
      cv::Mat found = cv::Mat::zeros(20, 30, region.type()), expected = found.clone();
      cv::dilate(region.clone(), expected(box), cv::getStructuringElement(cv::MORPH_RECT, size));
      const auto view = mr::view_of(region);
      mr::per_window(mr::max, view, mr::window::sliding(size_t(size.height), size_t(size.width)),
                     mr::output_of(found(box), view.shape()));
      CHECK(cv::norm(found, expected, cv::NORM_INF) == 0);
    }
}

SCENARIO(a_colour_image_has_opencvs_means_and_deviations) {
  const cv::Mat image = random_image(CV_8U, 3);
  cv::Mat means(1, 1, CV_64FC3), deviations(1, 1, CV_64FC3);
  mr::global(mr::statistics(mr::mean, mr::stddev), mr::view_of(image),
             {mr::output_of(means, {1, 1, 3}), mr::output_of(deviations, {1, 1, 3})});
  cv::Vec3d their_means, their_deviations;
  cv::meanStdDev(image, their_means, their_deviations);
  CHECK_THAT(cv::norm(means.at<cv::Vec3d>() - their_means), <, 1e-12);
  CHECK_THAT(cv::norm(deviations.at<cv::Vec3d>() - their_deviations), <, 1e-12);
}

SCENARIO(a_typed_image_has_its_type_deduced_or_checked) {
  const cv::Mat_<cv::Vec3b> colour(2, 2, cv::Vec3b(1, 2, 3));
  const cv::Mat untyped = colour;
  check_results(mr::global(mr::max, mr::view_of(colour)), std::vector<uint8_t>{1, 2, 3});
  check_results(mr::global(mr::sum, mr::view_of<uint8_t>(untyped)), {4, 8, 12});
  check_refused("the view's type", [&] { mr::view_of<float>(untyped); });
}

SCENARIO(images_of_the_wrong_shape_are_refused) {
  const int sizes[] = {2, 2, 2};
  cv::Mat image(4, 6, CV_8U), none;
  check_refused("3 dimensions", [&] { mr::view_of(cv::Mat(3, sizes, CV_8U)); });
  check_refused("is 4x6x1, but the results are 6x4x1", [&] { mr::output_of(image, {6, 4}); });
  check_refused("is 0x0x1", [&] { mr::output_of(none, {6, 4}); });
  check_throws(MATREDUCE_ERROR_EMPTY, "at least one element", [&] { mr::argmax(mr::view_of(none)); });
}

SCENARIO(each_border_gives_opencvs_blur_of_the_extended_image) {
  const cv::Mat image = random_image(CV_8U, 3);
  for (const int border :
       {cv::BORDER_CONSTANT, cv::BORDER_REPLICATE, cv::BORDER_REFLECT, cv::BORDER_REFLECT_101, cv::BORDER_WRAP}) {
    const Note note(words("border ", border));
    cv::Mat extended, expected; // since cv::blur itself does not wrap
    cv::copyMakeBorder(image, extended, 2, 2, 3, 3, border);
    cv::blur(extended(cv::Rect({3, 2}, image.size())), expected, {7, 5});
    const mr::window window = mr::window::sliding(5, 7).with_border(mr::border_of(border));
    const cv::Mat found = mr::per_window(mr::mean, mr::view_of(image), window, mr::new_image(CV_8U));
    CHECK(cv::norm(found, expected, cv::NORM_INF) == 0);
  }
  CHECK(mr::border_of(cv::BORDER_REFLECT | cv::BORDER_ISOLATED) == MATREDUCE_BORDER_SYMMETRIC);
  check_refused("no counterpart", [] { mr::border_of(cv::BORDER_TRANSPARENT); });
}

SCENARIO(a_mask_gives_opencvs_means_and_deviations) {
  const cv::Mat image = random_image(CV_16S, 3), mask = random_image(CV_8U, 1);
  const auto [means, deviations] = mr::global(mr::statistics(mr::mean, mr::stddev),
                                              mr::view_of(image).with_mask(mr::view_of(mask)), mr::new_image(CV_64F));
  cv::Vec3d their_means, their_deviations;
  cv::meanStdDev(image, their_means, their_deviations, mask);
  CHECK_THAT(cv::norm(means.at<cv::Vec3d>() - their_means), <, 1e-9);
  CHECK_THAT(cv::norm(deviations.at<cv::Vec3d>() - their_deviations), <, 1e-9);
}

SCENARIO(a_new_image_has_the_shape_of_the_results) {
  cv::Mat image = random_image(CV_8U, 3), expected;
  const auto view = mr::view_of(image);
  const mr::new_image doubles(CV_64F);
  cv::reduce(image, expected, 1, cv::REDUCE_SUM, CV_64F);
  CHECK(cv::norm(mr::per_row(mr::sum, view, doubles), expected, cv::NORM_INF) == 0);
  cv::reduce(image, expected, 0, cv::REDUCE_SUM, CV_64F);
  CHECK(cv::norm(mr::per_col(mr::sum, view, doubles), expected, cv::NORM_INF) == 0);
  CHECK(mr::per_col(mr::max, mr::view(image.data, {2, 3, 1, 4}), doubles).size() == cv::Size(3, 4));
  CHECK(mr::per_row(mr::max, view.region(0, 0, 0, 5), doubles).empty());
  const float gaps[] = {NAN, 2};
  CHECK(mr::global(mr::max, mr::view(gaps), doubles, mr::options().with_flags(MATREDUCE_SKIP_NAN)).at<double>() == 2);

  check_refused("without channels", [&] { mr::global(mr::max, view, mr::new_image(CV_8UC3)); });
  check_refused("no cv::Mat holds", [&] { mr::global(mr::max, mr::view(image.data, {1, 1, 600}), doubles); });
  check_refused("no cv::Mat holds", [&] { mr::per_row(mr::max, mr::view(gaps, {1L << 31, 1}, {0, 0}), doubles); });

  image = mr::per_window(mr::max, view, mr::window::side_by_side(2, 3), mr::new_image(CV_16U));
  CHECK(image.size() == cv::Size(10, 11) && image.type() == CV_16UC3);
}
