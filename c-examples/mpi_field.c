/* Smooths a field that is cut into tiles with halos, one for each MPI rank. Prints its mean and deviation, and its
 * residual's norm and largest cell. Those have the same bits on any number of ranks; a mean from MPI_SUM does not.
 *
 * Usage: mpiexec -n RANKS mpi_field [--gpu]
 * With --gpu, each rank moves its tiles to a GPU, and they are reduced there. */
#include <inttypes.h>
#include <matreduce_mpi.h>

enum { ROWS = 601, COLS = 503, SWEEPS = 10 };

/* This rank's share of the field. In memory, it has a halo of one cell on each side. */
typedef struct {
  int top, left, rows, cols, pitch;
  MPI_Comm grid;
} tile;

static void stop(const char *cause) {
  fprintf(stderr, "%s\n", cause);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(matreduce_status status) {
  if (status != MATREDUCE_OK)
    stop(matreduce_last_error());
}

static tile own_tile(int rank, int ranks) {
  int counts[2] = {0, 0}, periodic[2] = {0, 0}, place[2];
  tile t;
  MPI_Dims_create(ranks, 2, counts);
  if (counts[0] > ROWS || counts[1] > COLS)
    stop("the field is too small for this many ranks");
  MPI_Cart_create(MPI_COMM_WORLD, 2, counts, periodic, 0, &t.grid);
  MPI_Cart_coords(t.grid, rank, 2, place);
  t.top = ROWS * place[0] / counts[0];
  t.left = COLS * place[1] / counts[1];
  t.rows = ROWS * (place[0] + 1) / counts[0] - t.top;
  t.cols = COLS * (place[1] + 1) / counts[1] - t.left;
  t.pitch = t.cols + 2;
  return t;
}

static size_t bytes_of(const tile *t) { return (size_t)(t->rows + 2) * t->pitch * sizeof(double); }

/* Rows and columns count from 0, so the halo starts at -1. */
static double *cell(const tile *t, double *cells, int row, int col) { return cells + (row + 1) * t->pitch + col + 1; }

static double *zeroed_cells(const tile *t) {
  double *cells = calloc(1, bytes_of(t));
  if (!cells)
    stop("there is no memory for a tile");
  return cells;
}

/* A number in [-1, 1) that depends only on the place in the whole field. */
static double noise(int row, int col) {
  uint64_t bits = (uint64_t)row * COLS + col + 1;
  for (int round = 0; round < 3; round++)
    bits = (bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15);
  return (double)(bits >> 11) * 0x1p-52 - 1;
}

/* At the field's edge there is no neighbour, and the halo stays zero. */
static void exchange_halos(const tile *t, double *field) {
  MPI_Datatype lines[2];
  MPI_Type_contiguous(t->cols, MPI_DOUBLE, &lines[0]);
  MPI_Type_vector(t->rows, 1, t->pitch, MPI_DOUBLE, &lines[1]);
  for (int axis = 0; axis < 2; axis++) {
    const int step = axis == 0 ? t->pitch : 1, count = axis == 0 ? t->rows : t->cols;
    double *first = cell(t, field, 0, 0), *last = first + (count - 1) * step;
    int before, after;
    MPI_Type_commit(&lines[axis]);
    MPI_Cart_shift(t->grid, axis, 1, &before, &after);
    MPI_Sendrecv(first, 1, lines[axis], before, 0, last + step, 1, lines[axis], after, 0, t->grid, MPI_STATUS_IGNORE);
    MPI_Sendrecv(last, 1, lines[axis], after, 0, first - step, 1, lines[axis], before, 0, t->grid, MPI_STATUS_IGNORE);
    MPI_Type_free(&lines[axis]);
  }
}

/* How far each cell lies below the mean of its four neighbours. */
static void find_residual(const tile *t, double *field, double *residual) {
  exchange_halos(t, field);
  for (int row = 0; row < t->rows; row++)
    for (int col = 0; col < t->cols; col++) {
      const double *here = cell(t, field, row, col);
      *cell(t, residual, row, col) = (here[-1] + here[1] + here[-t->pitch] + here[t->pitch]) / 4 - *here;
    }
}

static void simulate(const tile *t, double *field, double *residual) {
  for (int row = 0; row < t->rows; row++)
    for (int col = 0; col < t->cols; col++)
      *cell(t, field, row, col) = noise(t->top + row, t->left + col);
  find_residual(t, field, residual);
  for (int sweep = 0; sweep < SWEEPS; sweep++) {
    for (int row = 0; row < t->rows; row++)
      for (int col = 0; col < t->cols; col++)
        *cell(t, field, row, col) += *cell(t, residual, row, col) / 2;
    find_residual(t, field, residual);
  }
}

/* The usual way, whose roundings depend on where the field was cut. */
static double plain_mean(const tile *t, double *field) {
  double own = 0, sum;
  for (int row = 0; row < t->rows; row++)
    for (int col = 0; col < t->cols; col++)
      own += *cell(t, field, row, col);
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, t->grid);
  return sum / (ROWS * COLS);
}

static double *moved_to_gpu(const tile *t, double *cells, int rank) {
  const int gpus = matreduce_device_count();
  void *on_gpu;
  if (gpus == 0)
    stop(matreduce_last_error());
  check(matreduce_device_alloc(rank % gpus, bytes_of(t), &on_gpu));
  check(matreduce_copy(on_gpu, cells, bytes_of(t)));
  free(cells);
  return on_gpu;
}

/* The row stride steps over the halo, and the tile's place makes indices those of the whole field. */
static void accumulate(const tile *t, double *cells, matreduce_accumulator *total) {
  const matreduce_input interior = {.data = cell(t, cells, 0, 0),
                                    .dtype = MATREDUCE_F64,
                                    .rows = t->rows,
                                    .cols = t->cols,
                                    .row_stride_bytes = t->pitch * sizeof(double)};
  const matreduce_options options = {.flags = MATREDUCE_KEEP_SQUARES}; /* for the deviation and the norm */
  check(matreduce_accumulate(&interior, (int64_t)t->top * COLS + t->left, COLS, total, 1, &options));
}

static double finish(matreduce_op op, const matreduce_accumulator *total, int64_t *index) {
  double value;
  const matreduce_output output = {.values = &value, .dtype = MATREDUCE_F64, .len = 1, .indices = index};
  check(matreduce_finish(op, total, &output));
  return value;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int on_gpu = argc == 2 && strcmp(argv[1], "--gpu") == 0;
  if (argc > 1 && !on_gpu) {
    if (rank == 0)
      fprintf(stderr, "usage: mpiexec -n RANKS mpi_field [--gpu]\n");
    MPI_Finalize();
    return 2;
  }

  tile t = own_tile(rank, ranks);
  double *field = zeroed_cells(&t), *residual = zeroed_cells(&t);
  simulate(&t, field, residual);
  const double plain = plain_mean(&t, field);
  if (on_gpu) {
    field = moved_to_gpu(&t, field, rank);
    residual = moved_to_gpu(&t, residual, rank);
  }

  matreduce_accumulator totals[2] = {{{0}}};
  accumulate(&t, field, &totals[0]);
  accumulate(&t, residual, &totals[1]);
  check(matreduce_mpi_allreduce(totals, 2, t.grid));
  if (rank == 0) {
    int64_t at;
    const double mean = finish(MATREDUCE_MEAN, &totals[0], NULL), largest = finish(MATREDUCE_MAX_ABS, &totals[1], &at);
    printf("mean:             %.17g\n", mean);
    printf("deviation:        %.17g\n", finish(MATREDUCE_STDDEV, &totals[0], NULL));
    printf("residual's norm:  %.17g\n", finish(MATREDUCE_NORM, &totals[1], NULL));
    printf("largest residual: %.17g at row %" PRId64 ", column %" PRId64 "\n", largest, at / COLS, at % COLS);
    printf("mean by MPI_SUM:  %.17g\n", plain);
  }

  if (on_gpu) {
    check(matreduce_device_free(field));
    check(matreduce_device_free(residual));
  } else {
    free(field);
    free(residual);
  }
  MPI_Comm_free(&t.grid);
  MPI_Finalize();
  return 0;
}
