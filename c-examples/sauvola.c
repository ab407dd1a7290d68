/* Turns a photographed page into black and white, however unevenly it is lit, with Sauvola's threshold.
 *
 * A pixel is ink if it is at most mean * (1 + K * (deviation / R - 1)). The mean and the deviation are those of the
 * window around it, and R is half the range of a pixel. One matreduce_statistics call gives both for every pixel. */
#include "picture/picture.h"
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                                          \
  "usage: sauvola PAGE OUT.png [WINDOW [K]]\n"                                                                         \
  "PAGE is a PNG or JPEG image of dark writing on light paper.\n"                                                      \
  "WINDOW is an odd number of pixels, wider than the thickest stroke (default 25).\n"                                  \
  "K is from 0 to 1; a larger one takes fewer pixels for ink (default 0.2)."

enum { BLACK = 0, WHITE = 255 };

static double parse_k(const char *text) {
  char *end;
  const double k = strtod(text, &end);
  if (*end || end == text || !(k >= 0 && k <= 1))
    stop("K is \"%s\", but must be a number from 0 to 1, such as 0.2", text);
  return k;
}

/* Padding holds no values, so a window at the page's edge takes just the pixels that are there. */
static void measure_windows(struct picture page, size_t side, float *means, float *deviations) {
  const size_t pixels = (size_t)page.rows * page.cols, pad = side / 2;
  const matreduce_input input = {.data = page.grey, .dtype = MATREDUCE_U16, .rows = page.rows, .cols = page.cols};
  const matreduce_window around = {.rows = side,
                                   .cols = side,
                                   .stride_rows = 1,
                                   .stride_cols = 1,
                                   .pad_top = pad,
                                   .pad_bottom = pad,
                                   .pad_left = pad,
                                   .pad_right = pad};
  const matreduce_op ops[2] = {MATREDUCE_MEAN, MATREDUCE_STDDEV};
  const matreduce_output outputs[2] = {{.values = means, .dtype = MATREDUCE_F32, .len = pixels},
                                       {.values = deviations, .dtype = MATREDUCE_F32, .len = pixels}};
  if (matreduce_statistics(MATREDUCE_PER_WINDOW, &input, &around, ops, outputs, 2, NULL) != MATREDUCE_OK)
    stop("%s", matreduce_last_error());
}

/* Returns how many pixels are ink. */
static size_t binarise(struct picture page, size_t side, double k, uint8_t *binary) {
  const size_t pixels = (size_t)page.rows * page.cols;
  float *means = allocate_pixels(pixels, sizeof *means), *deviations = allocate_pixels(pixels, sizeof *deviations);
  measure_windows(page, side, means, deviations);

  const double half_range = ((1 << page.bits) - 1) / 2.0;
  size_t ink = 0;
  for (size_t i = 0; i < pixels; i++) {
    const int is_ink = page.grey[i] <= means[i] * (1 + k * (deviations[i] / half_range - 1));
    binary[i] = is_ink ? BLACK : WHITE;
    ink += is_ink;
  }
  free(means);
  free(deviations);
  return ink;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc > 5)
    stop(USAGE);
  const size_t side = argc > 3 ? parse_window(argv[3]) : 25;
  const double k = argc > 4 ? parse_k(argv[4]) : 0.2;
  check_output_name(argv[1], argv[2]);
  const struct picture page = read_picture(argv[1]);

  const size_t pixels = (size_t)page.rows * page.cols;
  uint8_t *binary = allocate_pixels(pixels, sizeof *binary);
  const size_t ink = binarise(page, side, k, binary);
  write_picture(argv[2], binary, page.rows, page.cols);

  describe_picture(argv[1], page);
  printf("  %zu of %zu pixels are ink, with a window of %zu and a K of %g.\n", ink, pixels, side, k);
  printf("The page in black and white is in %s.\n", argv[2]);
  flush_results();
  free(binary);
  free(page.grey);
  return 0;
}
