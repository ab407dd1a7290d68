// The dilation, channel means and brightest pixel of an image file, by libmatreduce and by OpenCV, side by side.
// Usage: compare IMAGE
#include <matreduce_opencv.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>

constexpr int KERNEL = 15;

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

static bool report(bool same, double our_time, double their_time) {
  std::printf(", %s OpenCV's  [libmatreduce %.3f ms, OpenCV %.3f ms]\n", same ? "like" : "UNLIKE", our_time,
              their_time);
  return same;
}

// The type of a cv::Mat is known only at run time, and one call serves them all.
static bool compare_dilation(const cv::Mat &image) {
  const auto view = matreduce::view_of(image);
  const auto window = matreduce::window::sliding(KERNEL, KERNEL);
  const cv::Mat kernel = cv::getStructuringElement(cv::MORPH_RECT, {KERNEL, KERNEL});
  cv::Mat ours(image.size(), image.type()), theirs;
  const matreduce::output output = matreduce::output_of(ours, view.shape());

  const double our_time = best_milliseconds([&] { matreduce::per_window(matreduce::max, view, window, output); });
  const double their_time = best_milliseconds([&] { cv::dilate(image, theirs, kernel); });
  std::printf("dilation by %d x %d", KERNEL, KERNEL);
  return report(cv::countNonZero(ours.reshape(1) != theirs.reshape(1)) == 0, our_time, their_time);
}

// OpenCV rounds on the way, so its last digits may differ.
static bool are_close(double a, double b) {
  return std::isfinite(a) ? std::abs(a - b) <= 1e-6 * std::max(1.0, std::abs(a)) : !std::isfinite(b);
}

static bool compare_means(const cv::Mat &image) {
  const auto view = matreduce::view_of(image);
  std::vector<double> ours;
  cv::Scalar theirs;
  const double our_time = best_milliseconds([&] { ours = matreduce::global(matreduce::mean_as<double>, view); });
  const double their_time = best_milliseconds([&] { theirs = cv::mean(image); });

  bool same = true;
  std::printf("channel means%s", image.channels() > 2 ? " (blue first)" : "");
  for (int channel = 0; channel < image.channels(); channel++) {
    std::printf(" %g", ours[channel]);
    same &= are_close(ours[channel], theirs[channel]);
  }
  return report(same, our_time, their_time);
}

static bool compare_brightest(const cv::Mat &image) {
  cv::Mat grey = image;
  if (image.channels() > 2)
    cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY); // which leaves alpha out
  else
    cv::extractChannel(image, grey, 0);

  double ours[1], theirs;
  int64_t index[1];
  cv::Point their_place;
  const auto output = matreduce::output(ours).with_indices(index);
  const double our_time =
      best_milliseconds([&] { matreduce::global(matreduce::max, matreduce::view_of(grey), output); });
  const double their_time = best_milliseconds([&] { cv::minMaxLoc(grey, nullptr, &theirs, nullptr, &their_place); });

  const cv::Point place(index[0] % grey.cols, index[0] / grey.cols);
  std::printf("brightest pixel %g at row %d, column %d", ours[0], place.y, place.x);
  return report(ours[0] == theirs && place == their_place, our_time, their_time);
}

static cv::Mat read_image(const char *path) {
  if (std::ifstream file(path); !file || (file.peek(), file.bad()))
    throw std::runtime_error(std::string("it cannot be read: ") + std::strerror(errno));
  const cv::Mat image = cv::imread(path, cv::IMREAD_UNCHANGED); // with its depth and alpha, and not rotated
  if (image.empty())
    throw std::runtime_error("it is no image that OpenCV knows, or it is damaged");
  return image;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: compare IMAGE\n");
    return 2;
  }
  try {
    const cv::Mat image = read_image(argv[1]);
    std::printf("%d rows x %d columns of %s\n", image.rows, image.cols, cv::typeToString(image.type()).c_str());
    bool same = compare_dilation(image);
    same &= compare_means(image);
    same &= compare_brightest(image);
    return same ? 0 : 1;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s: %s\n", argv[1], error.what());
    return 1;
  }
}
