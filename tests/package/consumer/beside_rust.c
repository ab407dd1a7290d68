/* A program with the static library and other.rs. The call is large enough for the library's threads. */
#include <matreduce.h>
#include <stdbool.h>

bool other_catches_its_panic(void);

int main(void) {
  static float matrix[1000][1000], max;
  matrix[700][3] = 7;
  const bool works = matreduce_global_max(&matrix[0][0], 1000, 1000, &max) == MATREDUCE_OK && max == 7;
  return !(works && matreduce_global_max(NULL, 1, 1, &max) == MATREDUCE_ERROR_ARGUMENT && other_catches_its_panic());
}
