// Each of these must fail to compile, with a message that says why.
#include <matreduce.hpp>

#if defined(row_pointers)
auto largest(float **rows) { return matreduce::max(matreduce::view(rows, {2, 2})); }
#elif defined(nested_vectors)
auto largest(const std::vector<std::vector<float>> &rows) { return matreduce::max(matreduce::view(rows)); }
#elif defined(an_unknown_result_type)
auto largest(const matreduce::view<void> &view) { return matreduce::max(view); }
#endif
