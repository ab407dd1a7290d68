// Each of these must fail to compile, with a message that says why.
#include <matreduce.hpp>

#if defined(row_pointers)
auto largest(float **rows) { return matreduce::max(matreduce::view(rows, {2, 2})); }
#elif defined(nested_vectors)
auto largest(const std::vector<std::vector<float>> &rows) { return matreduce::max(matreduce::view(rows)); }
#elif defined(an_unknown_result_type)
auto largest(const matreduce::view<void> &view) { return matreduce::max(view); }
#elif defined(too_few_outputs)
void range(const matreduce::view<float> &view, std::vector<float> &lows) {
  matreduce::per_row(matreduce::statistics(matreduce::min, matreduce::max), view, {lows});
}
#elif defined(too_many_ops)
constexpr auto op = matreduce::max;
constexpr matreduce::statistics all(op, op, op, op, op, op, op, op, op, op, op, op, op, op, op, op, op);
#elif defined(a_mask_of_floats)
auto masked(const matreduce::view<float> &view) { return view.with_mask(view); }
#elif defined(results_of_bool)
auto any(const matreduce::view<bool> &view) { return matreduce::max(view); }
#elif defined(another_librarys_border)
enum BorderTypes { BORDER_REFLECT = 2 };
auto mirrored(const matreduce::window &window) { return window.with_border(BORDER_REFLECT); }
#endif
