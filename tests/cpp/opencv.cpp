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
  for (const int depth : {CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_16F, CV_32F, CV_64F}) {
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
