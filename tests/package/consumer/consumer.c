#include <matreduce.h>
#include <stdio.h>

int main(void) {
  const float matrix[2][2] = {{1, 7}, {3, 5}};
  float max = 0;
  const matreduce_status status = matreduce_global_max(&matrix[0][0], 2, 2, &max);
  printf("%s %g\n", matreduce_version(), max);
  return status;
}
