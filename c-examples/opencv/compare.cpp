// Filters and statistics of an image file, by libmatreduce and by OpenCV, side by side. Usage: compare IMAGE
#include <matreduce_opencv.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iostream>

namespace mr = matreduce;

constexpr int KERNEL = 15;

// The type of a cv::Mat is known only at run time. One call of libmatreduce serves them all.
struct Sample {
  cv::Mat image;
  cv::Mat for_opencv; // the same values, as doubles where OpenCV's filters lack the depth
  cv::Mat finite;     // a mask of the pixels to compare, or empty for all
  double tolerance;   // for results that OpenCV rounds on the way
};

struct Times {
  double ours, theirs;
};

template <class Job> static double best_milliseconds(Job job) {
  double best = INFINITY;
  for (int repeat = 0; repeat < 5; repeat++) {
    cv::TickMeter clock;
    clock.start();
    job();
    clock.stop();
    best = std::min(best, clock.getTimeMilli());
  }
  return best;
}

template <class Ours, class Theirs> static Times time_both(Ours ours, Theirs theirs) {
  return {best_milliseconds(ours), best_milliseconds(theirs)};
}

static cv::Mat doubles_of(const cv::Mat &values) {
  cv::Mat doubles;
  values.convertTo(doubles, CV_64F);
  return doubles;
}

// A mask of the pixels whose channels are all finite.
static cv::Mat finite_pixels(const cv::Mat &image) {
  const cv::Mat doubles = doubles_of(image);
  cv::Mat mask(image.size(), CV_8U);
  for (int row = 0; row < image.rows; row++)
    for (int col = 0; col < image.cols; col++) {
      const double *pixel = doubles.ptr<double>(row, col);
      const bool is_finite = std::all_of(pixel, pixel + image.channels(), [](double x) { return std::isfinite(x); });
      mask.at<uint8_t>(row, col) = is_finite ? 255 : 0;
    }
  return mask;
}

// Ends a line with the verdict on results of finite pixels. Returns false if they differ for no known reason.
static bool report(const cv::Mat &ours, const cv::Mat &theirs, double tolerance, Times times) {
  const bool overflows = size_t(cv::countNonZero(finite_pixels(theirs))) < theirs.total();
  const double difference = cv::norm(doubles_of(ours), doubles_of(theirs), cv::NORM_INF);
  if (overflows)
    std::printf(", where OpenCV's sums overflow");
  else if (difference <= tolerance)
    std::printf(", like OpenCV's");
  else
    std::printf(", UNLIKE OpenCV's by up to %g", difference);
  std::printf("  [libmatreduce %.3f ms, OpenCV %.3f ms]\n", times.ours, times.theirs);
  return overflows || difference <= tolerance;
}

static bool compare_dilation(const Sample &sample) {
  const auto view = mr::view_of(sample.image);
  const auto window = mr::window::sliding(KERNEL, KERNEL);
  const cv::Mat kernel = cv::getStructuringElement(cv::MORPH_RECT, {KERNEL, KERNEL});
  cv::Mat ours(sample.image.size(), sample.image.type()), theirs;
  const Times times = time_both([&] { mr::per_window(mr::max, view, window, mr::output_of(ours, view.shape())); },
                                [&] { cv::dilate(sample.for_opencv, theirs, kernel); });
  std::printf("dilation by %d x %d", KERNEL, KERNEL);
  return report(ours, theirs, 0, times);
}

static bool compare_blur(const Sample &sample) {
  const int depth = sample.image.depth();
  const auto view = mr::view_of(sample.image);
  const auto window = mr::window::sliding(KERNEL, KERNEL).with_border(mr::border_of(cv::BORDER_DEFAULT));
  cv::Mat ours, theirs;
  const Times times = time_both([&] { ours = mr::per_window(mr::mean, view, window, mr::new_image(depth)); },
                                [&] {
                                  cv::blur(sample.for_opencv, theirs, {KERNEL, KERNEL});
                                });
  std::printf("blur by %d x %d, mirrored at the border", KERNEL, KERNEL);
  // Of integers other than bytes, OpenCV misrounds some means that are close to a half.
  return report(ours, theirs, depth == CV_8U ? 0 : depth <= CV_32S ? 1 : sample.tolerance, times);
}

// To OpenCV, an empty mask is none.
static mr::view<void> masked(const cv::Mat &image, const cv::Mat &mask) {
  return mask.empty() ? mr::view_of(image) : mr::view_of(image).with_mask(mr::view_of(mask));
}

static void print_each(const char *label, const std::vector<double> &values) {
  std::printf("%s", label);
  for (const double value : values)
    std::printf(" %g", value);
}

static bool compare_means(const Sample &sample) {
  const auto view = masked(sample.image, sample.finite);
  std::vector<double> ours;
  cv::Scalar theirs;
  const Times times = time_both([&] { ours = mr::global(mr::mean_as<double>, view); },
                                [&] { theirs = cv::mean(sample.for_opencv, sample.finite); });
  print_each(ours.size() > 2 ? "channel means (blue first)" : "channel means", ours);
  return report(cv::Mat(ours), cv::Mat(theirs).rowRange(0, sample.image.channels()), sample.tolerance, times);
}

static bool compare_disc(const Sample &sample) {
  const cv::Size size = sample.image.size();
  cv::Mat disc = cv::Mat::zeros(size, CV_8U);
  cv::circle(disc, {size.width / 2, size.height / 2}, std::min(size.width, size.height) / 2, 255, cv::FILLED);
  if (!sample.finite.empty())
    disc &= sample.finite;

  // Under a mask of all zeros, OpenCV gives 0.
  const mr::statistics both(mr::mean_as<double>.with_fill(0), mr::stddev_as<double>.with_fill(0));
  std::vector<double> means, deviations;
  cv::Mat their_means, their_deviations, ours, theirs;
  const Times times = time_both([&] { std::tie(means, deviations) = mr::global(both, masked(sample.image, disc)); },
                                [&] { cv::meanStdDev(sample.for_opencv, their_means, their_deviations, disc); });
  print_each("in the central disc, means", means);
  print_each(" and deviations", deviations);
  cv::vconcat(cv::Mat(means), cv::Mat(deviations), ours);
  cv::vconcat(their_means, their_deviations, theirs);
  return report(ours, theirs, sample.tolerance, times);
}

// Alpha is left out.
static cv::Mat brightness_of(const cv::Mat &image) {
  cv::Mat grey;
  if (image.channels() < 3)
    cv::extractChannel(image, grey, 0);
  else if (image.depth() == CV_8U || image.depth() == CV_16U || image.depth() == CV_32F)
    cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
  else // cvtColor lacks the other depths
    cv::transform(doubles_of(image), grey, cv::Mat(cv::Matx14d(0.114, 0.587, 0.299, 0)).colRange(0, image.channels()));
  return grey;
}

static bool compare_brightest(const Sample &sample) {
  const cv::Mat grey = brightness_of(sample.for_opencv);
  double value[1], their_value;
  int64_t index[1];
  cv::Point their_place;
  const auto output = mr::output(value).with_indices(index);
  const Times times =
      time_both([&] { mr::global(mr::max, masked(grey, sample.finite), output); },
                [&] { cv::minMaxLoc(grey, nullptr, &their_value, nullptr, &their_place, sample.finite); });

  const cv::Point place(index[0] % grey.cols, index[0] / grey.cols);
  std::printf("brightest pixel %g at row %d, column %d", value[0], place.y, place.x);
  return report(cv::Mat(cv::Vec3d(value[0], place.y, place.x)),
                cv::Mat(cv::Vec3d(their_value, their_place.y, their_place.x)), 0, times);
}

static cv::Mat read_image(const char *path) {
  if (std::ifstream file(path); !file || (file.peek(), file.bad()))
    throw std::runtime_error(std::string("it cannot be read: ") + std::strerror(errno));
  if (!cv::haveImageReader(path))
    throw std::runtime_error("it is no image that OpenCV knows");
  try {
    const cv::Mat image = cv::imread(path, cv::IMREAD_UNCHANGED); // with its depth and alpha, and not rotated
    if (!image.empty())
      return image;
  } catch (const cv::Exception &) { // imread throws for some faults, and returns nothing for others
  }
  throw std::runtime_error("OpenCV cannot decode it: it is damaged, too large, or of a depth that its decoder lacks");
}

// Prints what it changes to give both libraries the same task.
static Sample sample_of(cv::Mat image) {
  Sample sample{image, image, finite_pixels(image), 0};
  const size_t holes = image.total() - cv::countNonZero(sample.finite);
  if (holes == image.total())
    throw std::runtime_error("every pixel is NaN or infinite, so there is nothing to compare");
  if (holes == 0) {
    sample.finite.release();
  } else {
    std::printf("Pixels that are NaN or infinite: %zu. OpenCV spreads or drops them by chance, so they are 0 in the "
                "filters, and masked in the rest.\n",
                holes);
    image.setTo(0, ~sample.finite);
  }
  if (const int depth = image.depth(); depth == CV_8S || depth == CV_32S || depth == CV_16F) {
    std::printf("OpenCV's filters lack this depth, so it works on a copy in doubles.\n");
    sample.for_opencv = doubles_of(image);
  }
  sample.tolerance = 1e-6 * cv::norm(sample.for_opencv, cv::NORM_INF);
  return sample;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: compare IMAGE\n");
    return 2;
  }
  std::cerr.rdbuf(nullptr); // where imread would print the assertions that fail in its decoders
  try {
    const cv::Mat image = read_image(argv[1]);
    std::printf("%d rows x %d columns of %s\n", image.rows, image.cols, cv::typeToString(image.type()).c_str());
    const Sample sample = sample_of(image);
    bool same = true;
    for (const auto compare : {compare_dilation, compare_blur, compare_means, compare_disc, compare_brightest})
      same &= compare(sample);
    if (std::fflush(stdout) != 0)
      throw std::runtime_error(std::string("the results cannot be written: ") + std::strerror(errno));
    return same ? 0 : 1;
  } catch (const cv::Exception &error) {
    std::fprintf(stderr, "%s: OpenCV cannot work on this image: %s\n", argv[1], error.err.c_str());
    return 1;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s: %s\n", argv[1], error.what());
    return 1;
  }
}
