/* An elevation map with holes: prints its statistics as `gdalinfo -stats` does, and draws its focal mean.
 *
 * The map is read as it is. Its no-data value keeps the holes out of every result. */
#include "../picture/picture.h"
#include "map.h"
#include <math.h>
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                                          \
  "usage: elevation MAP OUT.png [WINDOW]\n"                                                                            \
  "MAP is an Esri ASCII grid (.asc) or an SRTM tile (.hgt).\n"                                                         \
  "WINDOW is an odd number of cells, the side of the focal mean's square (default 5)."

enum { BLACK = 0, DARKEST = 40, WHITE = 255 };

/* Like GDAL, take a NaN for a hole, whatever the no-data value. */
static const matreduce_options skip_nan = {.flags = MATREDUCE_SKIP_NAN};

static void check(matreduce_status status) {
  if (status != MATREDUCE_OK)
    stop("%s", matreduce_last_error());
}

struct statistics {
  double count, min, max, mean, deviation;
};

static struct statistics measure(const matreduce_input *heights) {
  enum { OPS = 5 };
  struct statistics found;
  const matreduce_op ops[OPS] = {MATREDUCE_COUNT, MATREDUCE_MIN, MATREDUCE_MAX, MATREDUCE_MEAN, MATREDUCE_STDDEV};
  double *const places[OPS] = {&found.count, &found.min, &found.max, &found.mean, &found.deviation};
  matreduce_output outputs[OPS];
  for (int i = 0; i < OPS; i++)
    outputs[i] = (matreduce_output){.values = places[i], .dtype = MATREDUCE_F64, .len = 1};
  check(matreduce_statistics(MATREDUCE_GLOBAL, heights, NULL, ops, outputs, OPS, &skip_nan));
  return found;
}

/* So that the float nearest to -9999.9 prints as that. */
static int digits_for(float value) {
  char text[32];
  snprintf(text, sizeof text, "%.6g", value);
  return strtof(text, NULL) == value ? 6 : 8;
}

static void print_nodata(const struct map *map) {
  if (map->dtype == MATREDUCE_F64)
    printf("  NoData Value=%.17g\n", map->nodata.f64);
  else if (map->dtype == MATREDUCE_F32)
    printf("  NoData Value=%.*g\n", digits_for(map->nodata.f32), map->nodata.f32);
  else
    printf("  NoData Value=%d\n", map->dtype == MATREDUCE_I32 ? map->nodata.i32 : map->nodata.i16);
}

static void print_statistics(const struct map *map, struct statistics found) {
  printf("Size is %zu, %zu\nBand 1 Type=%s\n", map->cols, map->rows, map->type_name);
  printf("  Minimum=%.3f, Maximum=%.3f, Mean=%.3f, StdDev=%.3f\n", found.min, found.max, found.mean, found.deviation);
  if (map->has_nodata)
    print_nodata(map);
  printf("  Metadata:\n");
  printf("    STATISTICS_MINIMUM=%.14g\n", found.min);
  printf("    STATISTICS_MAXIMUM=%.14g\n", found.max);
  printf("    STATISTICS_MEAN=%.14g\n", found.mean);
  printf("    STATISTICS_STDDEV=%.14g\n", found.deviation);
  /* With even one hole, the share is not rounded up to 100. */
  const double percent = 100 * found.count / (map->rows * map->cols);
  if (percent < 100 && percent >= 99.995)
    printf("    STATISTICS_VALID_PERCENT=99.999\n");
  else
    printf("    STATISTICS_VALID_PERCENT=%.4g\n", percent);
}

/* A mean is missing, and so NaN, unless most of its window has heights: small holes close, and large ones stay. The
 * border mirrors the map with its holes, or the windows in its corners would never have enough. */
static double *focal_means(const matreduce_input *heights, size_t side) {
  const size_t cells = heights->rows * heights->cols, pad = side / 2;
  const matreduce_window around = {.rows = side,
                                   .cols = side,
                                   .stride_rows = 1,
                                   .stride_cols = 1,
                                   .pad_top = pad,
                                   .pad_bottom = pad,
                                   .pad_left = pad,
                                   .pad_right = pad,
                                   .border = MATREDUCE_BORDER_SYMMETRIC};
  double *means = allocate_pixels(cells, sizeof *means);
  const matreduce_output output = {
      .values = means, .dtype = MATREDUCE_F64, .len = cells, .min_count = side * side / 2 + 1};
  check(matreduce_per_window(MATREDUCE_MEAN, heights, &around, &output, &skip_nan));
  return means;
}

/* Returns how many means are missing. A map without a finite range of heights is drawn white. */
static size_t draw(const char *path, const struct map *map, const double *means, struct statistics found) {
  const size_t cells = map->rows * map->cols;
  uint8_t *grey = allocate_pixels(cells, sizeof *grey);
  size_t missing = 0;
  for (size_t i = 0; i < cells; i++) {
    const double share = fmin((means[i] - found.min) / (found.max - found.min), 1); /* fmin drops a NaN */
    grey[i] = isnan(means[i]) ? BLACK : DARKEST + lround(share * (WHITE - DARKEST));
    missing += grey[i] == BLACK;
  }
  write_picture(path, grey, map->rows, map->cols);
  free(grey);
  return missing;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc > 4)
    stop(USAGE);
  const size_t side = argc > 3 ? parse_window(argv[3]) : 5;
  check_output_name(argv[1], argv[2]);
  const struct map map = read_map(argv[1]);
  const matreduce_input heights = {.data = map.cells,
                                   .dtype = map.dtype,
                                   .rows = map.rows,
                                   .cols = map.cols,
                                   .nodata = map.has_nodata ? &map.nodata : NULL};

  const struct statistics found = measure(&heights);
  if (found.count == 0)
    stop("%s has no heights: every cell is a hole", argv[1]);
  double *means = focal_means(&heights, side);
  const size_t missing = draw(argv[2], &map, means, found);

  print_statistics(&map, found);
  printf("The %zu x %zu focal mean is in %s. Cells left black, with too few heights around them: %zu.\n", side, side,
         argv[2], missing);
  flush_results();
  free(means);
  free(map.cells);
  return 0;
}
