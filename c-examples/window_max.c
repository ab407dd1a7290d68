/* The largest value of each window, with the windows side by side: max pooling. */
#include <matreduce.h>
#include <stdio.h>

int main(void) {
  const float matrix[8][8] = {
      {1, 2, 2, 3, 6, 7, 5, 6}, //
      {3, 4, 4, 5, 8, 9, 7, 8}, //
      {1, 1, 2, 2, 3, 3, 4, 4}, //
      {1, 1, 2, 2, 3, 3, 4, 4}, //
      {4, 5, 6, 6, 9, 7, 1, 2}, //
      {6, 7, 8, 9, 8, 8, 2, 3}, //
      {1, 2, 3, 4, 5, 6, 7, 8}, //
      {8, 7, 6, 5, 4, 3, 2, 1},
  };

  for (int size = 2; size <= 8; size *= 2) {
    float max[16]; /* room for the most results that any of these sizes gives */
    if (matreduce_window_max(&matrix[0][0], 8, 8, size, size, max, 16) != MATREDUCE_OK) {
      fprintf(stderr, "%s\n", matreduce_last_error());
      return 1;
    }

    int across = 8 / size;
    printf("max of each %d x %d window:\n", size, size);
    for (int row = 0; row < across; row++) {
      for (int col = 0; col < across; col++)
        printf(" %g", max[row * across + col]);
      printf("\n");
    }
  }
  return 0;
}
