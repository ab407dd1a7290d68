/* The mean of a matrix. */
#include <matreduce.h>
#include <stdio.h>

enum { ROWS = 16, COLS = 16 };

int main(void) {
  const float row_values[ROWS] = {1, 2, 1, 4, 1, 6, 1, 1, 9, 1, 1, 2, 3, 1, 5, 1};
  float matrix[ROWS][COLS];
  for (int row = 0; row < ROWS; row++)
    for (int col = 0; col < COLS; col++)
      matrix[row][col] = row_values[row];

  /* A matrix is one block of floats, row after row: pass its first element, not an array of row pointers. */
  float mean;
  if (matreduce_global_mean(&matrix[0][0], ROWS, COLS, &mean) != MATREDUCE_OK) {
    fprintf(stderr, "%s\n", matreduce_last_error());
    return 1;
  }
  printf("mean: %g\n", mean);
  return 0;
}
