// matreduce_dlpack.hpp behind a C function, which dlpack_from_numpy.py calls with NumPy's tensors.
#include <matreduce_dlpack.hpp>

// Writes each row's max, as doubles. Returns the cause of a failure, or null.
extern "C" const char *row_max(const DLTensor *tensor, const char *axes, double *values, size_t len) {
  static std::string cause;
  try {
    matreduce::per_row(matreduce::max, matreduce::view_of(*tensor, axes), {values, len});
    return nullptr;
  } catch (const matreduce::error &error) {
    return (cause = error.what()).c_str();
  }
}
