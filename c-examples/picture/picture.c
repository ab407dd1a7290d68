#define _POSIX_C_SOURCE 200809L
#include "picture.h"
#include <errno.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LARGEST_WINDOW = 9999 };

void stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

static void fail(const char *path, const char *what, const char *why) { stop("%s %s: %s", path, what, why); }

size_t parse_window(const char *text) {
  char *end;
  const long side = strtol(text, &end, 10);
  if (*end || side < 3 || side > LARGEST_WINDOW || side % 2 == 0)
    stop("WINDOW is \"%s\", but must be an odd number from 3 to %d", text, LARGEST_WINDOW);
  return side;
}

void *allocate_pixels(size_t pixels, size_t size) {
  void *memory = calloc(pixels, size);
  if (!memory)
    stop("there is not enough memory for %zu pixels", pixels);
  return memory;
}

void flush_results(void) {
  if (fflush(stdout) != 0)
    stop("the results cannot be written: %s", strerror(errno));
}

struct picture read_picture(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || (getc(file) == EOF && ferror(file)) || fseek(file, 0, SEEK_SET) != 0)
    fail(path, "cannot be read", strerror(errno));

  struct picture picture = {.bits = stbi_is_16_bit_from_file(file) ? 16 : 8};
  picture.grey = stbi_load_from_file_16(file, &picture.cols, &picture.rows, &picture.channels, 1); /* from malloc */
  fclose(file);
  if (!picture.grey || picture.rows < 1 || picture.cols < 1)
    fail(path, "cannot be decoded", "it is not a PNG or JPEG image, or it is damaged or too large");

  for (size_t i = 0; i < (size_t)picture.rows * picture.cols; i++)
    picture.grey[i] >>= 16 - picture.bits;
  return picture;
}

void describe_picture(const char *path, struct picture picture) {
  printf("%s: %d rows x %d columns, %d-bit %s%s:\n", path, picture.rows, picture.cols, picture.bits,
         picture.channels < 3 ? "grey" : "colour, taken as grey", picture.channels % 2 ? "" : ", alpha ignored");
}

/* stb hands over the whole file at once. Its own writer would not notice a full disk. */
static void save(void *path, void *bytes, int size) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file) != 0)
    fail(path, "cannot be written", strerror(errno));
}

void write_picture(const char *path, const uint8_t *grey, int rows, int cols) {
  if (!stbi_write_png_to_func(save, (void *)path, cols, rows, 1, grey, 0))
    fail(path, "cannot be written", strerror(ENOMEM));
}

void check_output_name(const char *input, const char *output) {
  struct stat in, out;
  if (stat(input, &in) == 0 && stat(output, &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
    fail(output, "is the input", "name another file for the output");
  const char *extension = strrchr(output, '.');
  if (extension && !strchr(extension, '/') && strcasecmp(extension, ".png") != 0)
    fail(output, "is no name for a PNG", "give the output a name that ends in .png");
}
