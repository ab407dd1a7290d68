/* Prints a picture as text: # for black, . for white, and ? for any grey. With --levels, prints the numbers.
 * Usage: draw IMAGE [--levels] */
#include "../picture/picture.h"
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (argc != 2 && argc != 3)
    return 2;
  const struct picture picture = read_picture(argv[1]);
  const uint16_t *pixel = picture.grey;
  for (int row = 0; row < picture.rows; row++) {
    for (int col = 0; col < picture.cols; col++, pixel++)
      if (argc == 3)
        printf("%4d", *pixel);
      else
        putchar(*pixel == 0 ? '#' : *pixel == 255 ? '.' : '?');
    putchar('\n');
  }
  free(picture.grey);
  return 0;
}
