/* The largest value of a matrix. */
#include <matreduce.h>
#include <stdio.h>

int main(void) {
  const float matrix[4][4] = {
      {221, 100, 2, 340},
      {47, 36, 500, 1},
      {33, 4460, 5, 6},
      {7, 8, 9, 11},
  };

  float max;
  if (matreduce_global_max(&matrix[0][0], 4, 4, &max) != MATREDUCE_OK) {
    fprintf(stderr, "%s\n", matreduce_last_error());
    return 1;
  }
  printf("max: %g\n", max);
  return 0;
}
