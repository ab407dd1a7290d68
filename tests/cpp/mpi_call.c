/* Compiled as C and as C++, for the warnings alone. */
#include <matreduce_mpi.h>

matreduce_status merge_all(matreduce_accumulator *accumulators, size_t len, MPI_Comm comm) {
  return matreduce_mpi_allreduce(accumulators, len, comm);
}
