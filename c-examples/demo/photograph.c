/* The four jobs on the brightness of an image; writes the window maxima as a smaller picture.
 * Usage: photograph IMAGE OUT.png */
#include "../picture/picture.h"
#include "jobs.h"
#include <stdio.h>
#include <stdlib.h>

static void write_maxima(const char *path, struct results results, float white) {
  size_t pixels = results.pooled_rows * results.pooled_cols;
  uint8_t *grey = allocate_pixels(pixels, sizeof *grey);
  for (size_t i = 0; i < pixels; i++)
    grey[i] = results.pooled[i] * 255 / white + 0.5f;
  write_picture(path, grey, results.pooled_rows, results.pooled_cols);
  free(grey);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: photograph IMAGE OUT.png\n");
    return 2;
  }
  check_output_name(argv[1], argv[2]);
  struct picture image = read_picture(argv[1]);
  describe_picture(argv[1], image);

  size_t pixels = (size_t)image.rows * image.cols;
  float *brightness = allocate(pixels);
  for (size_t i = 0; i < pixels; i++)
    brightness[i] = image.grey[i];
  free(image.grey);

  struct results results = run_jobs(brightness, image.rows, image.cols);
  /* 16-bit cameras seldom use their whole range, so there the brightest pixel becomes white. */
  write_maxima(argv[2], results, image.bits == 16 && results.max > 0 ? results.max : 255);
  printf("The window maxima are in %s.\n", argv[2]);
  flush_results();
  free(results.pooled);
  free(brightness);
  return 0;
}
