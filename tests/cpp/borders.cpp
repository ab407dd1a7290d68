// The borders and the dilation of matreduce.hpp's windows.
#include "checks.h"

namespace mr = matreduce;
using std::vector;

static const int signal_values[] = {1, 10, 100};
static const mr::view<int> row(signal_values);

SCENARIO(a_window_takes_each_border) {
  const auto sums = [](matreduce_border border) {
    return mr::per_window(mr::sum, row, mr::window::sliding(1, 9).with_border(border));
  };
  check_results(sums(MATREDUCE_BORDER_CONSTANT), {111, 111, 111});
  check_results(sums(MATREDUCE_BORDER_REPLICATE), {315, 414, 513});
  check_results(sums(MATREDUCE_BORDER_SYMMETRIC), {432, 333, 234});
  check_results(sums(MATREDUCE_BORDER_REFLECT_101), {243, 252, 342});
  check_results(sums(MATREDUCE_BORDER_WRAP), {333, 333, 333});
  check_throws(MATREDUCE_ERROR_UNSUPPORTED, "window.border is 6", [&] { sums(6); });
  check_refused("output.indices",
                [] { mr::per_window(mr::argmax, row, mr::window::sliding(1, 3).with_border(MATREDUCE_BORDER_WRAP)); });
}

SCENARIO(a_borders_constant_takes_the_type_of_each_input) {
  const mr::window window = mr::window::sliding(1, 3).with_constant_border(1000);
  const float floats[] = {0.5, 2};
  const uint8_t bytes[] = {1, 2};
  check_results(mr::per_window(mr::sum, row, window), {1011, 111, 1110});
  check_results(mr::per_window(mr::sum, mr::view(floats), window), {1002.5, 1002.5});
  check_results(std::get<1>(mr::per_window(mr::statistics(mr::min, mr::max), row, window)), {1000, 100, 1000});
  check_results(mr::per_window(mr::count, row.with_nodata(1000), window), {2, 3, 2});
  check_results(mr::per_window(mr::min, row, window.with_border(MATREDUCE_BORDER_CONSTANT)), {0, 1, 0});
  check_refused("the border's constant is 1000", [&] { mr::per_window(mr::sum, mr::view(bytes), window); });
}

SCENARIO(a_sliding_window_keeps_the_shape_under_dilation) {
  for (size_t size = 1; size <= 6; size++)
    for (size_t dilation = 1; dilation <= 4; dilation++) {
      const Note note(words("size ", size, ", dilation ", dilation));
      const mr::window window = mr::window::sliding(size, 3).with_dilation(7, 7).with_dilation(dilation, 2);
      CHECK(window.results({512, 5}).rows == 512 && window.results({512, 5}).cols == 5);
    }
  check_results(mr::per_window(mr::sum, row, mr::window::sliding(3, 3).with_dilation(2, 2)), {101, 10, 101});
  check_results(mr::per_window(mr::sum, row, mr::window::sliding(1, 2).with_dilation(1, 2)), {1, 10, 101});
  check_refused("dilation is 0x2", [] { (void)mr::window::sliding(3, 3).with_dilation(0, 2); });
  check_refused("window.", [] { mr::window::sliding(5, 5).with_dilation(size_t{1} << 63, 1).results({9, 9}); });
}

SCENARIO(dilation_leaves_other_pads_as_they_are) {
  CHECK(mr::window(3, 3, 1, 1).with_dilation(2, 2).results({512, 512}).rows == 508);
  CHECK(mr::window::sliding(3, 3).with_padding(1, 1).with_dilation(2, 2).results({512, 512}).rows == 510);
}
