/* Image files, for the examples. On a failure, each function prints why and exits. */
#ifndef PICTURE_H
#define PICTURE_H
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

/* Refuses an output that is the input, under any name. */
void protect_input(const char *input, const char *output);

#endif
