/* The min, max, sum, mean and deviation of a matrix in a raw file of any size, read one piece at a time. */
#define _POSIX_C_SOURCE 200809L
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <matreduce.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TYPES "u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64"
#define USAGE                                                                                                          \
  "usage: raw_file FILE TYPE ROWS COLS [--skip-nan]\n"                                                                 \
  "FILE holds the elements row after row, little-endian, with no header; - is standard input.\n"                       \
  "TYPE is one of: " TYPES

enum { PIECE_BYTES = 16 << 20 };

typedef struct {
  const char *name;
  size_t size;
  matreduce_dtype dtype, widest; /* the widest type of its kind holds each element exactly */
} element_type;

static const element_type types[] = {
    {"u8", 1, MATREDUCE_U8, MATREDUCE_U64},   {"i8", 1, MATREDUCE_I8, MATREDUCE_I64},
    {"u16", 2, MATREDUCE_U16, MATREDUCE_U64}, {"i16", 2, MATREDUCE_I16, MATREDUCE_I64},
    {"u32", 4, MATREDUCE_U32, MATREDUCE_U64}, {"i32", 4, MATREDUCE_I32, MATREDUCE_I64},
    {"u64", 8, MATREDUCE_U64, MATREDUCE_U64}, {"i64", 8, MATREDUCE_I64, MATREDUCE_I64},
    {"f16", 2, MATREDUCE_F16, MATREDUCE_F64}, {"bf16", 2, MATREDUCE_BF16, MATREDUCE_F64},
    {"f32", 4, MATREDUCE_F32, MATREDUCE_F64}, {"f64", 8, MATREDUCE_F64, MATREDUCE_F64}};

typedef struct {
  const char *name;
  element_type type;
  uint64_t rows, cols, bytes;
} matrix_file;

/* Progress goes to a terminal only, so that logs and pipes stay clean. */
static void show_progress(uint64_t done, uint64_t bytes) {
  if (isatty(STDERR_FILENO))
    fprintf(stderr, "\r%3d%% of %" PRIu64 " MiB", (int)(100.0 * done / bytes), bytes >> 20);
}

static void erase_progress(void) {
  if (isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}

__attribute__((noreturn, format(printf, 1, 2))) static void stop(const char *format, ...) {
  va_list arguments;
  erase_progress();
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

static void check(matreduce_status status) {
  if (status != MATREDUCE_OK)
    stop("%s", matreduce_last_error());
}

static element_type parse_type(const char *text) {
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    if (strcmp(text, types[i].name) == 0)
      return types[i];
  stop("TYPE is \"%s\", but must be one of: " TYPES, text);
}

/* A number too large for strtoull comes back as its largest, and is refused with the file's size. */
static uint64_t parse_count(const char *name, const char *text) {
  char *end;
  const uint64_t count = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || count == 0)
    stop("%s is \"%s\", but must be a whole number above 0, in digits alone", name, text);
  return count;
}

/* Any bytes make numbers, so the size is the only sign of a header, of text or of the wrong type. */
static void wrong_size(const matrix_file *file, const char *relation, uint64_t bytes) {
  stop("%s has %s%" PRIu64 " bytes, but %" PRIu64 " x %" PRIu64 " raw %s elements take %" PRIu64, file->name, relation,
       bytes, file->rows, file->cols, file->type.name, file->bytes);
}

static matreduce_accumulator accumulate(const matrix_file *file, FILE *stream, const matreduce_options *options) {
  matreduce_accumulator total = {{0}};
  void *piece = malloc(PIECE_BYTES);
  if (!piece)
    stop("there is no memory for a piece of %d bytes", PIECE_BYTES);
  for (uint64_t done = 0; done < file->bytes;) {
    show_progress(done, file->bytes);
    const size_t wanted = file->bytes - done < PIECE_BYTES ? file->bytes - done : PIECE_BYTES;
    const size_t got = fread(piece, 1, wanted, stream);
    if (ferror(stream))
      stop("%s cannot be read: %s", file->name, strerror(errno));
    if (got < wanted)
      wrong_size(file, "", done + got);
    /* A piece may start and end anywhere in a row: indices simply count on through the file. */
    const matreduce_input part = {.data = piece, .dtype = file->type.dtype, .rows = 1, .cols = got / file->type.size};
    check(matreduce_accumulate(&part, done / file->type.size, 0, &total, 1, options));
    done += got;
  }
  if (fgetc(stream) != EOF)
    wrong_size(file, "more than ", file->bytes);
  erase_progress();
  free(piece);
  return total;
}

typedef union {
  uint64_t u64;
  int64_t i64;
  double f64;
} number;

static number finish(matreduce_op op, matreduce_dtype dtype, const matreduce_accumulator *total, int64_t *index) {
  number value;
  const matreduce_output output = {.values = &value, .dtype = dtype, .len = 1, .indices = index};
  check(matreduce_finish(op, total, &output));
  return value;
}

static void print_number(number value, matreduce_dtype dtype) {
  if (dtype == MATREDUCE_U64)
    printf("%" PRIu64, value.u64);
  else if (dtype == MATREDUCE_I64)
    printf("%" PRId64, value.i64);
  else
    printf("%.17g", value.f64);
}

static void print_extreme(const char *label, matreduce_op op, const matrix_file *file,
                          const matreduce_accumulator *total) {
  int64_t index;
  const number value = finish(op, file->type.widest, total, &index);
  printf("%-8s", label);
  print_number(value, file->type.widest);
  if (index >= 0)
    printf(" at row %" PRIu64 ", column %" PRIu64, index / file->cols, index % file->cols);
  putchar('\n');
}

/* A sum of integers is exact in 64 bits, unless it is clamped to their limit. */
static void print_sum(matreduce_dtype widest, const matreduce_accumulator *total) {
  const number sum = finish(MATREDUCE_SUM, widest, total, NULL);
  const int is_at_limit = (widest == MATREDUCE_U64 && sum.u64 == UINT64_MAX) ||
                          (widest == MATREDUCE_I64 && (sum.i64 == INT64_MAX || sum.i64 == INT64_MIN));
  printf("sum:    ");
  print_number(sum, widest);
  if (is_at_limit)
    printf(" or beyond: about %.17g", finish(MATREDUCE_SUM, MATREDUCE_F64, total, NULL).f64);
  putchar('\n');
}

/* From 2^53 on, the nearest integer is closer to a result of integers than the nearest double is. */
static void print_nearest(matreduce_op op, matreduce_dtype widest, const matreduce_accumulator *total) {
  const double value = finish(op, MATREDUCE_F64, total, NULL).f64;
  const matreduce_dtype dtype = value >= 0x1p53 || value <= -0x1p53 ? widest : MATREDUCE_F64;
  print_number(finish(op, dtype, total, NULL), dtype);
}

static void print_mean(matreduce_dtype widest, const matreduce_accumulator *total) {
  printf("mean:   ");
  print_nearest(MATREDUCE_MEAN, widest, total);
  putchar('\n');
}

/* A deviation of 64-bit integers may pass 2^63, but stays below their range of 2^64. */
static void print_deviations(matreduce_dtype widest, const matreduce_accumulator *total) {
  const matreduce_dtype dtype = widest == MATREDUCE_I64 ? MATREDUCE_U64 : widest;
  printf("stddev: ");
  print_nearest(MATREDUCE_STDDEV, dtype, total);
  printf(" (divisor n), ");
  print_nearest(MATREDUCE_SAMPLE_STDDEV, dtype, total);
  printf(" (divisor n - 1)\n");
}

int main(int argc, char **argv) {
  const int skip_nan = argc == 6 && strcmp(argv[5], "--skip-nan") == 0;
  if (argc != 5 + skip_nan)
    stop(USAGE);
  const int is_stdin = strcmp(argv[1], "-") == 0;
  matrix_file file = {.name = is_stdin ? "standard input" : argv[1], .type = parse_type(argv[2])};
  file.rows = parse_count("ROWS", argv[3]);
  file.cols = parse_count("COLS", argv[4]);
  if (file.rows > INT64_MAX / file.type.size / file.cols)
    stop("%s x %s elements take 2^63 bytes or more", argv[3], argv[4]);
  file.bytes = file.rows * file.cols * file.type.size;

  FILE *stream = is_stdin ? stdin : fopen(file.name, "rb");
  struct stat about;
  if (!stream || fstat(fileno(stream), &about) != 0)
    stop("%s cannot be read: %s", file.name, strerror(errno));
  if (!is_stdin && S_ISREG(about.st_mode) && (uint64_t)about.st_size != file.bytes)
    wrong_size(&file, "", about.st_size);

  const matreduce_options options = {.flags = MATREDUCE_KEEP_SQUARES | (skip_nan ? MATREDUCE_SKIP_NAN : 0)};
  const matreduce_accumulator total = accumulate(&file, stream, &options);
  fclose(stream);

  uint64_t count;
  check(matreduce_accumulator_count(&total, &count));
  printf("count:  %" PRIu64 "\n", count);
  print_extreme("min:", MATREDUCE_MIN, &file, &total);
  print_extreme("max:", MATREDUCE_MAX, &file, &total);
  print_sum(file.type.widest, &total);
  print_mean(file.type.widest, &total);
  print_deviations(file.type.widest, &total);
  if (fflush(stdout) != 0)
    stop("the results cannot be written: %s", strerror(errno));
  return 0;
}
