/* Elevation maps in files. Their cells get the type that GDAL gives them, so that the statistics are the same. */
#ifndef MAP_H
#define MAP_H
#include <matreduce.h>

typedef union {
  int16_t i16;
  int32_t i32;
  float f32;
  double f64;
} cell;

struct map {
  void *cells; /* row by row; the caller frees them */
  size_t rows, cols;
  matreduce_dtype dtype;
  const char *type_name; /* GDAL's */
  int has_nodata;
  cell nodata;
};

/* Reads an SRTM tile if the name ends in .hgt, and else an Esri ASCII grid. On a failure, prints why and exits. */
struct map read_map(const char *path);

#endif
