#include "../harness/job.h"
#include "../harness/scenario.h"

#include <cfenv>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace {

#ifdef __x86_64__
constexpr unsigned kFlushToZero = 0x8040; // of results, and of inputs
unsigned control_register() { return _mm_getcsr(); }
void set_control_register(unsigned bits) { _mm_setcsr(bits); }
#else
constexpr unsigned kFlushToZero = 1 << 24;
unsigned control_register() { return __builtin_aarch64_get_fpcr(); }
void set_control_register(unsigned bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

// Floats are given by their bits, so that the test's own arithmetic plays no part.
struct Case {
  const char *name;
  matreduce_op op;
  uint32_t elements[3], result;
};
constexpr uint32_t kOne = 0x3f800000, kSign = 0x80000000, kInfinity = 0x7f800000, kLargest = 0x7f7fffff;
const Case cases[] = {
    {"the max of subnormals", MATREDUCE_MAX, {1, 3, 2}, 3},
    {"the sum of subnormals", MATREDUCE_SUM, {1, 3, 2}, 6},
    {"a subnormal mean", MATREDUCE_MEAN, {1, 3, 4}, 3},
    {"1/3 rounds up", MATREDUCE_MEAN, {kOne, 0, 0}, 0x3eaaaaab},
    {"1 + 2^-149 rounds down", MATREDUCE_SUM, {kOne, 1, 0}, kOne},
    {"1 - 1 is +0", MATREDUCE_SUM, {kOne, kSign | kOne, 0}, 0},
    {"an overflow is infinite", MATREDUCE_SUM, {kLargest, kLargest, 0}, kInfinity},
    {"infinities that cancel", MATREDUCE_SUM, {kInfinity, kSign | kInfinity, 0}, 0x7fc00000},
};

// Every result of the job is taken over the case's three elements, in equal numbers.
void check_case(const Case &test, const Job &job) {
  const Note note(words(test.name, ", ", job.description()));
  std::vector<uint32_t> input(job.rows * job.cols), results(job.results());
  for (size_t i = 0; i < input.size(); i++)
    input[i] = test.elements[(i / job.cols + i % job.cols) % 3];
  const unsigned before = control_register();
  const int rounding = std::fegetround();
  check_ok(job.run(input.data(), 0, results.data(), 0, nullptr, {}));
  CHECK_THAT(control_register(), ==, before);
  CHECK_THAT(std::fegetround(), ==, rounding);
  for (const uint32_t result : results)
    CHECK_THAT(result, ==, test.result);
}

// In a new process, so that the library's threads start in this mode too.
void check_in_mode(const std::function<void()> &set_mode) {
  in_child_process([&] {
    set_mode();
    for (const Case &test : cases)
      for (const size_t length : {3, 210000}) {
        check_case(test, {"rows", test.op, Job::per_row, length, 3});
        check_case(test, {"columns", test.op, Job::per_col, 3, length});
        if (test.op == MATREDUCE_SUM)
          continue;
        check_case(test, {"the whole", test.op, Job::global, 3, length});
        check_case(test, {"windows", test.op, Job::per_window, 4, length, 3, 1});
      }
  });
}

} // namespace

SCENARIO(flush_to_zero_changes_no_result_and_is_kept) {
  check_in_mode([] { set_control_register(control_register() | kFlushToZero); });
}

SCENARIO(a_rounding_mode_changes_no_result_and_is_kept) {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    const Note note(words("rounding mode ", mode));
    check_in_mode([&] { CHECK(std::fesetround(mode) == 0); });
  }
}

SCENARIO(enabled_floating_point_traps_do_not_fire) {
  check_in_mode([] { feenableexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_DIVBYZERO | FE_INEXACT); });
}
