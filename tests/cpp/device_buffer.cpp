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
