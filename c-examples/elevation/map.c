#define _POSIX_C_SOURCE 200809L
#include "map.h"
#include "../picture/picture.h"
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_CELLS = 1 << 29 }; /* which the PNG writer's sizes still hold */

static void check_read(FILE *file, const char *path) {
  if (!file || ferror(file))
    stop("%s cannot be read: %s", path, strerror(errno));
}

/* A square of big-endian 16-bit heights, with no header. */
static struct map read_srtm_tile(FILE *file, const char *path) {
  struct stat about;
  if (fstat(fileno(file), &about) != 0)
    stop("%s cannot be read: %s", path, strerror(errno));
  const size_t side = sqrt(about.st_size / 2), cells = side * side;
  if (cells == 0 || cells > MOST_CELLS || 2 * cells != (size_t)about.st_size)
    stop("%s has %lld bytes, but an SRTM tile is a square of 16-bit heights, such as 1201 x 1201", path,
         (long long)about.st_size);

  int16_t *heights = allocate_pixels(cells, sizeof *heights);
  const size_t got = fread(heights, sizeof *heights, cells, file);
  check_read(file, path);
  if (got < cells)
    stop("%s ends after %zu of its %zu cells", path, got, cells);
  for (size_t i = 0; i < cells; i++) {
    const uint8_t *bytes = (const uint8_t *)&heights[i];
    heights[i] = (int16_t)(bytes[0] << 8 | bytes[1]);
  }
  return (struct map){heights, side, side, MATREDUCE_I16, "Int16", .has_nodata = 1, .nodata.i16 = INT16_MIN};
}

/* A text file, word by word. */
struct words {
  FILE *file;
  const char *path;
  size_t line;
  char word[400];   /* empty at the end of the file; the largest double has 309 digits */
  int has_fraction; /* some height so far was not written as a 32-bit integer */
  int needs_double; /* some height so far is too large for a float */
};

static void next_word(struct words *in) {
  int c;
  while (isspace(c = getc(in->file)))
    in->line += c == '\n';
  size_t length = 0;
  for (; c != EOF && !isspace(c) && length < sizeof in->word - 1; c = getc(in->file))
    in->word[length++] = isprint(c) ? c : '?';
  in->word[length] = 0;
  check_read(in->file, in->path);
  ungetc(c, in->file);
}

/* ArcGIS writes a decimal comma in some countries. The format has no separator of thousands. */
static double take_number(struct words *in) {
  char text[sizeof in->word], *end;
  char *comma = strchr(strcpy(text, in->word), ',');
  if (comma)
    *comma = '.';
  const double number = strtod(text, &end);
  if (*end || end == text || strlen(text) == sizeof text - 1)
    stop("%s, line %zu: expected a number, but found \"%.40s\"", in->path, in->line, in->word);
  next_word(in);
  return number;
}

static double take_height(struct words *in) {
  const int is_digits = !in->word[strspn(in->word, "+-0123456789")];
  const double height = take_number(in);
  in->has_fraction |= !is_digits || height < INT32_MIN || height > INT32_MAX;
  in->needs_double |= isfinite(height) && fabs(height) > FLT_MAX;
  return height;
}

static size_t take_count(struct words *in, const char *key) {
  const size_t line = in->line;
  const double count = take_number(in);
  if (!(count >= 1 && count <= MOST_CELLS && count == floor(count)))
    stop("%s, line %zu: %s is %.15g, but must be a whole number from 1 to %d", in->path, line, key, count, MOST_CELLS);
  return count;
}

static int take_key(struct words *in, const char *key) {
  if (strcasecmp(in->word, key) != 0)
    return 0;
  next_word(in);
  return 1;
}

/* The map's place on the earth is of no use here. */
static int take_key_of_place(struct words *in) {
  static const char *const keys[] = {"xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy"};
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    if (take_key(in, keys[i]))
      return 1;
  return 0;
}

static struct map take_header(struct words *in) {
  struct map map = {.dtype = MATREDUCE_F64, .type_name = "Float64"};
  for (;;) {
    if (take_key(in, "ncols")) {
      map.cols = take_count(in, "ncols");
    } else if (take_key(in, "nrows")) {
      map.rows = take_count(in, "nrows");
    } else if (take_key(in, "nodata_value")) {
      map.nodata.f64 = take_height(in);
      map.has_nodata = 1;
    } else if (take_key_of_place(in)) {
      take_number(in);
    } else {
      break;
    }
  }
  if (!map.rows || !map.cols)
    stop("%s is no Esri ASCII grid, which is plain text that starts with ncols and nrows.\n"
         "To convert a GeoTIFF or another raster: gdal_translate -of AAIGrid MAP.tif MAP.asc",
         in->path);
  if (map.rows > MOST_CELLS / map.cols)
    stop("%s has %zu x %zu cells, but this example takes %d at most", in->path, map.rows, map.cols, MOST_CELLS);
  return map;
}

static cell narrowed(double height, matreduce_dtype dtype) {
  return dtype == MATREDUCE_F32 ? (cell){.f32 = height} : (cell){.i32 = height};
}

/* From doubles to a type of 4 bytes, in place. */
static void narrow(struct map *map, matreduce_dtype dtype, const char *type_name) {
  for (size_t i = 0; i < map->rows * map->cols; i++) {
    const cell height = narrowed(((const double *)map->cells)[i], dtype);
    memcpy((char *)map->cells + i * sizeof(float), &height, sizeof(float));
  }
  map->nodata = narrowed(map->nodata.f64, dtype);
  map->dtype = dtype;
  map->type_name = type_name;
}

static struct map read_ascii_grid(FILE *file, const char *path) {
  struct words in = {.file = file, .path = path, .line = 1};
  if (fscanf(file, "\xef\xbb\xbf") == EOF) /* skips any byte order mark */
    check_read(file, path);
  next_word(&in);
  if (!*in.word)
    stop("%s is empty", path);
  struct map map = take_header(&in);

  const size_t cells = map.rows * map.cols;
  double *heights = map.cells = allocate_pixels(cells, sizeof *heights);
  for (size_t i = 0; i < cells; i++) {
    if (!*in.word)
      stop("%s ends after %zu of its %zu x %zu cells", path, i, map.rows, map.cols);
    heights[i] = take_height(&in);
  }
  if (*in.word)
    stop("%s, line %zu: \"%.40s\" comes after all %zu x %zu cells", path, in.line, in.word, map.rows, map.cols);

  if (!in.has_fraction)
    narrow(&map, MATREDUCE_I32, "Int32");
  else if (!in.needs_double)
    narrow(&map, MATREDUCE_F32, "Float32");
  return map;
}

struct map read_map(const char *path) {
  FILE *file = fopen(path, "rb");
  check_read(file, path);
  const char *extension = strrchr(path, '.');
  const int is_tile = extension && strcasecmp(extension, ".hgt") == 0;
  const struct map map = is_tile ? read_srtm_tile(file, path) : read_ascii_grid(file, path);
  fclose(file);
  return map;
}
