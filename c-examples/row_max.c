/* The largest value of each row. Rows may have any length, and values any sign. */
#include <matreduce.h>
#include <stdio.h>

enum { ROWS = 3, COLS = 1500 };

int main(void) {
  static float matrix[ROWS][COLS];
  for (int row = 0; row < ROWS; row++)
    for (int col = 0; col < COLS; col++)
      matrix[row][col] = -100 - col;
  matrix[0][0] = -7;
  matrix[1][1100] = -2.5f;
  matrix[2][COLS - 1] = -40;

  float max[ROWS];
  if (matreduce_row_max(&matrix[0][0], ROWS, COLS, max, ROWS) != MATREDUCE_OK) {
    fprintf(stderr, "%s\n", matreduce_last_error());
    return 1;
  }
  for (int row = 0; row < ROWS; row++)
    printf("max of row %d: %g\n", row, max[row]);
  return 0;
}
