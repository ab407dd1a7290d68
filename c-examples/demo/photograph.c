/* The four jobs on the brightness of an image; writes the window maxima as a smaller picture.
 * Usage: photograph IMAGE OUT.png */
#include "jobs.h"
#include <errno.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct image {
  float *brightness; /* 0 to 255, or 0 to 65535 */
  int rows, cols, channels, bits;
};

static void fail(const char *path, const char *what, const char *why) {
  fprintf(stderr, "%s %s: %s\n", path, what, why);
  exit(1);
}

static struct image read_image(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || (getc(file) == EOF && ferror(file)) || fseek(file, 0, SEEK_SET) != 0)
    fail(path, "cannot be read", strerror(errno));

  struct image image = {.bits = stbi_is_16_bit_from_file(file) ? 16 : 8};
  stbi_us *grey = stbi_load_from_file_16(file, &image.cols, &image.rows, &image.channels, 1);
  fclose(file);
  if (!grey || image.rows < 1 || image.cols < 1)
    fail(path, "cannot be decoded", "it is not a PNG or JPEG image, or it is damaged or too large");

  size_t pixels = (size_t)image.rows * image.cols;
  image.brightness = allocate(pixels);
  for (size_t i = 0; i < pixels; i++)
    image.brightness[i] = grey[i] >> (16 - image.bits);
  stbi_image_free(grey);
  return image;
}

/* stb hands over the whole file at once. Its own writer would not notice a full disk. */
static void save(void *path, void *bytes, int size) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file) != 0)
    fail(path, "cannot be written", strerror(errno));
}

static void write_picture(char *path, struct results results, float white) {
  size_t pixels = results.pooled_rows * results.pooled_cols;
  unsigned char *grey = malloc(pixels);
  for (size_t i = 0; grey && i < pixels; i++)
    grey[i] = results.pooled[i] * 255 / white + 0.5f;
  if (!grey || !stbi_write_png_to_func(save, path, results.pooled_cols, results.pooled_rows, 1, grey, 0))
    fail(path, "cannot be written", strerror(ENOMEM));
  free(grey);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: photograph IMAGE OUT.png\n");
    return 2;
  }
  struct image image = read_image(argv[1]);
  printf("%s: %d rows x %d columns, %d-bit %s%s:\n", argv[1], image.rows, image.cols, image.bits,
         image.channels < 3 ? "grey" : "colour, taken as grey", image.channels % 2 ? "" : ", alpha ignored");

  struct results results = run_jobs(image.brightness, image.rows, image.cols);
  /* 16-bit cameras seldom use their whole range, so there the brightest pixel becomes white. */
  write_picture(argv[2], results, image.bits == 16 && results.max > 0 ? results.max : 255);
  printf("The window maxima are in %s.\n", argv[2]);
  free(results.pooled);
  free(image.brightness);
  return 0;
}
