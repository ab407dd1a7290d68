// matreduce.hpp on GPU memory.
#include "checks.h"

namespace mr = matreduce;

static void need_a_gpu() {
  if (matreduce_device_count() == 0)
    skip("there is no GPU");
}

SCENARIO(a_device_buffer_serves_as_input_and_output) {
  need_a_gpu();
  const mr::device_buffer matrix(std::vector<float>{1, 8, 2, -9, 4, 6});
  const mr::view view(matrix, {2, 3});
  CHECK(mr::max(view) == 8 && mr::sum(mr::view(matrix)) == 12);

  mr::device_buffer<float> values(2);
  mr::device_buffer<int64_t> indices(2);
  mr::per_row(mr::max, view, mr::output(values).with_indices(indices), mr::options().with_flags(MATREDUCE_ASYNC));
  check_results(values.to_host(), {8, 6});
  check_results(indices.to_host(), {1, 2});
  CHECK(mr::device_buffer<float>(0).to_host().empty());
}

SCENARIO(several_ops_on_a_device_buffer_write_to_either_side) {
  need_a_gpu();
  const mr::device_buffer matrix(std::vector<float>{2, 4, 4, 4, 5, 5, 7, 9});
  const mr::view view(matrix, {2, 4});
  CHECK(mr::statistics(mr::mean, mr::stddev)(view) == std::tuple(5.f, 2.f));

  mr::device_buffer<float> means(2);
  std::vector<double> variances(2);
  mr::per_row(mr::statistics(mr::mean, mr::variance), view, {means, variances});
  check_results(means.to_host(), {3.5, 6.5});
  check_results(variances, {0.75, 2.75});
}

SCENARIO(each_call_can_be_prepared_and_given_a_workspace) {
  need_a_gpu();
  const mr::device_buffer matrix(std::vector<float>{2, 4, 4, 4, 5, 5, 7, 9});
  const mr::view view(matrix, {2, 4});
  const mr::window wrapped = mr::window::sliding(1, 3).with_border(MATREDUCE_BORDER_WRAP);
  const mr::options queued = mr::options().with_flags(MATREDUCE_ASYNC);
  mr::device_buffer<float> lows(8), highs(8), few(1);
  const auto both = mr::statistics(mr::min, mr::max);

  CHECK(mr::prepare_global(mr::max, view, few) == mr::prepare_global(both, view, {lows, highs}, queued));
  check_throws(MATREDUCE_ERROR_OUTPUT_TOO_SMALL, "2", [&] { mr::prepare_per_row(mr::max, view, few); });
  check_throws(MATREDUCE_ERROR_OUTPUT_TOO_SMALL, "4", [&] { mr::prepare_per_col(mr::max, view, {few.data(), 1}); });

  const size_t bytes = mr::prepare_per_window(both, view, wrapped, {lows, highs}, queued);
  CHECK(bytes > 0 && mr::prepare_per_window(mr::max, view, wrapped, highs, queued) == bytes);
  mr::device_buffer<char> workspace(bytes);
  check_refused("workspace_bytes is 1",
                [&] { mr::per_window(mr::max, view, wrapped, highs, queued.with_workspace(workspace.data(), 1)); });
  mr::per_window(both, view, wrapped, {lows, highs}, queued.with_workspace(workspace));
  check_results(lows.to_host(), {2, 2, 4, 2, 5, 5, 5, 5});
  check_results(highs.to_host(), {4, 4, 4, 4, 9, 7, 9, 9});
}

SCENARIO(a_device_buffer_is_freed_once_by_its_last_owner) {
  need_a_gpu();
  void *memory;
  {
    mr::device_buffer<int> last(1);
    {
      mr::device_buffer first(std::vector<int>{3, 4});
      last = std::move(first);
      CHECK(first.size() == 0);
    }
    check_results(last.to_host(), {3, 4});
    memory = last.data();
  }
  check_status(matreduce_device_free(memory), MATREDUCE_ERROR_ARGUMENT);
}

SCENARIO(a_device_buffer_that_cannot_be_had_throws) {
  need_a_gpu();
  check_throws(MATREDUCE_ERROR_OUT_OF_MEMORY, "has free", [] { mr::device_buffer<char>(size_t{1} << 46); });
  check_refused("2^64 bytes", [] { mr::device_buffer<double>((size_t{1} << 61) + 1); });
}
