// matreduce_mpi.h under mpiexec. Every rank runs the scenario, and checks its own side of it.
#include "../embedding/harness/scenario.h"

#include <matreduce.hpp>
#include <matreduce_mpi.h>

#include <sys/resource.h>
#include <vector>

namespace mr = matreduce;
using Accumulators = std::vector<matreduce_accumulator>;

struct World {
  World() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }
  World(const World &) = delete;
  ~World() { MPI_Finalize(); }
  int rank, ranks;
};

static bool operator==(const matreduce_accumulator &a, const matreduce_accumulator &b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

// One column of a matrix with `len` channels. Its values tie for the extremes, and cancel in the sum.
static Accumulators column(int col, size_t len, uint32_t flags = 0, matreduce_dtype dtype = MATREDUCE_F64,
                           Accumulators totals = {}) {
  std::vector<double> values(3 * len);
  for (size_t i = 0; i < values.size(); i++)
    values[i] = i % 2 ? 0.1 * static_cast<double>(i) * col : col % 2 ? 1e300 : -1e300;
  matreduce_input input{};
  input.data = values.data();
  input.dtype = dtype;
  input.rows = 3;
  input.cols = 1;
  input.channels = len;
  matreduce_options options{};
  options.flags = flags;
  totals.resize(len);
  check_ok(matreduce_accumulate(&input, col, 100, totals.data(), len, &options));
  return totals;
}

static Accumulators columns(int first, int end, int step, size_t len, uint32_t flags = 0) {
  Accumulators totals(len);
  for (int col = first; col < end; col += step)
    totals = column(col, len, flags, MATREDUCE_F64, totals);
  return totals;
}

static void check_merges(const World &world, size_t len, uint32_t flags = 0) {
  Accumulators own = column(world.rank, len, flags);
  check_ok(matreduce_mpi_allreduce(own.data(), len, MPI_COMM_WORLD));
  CHECK(own == columns(0, world.ranks, 1, len, flags));
}

// Each rank in turn is the one that `spoil`s its arguments. A # in the pattern stands for its number.
using Spoil = std::function<void(const World &, Accumulators &, matreduce_accumulator *&pointer, size_t &len)>;
static void check_refused_everywhere(matreduce_status status, const std::string &pattern, const Spoil &spoil) {
  const World world;
  CHECK(world.ranks > 1);
  for (int culprit = 0; culprit < world.ranks; culprit++) {
    const Note note(words("rank ", world.rank, ", with a fault on rank ", culprit));
    Accumulators own = column(world.rank, 3);
    matreduce_accumulator *pointer = own.data();
    size_t len = own.size();
    if (world.rank == culprit)
      spoil(world, own, pointer, len);
    const Accumulators before = own;
    check_status(matreduce_mpi_allreduce(pointer, len, MPI_COMM_WORLD), status);
    CHECK(own == before);

    const size_t mark = pattern.find('#');
    check_message(mark == std::string::npos ? pattern : std::string(pattern).replace(mark, 1, words(culprit)));
    char first_ranks[512] = "";
    strncpy(first_ranks, matreduce_last_error(), sizeof first_ranks - 1);
    MPI_Bcast(first_ranks, sizeof first_ranks, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK(strcmp(first_ranks, matreduce_last_error()) == 0);
  }
  check_merges(world, 3);
}

SCENARIO(every_rank_gets_the_bytes_of_the_whole) {
  const World world;
  // MPI libraries change their algorithm with the message's size.
  for (const size_t len : {1u, 2u, 9u, 100u, 3001u})
    for (const uint32_t flags : {0, MATREDUCE_KEEP_SQUARES})
      check_merges(world, len, flags);
  CHECK(std::string(matreduce_last_error()).empty());
}

SCENARIO(ranks_may_have_no_elements_or_no_accumulators) {
  const World world;
  Accumulators own = world.rank % 2 ? column(world.rank, 2) : Accumulators(2), empty(2);
  check_ok(matreduce_mpi_allreduce(own.data(), 2, MPI_COMM_WORLD));
  CHECK(own == columns(1, world.ranks, 2, 2));
  check_ok(matreduce_mpi_allreduce(empty.data(), 2, MPI_COMM_WORLD));
  CHECK(empty == Accumulators(2));
  check_ok(matreduce_mpi_allreduce(nullptr, 0, MPI_COMM_WORLD));
}

SCENARIO(ranks_with_squares_give_an_exact_variance_also_beside_empty_ranks) {
  const World world;
  CHECK(world.ranks >= 5);
  // In doubles, these squares would lose the whole spread.
  const double value = 1e15 + world.rank;
  mr::accumulator_with_squares<double> one;
  mr::accumulators_with_squares<double> several(1);
  if (world.rank == 0 || world.rank == 2 || world.rank == 4) {
    one.add(mr::view(&value, {1, 1}), world.rank);
    several.add(mr::view(&value, {1, 1}), world.rank);
  }
  check_ok(matreduce_mpi_allreduce(&one, 1, MPI_COMM_WORLD));
  check_ok(matreduce_mpi_allreduce(several.data(), several.size(), MPI_COMM_WORLD));
  CHECK_THAT(mr::variance(one), ==, 8. / 3);
  CHECK_THAT(mr::sample_stddev(several[0]), ==, 2);
}

SCENARIO(only_the_communicators_ranks_take_part) {
  const World world;
  Accumulators own = column(world.rank, 1);
  check_ok(matreduce_mpi_allreduce(own.data(), 1, MPI_COMM_SELF));
  CHECK(own == column(world.rank, 1));
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, 0, &half);
  check_ok(matreduce_mpi_allreduce(own.data(), 1, half));
  CHECK(own == columns(world.rank % 2, world.ranks, 2, 1));
  MPI_Comm_free(&half);
}

SCENARIO(another_element_type_on_one_rank_fails_all) {
  check_refused_everywhere(
      MATREDUCE_ERROR_ARGUMENT, "^accumulators\\[2] of the ranks cannot be merged: .*(f64.*i64|i64.*f64)",
      [](auto &world, auto &own, auto &, auto &) { own[2] = column(world.rank, 1, 0, MATREDUCE_I64)[0]; });
}

SCENARIO(squares_on_one_rank_alone_fail_all) {
  check_refused_everywhere(
      MATREDUCE_ERROR_ARGUMENT, "^accumulators\\[1] of the ranks cannot be merged: .*MATREDUCE_KEEP_SQUARES",
      [](auto &world, auto &own, auto &, auto &) { own[1] = column(world.rank, 1, MATREDUCE_KEEP_SQUARES)[0]; });
}

SCENARIO(damaged_bytes_on_one_rank_fail_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^on rank #, in accumulators\\[1]: .*damaged",
                           [](auto &, auto &own, auto &, auto &) { own[1].opaque[40] ^= 1; });
}

// They start as the op's own record of a failure does.
SCENARIO(foreign_bytes_on_one_rank_fail_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^on rank #, in accumulators\\[0]: .*is no accumulator",
                           [](auto &, auto &own, auto &, auto &) { memset(&own[0], 0xff, sizeof own[0]); });
}

SCENARIO(null_on_one_rank_fails_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^on rank #, accumulators is NULL, but len is 3",
                           [](auto &, auto &, auto &pointer, auto &) { pointer = nullptr; });
}

SCENARIO(another_len_on_one_rank_fails_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^len is 2 on rank # and 3 on rank",
                           [](auto &, auto &, auto &, auto &len) { len = 2; });
}

SCENARIO(a_len_of_zero_on_one_rank_fails_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^len is 0 on rank # and 3 on rank",
                           [](auto &, auto &, auto &, auto &len) { len = 0; });
}

SCENARIO(a_len_beyond_an_int_on_one_rank_fails_all) {
  check_refused_everywhere(MATREDUCE_ERROR_ARGUMENT, "^on rank #, len is 4294967299",
                           [](auto &, auto &, auto &, auto &len) { len += size_t{1} << 32; });
}

SCENARIO(a_count_that_overflows_only_in_the_end_fails_all) {
  const World world;
  // Three ranks with 3 * 2^60 elements each: any two stay below 2^63.
  Accumulators own = world.rank < 3 ? column(world.rank, 1) : Accumulators(1);
  for (int doublings = 0; doublings < 60; doublings++)
    check_ok(matreduce_merge(own.data(), own.data()));
  const Accumulators before = own;
  check_status(matreduce_mpi_allreduce(own.data(), 1, MPI_COMM_WORLD), MATREDUCE_ERROR_ARGUMENT);
  check_message("below 2\\^63");
  CHECK(own == before);
}

SCENARIO(a_lack_of_memory_on_one_rank_fails_all) {
  const World world;
  Accumulators own(64 << 10);
  rlimit usual;
  CHECK(getrlimit(RLIMIT_DATA, &usual) == 0);
  rlimit scarce = usual;
  scarce.rlim_cur = 100 << 20;
  CHECK(setrlimit(RLIMIT_DATA, world.rank == 1 ? &scarce : &usual) == 0);
  const matreduce_status status = matreduce_mpi_allreduce(own.data(), own.size(), MPI_COMM_WORLD);
  CHECK(setrlimit(RLIMIT_DATA, &usual) == 0);
  check_status(status, MATREDUCE_ERROR_OUT_OF_MEMORY);
  check_message("^rank 1 cannot allocate 67108864 bytes");
}

SCENARIO(a_call_needs_mpi_and_an_intracommunicator) {
  const auto check_refused = [](MPI_Comm comm, const char *pattern) {
    matreduce_accumulator empty{};
    check_status(matreduce_mpi_allreduce(&empty, 1, comm), MATREDUCE_ERROR_ARGUMENT);
    check_message(pattern);
  };
  check_refused(MPI_COMM_WORLD, "before MPI_Init");
  {
    const World world;
    check_refused(MPI_COMM_NULL, "comm is MPI_COMM_NULL");
    MPI_Comm half, halves;
    MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world.rank % 2, 0, &halves);
    check_refused(halves, "comm is an intercommunicator");
    MPI_Comm_free(&halves);
    MPI_Comm_free(&half);
  }
  check_refused(MPI_COMM_WORLD, "after MPI_Finalize");
}
