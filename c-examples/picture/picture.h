/* What the examples that read or write images share. On a failure, each function prints why and exits. */
#ifndef PICTURE_H
#define PICTURE_H
#include <stddef.h>
#include <stdint.h>

struct picture {
  uint16_t *grey; /* from 0 to 2^bits - 1; the caller frees it */
  int rows, cols;
  int channels, bits; /* as in the file */
};

/* The brightness of a PNG or JPEG image. The pixels are taken as they are stored, whatever rotation a tag asks for. */
struct picture read_picture(const char *path);

/* Prints the picture's size and kind, as the heading of its results. */
void describe_picture(const char *path, struct picture picture);

/* Writes an 8-bit grey PNG. */
void write_picture(const char *path, const uint8_t *grey, int rows, int cols);

/* Refuses an output that is the input, under any name. Also refuses one that is named as another kind of file: it is
 * most likely a second input, as after `*.jpg`. */
void check_output_name(const char *input, const char *output);

/* The side of a window, from the command line: an odd number. */
size_t parse_window(const char *text);

/* Zeroed memory, which the caller frees. */
void *allocate_pixels(size_t pixels, size_t size);

/* Makes sure that what was printed has arrived. */
void flush_results(void);

/* Prints a line to stderr, and exits with 1. */
__attribute__((noreturn, format(printf, 1, 2))) void stop(const char *format, ...);

#endif
