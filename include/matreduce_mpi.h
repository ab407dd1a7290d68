/* libmatreduce over MPI: merges each rank's accumulators, so that results have the same bits on any number of ranks.
 *
 *   matreduce_accumulator total = {{0}};
 *   matreduce_accumulate(&my_tile, top * whole_cols + left, whole_cols, &total, 1, NULL);
 *   matreduce_mpi_allreduce(&total, 1, MPI_COMM_WORLD);
 *   matreduce_finish(MATREDUCE_MEAN, &total, &output);
 *
 * For variances, deviations and norms, every rank adds its parts with MATREDUCE_KEEP_SQUARES.
 *
 * It is all in this header, for C99 and C++, so it uses whichever MPI your program is built with. */

#ifndef MATREDUCE_MPI_H
#define MATREDUCE_MPI_H

#include "matreduce.h"

#include <limits.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Merges accumulators[i] of all ranks, for each i below `len`, and gives every rank the result in place. Every rank of
 * `comm` must call it, with the same `len`. A rank without elements passes empty accumulators. Since the result holds
 * every rank's elements, a second call on it would count them again.
 *
 * If any rank's arguments are bad, or the element types differ, or only some ranks kept squares, no accumulator
 * changes, and all ranks get the same status and the same matreduce_last_error(). A failure of MPI itself goes to the
 * communicator's error handler; if that returns, the ranks that saw it get MATREDUCE_ERROR_INTERNAL. */
static inline matreduce_status matreduce_mpi_allreduce(matreduce_accumulator *accumulators, size_t len, MPI_Comm comm);

/* ---- The rest is the implementation. Names that end in an underscore may change. ---- */

#ifdef __cplusplus
#define MATREDUCE_MPI_CAST_(type, value) static_cast<type>(value)
#else
#define MATREDUCE_MPI_CAST_(type, value) ((type)(value))
#endif

/* An MPI op cannot return an error. So this takes the place of a merge's result, and wins every later merge. */
typedef struct matreduce_mpi_failure_ {
  uint64_t mark; /* UINT64_MAX, with which no accumulator starts */
  matreduce_status status;
  char message[512];
} matreduce_mpi_failure_;

__attribute__((format(printf, 2, 3))) static inline matreduce_status matreduce_mpi_fail_(matreduce_status status,
                                                                                         const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  matreduce_set_last_error(message);
  return status;
}

static inline matreduce_status matreduce_mpi_status_(int code) {
  char cause[MPI_MAX_ERROR_STRING] = "";
  int length;
  if (code == MPI_SUCCESS)
    return MATREDUCE_OK;
  MPI_Error_string(code, cause, &length);
  return matreduce_mpi_fail_(MATREDUCE_ERROR_INTERNAL, "MPI failed: %s", cause);
}

static inline matreduce_mpi_failure_ matreduce_mpi_last_failure_(matreduce_status status) {
  matreduce_mpi_failure_ failure;
  memset(&failure, 0, sizeof failure);
  failure.mark = UINT64_MAX;
  failure.status = status;
  strncpy(failure.message, matreduce_last_error(), sizeof failure.message - 1);
  return failure;
}

/* The op. It works on copies, since MPI need not align a buffer of bytes. */
static inline void matreduce_mpi_merge_(void *in, void *inout, int *len, MPI_Datatype *type) {
  const char *source = MATREDUCE_MPI_CAST_(const char *, in);
  char *target = MATREDUCE_MPI_CAST_(char *, inout);
  matreduce_accumulator from, into;
  (void)type;
  for (int i = 0; i < *len; i++, source += sizeof from, target += sizeof into) {
    memcpy(&from, source, sizeof from);
    memcpy(&into, target, sizeof into);
    if (from.opaque[0] == UINT64_MAX) {
      into = from;
    } else if (into.opaque[0] != UINT64_MAX) {
      const matreduce_status status = matreduce_merge(&into, &from);
      if (status != MATREDUCE_OK) {
        const matreduce_mpi_failure_ failure = matreduce_mpi_last_failure_(status);
        memcpy(&into, &failure, sizeof failure);
      }
    }
    memcpy(target, &into, sizeof into);
  }
}

/* These faults leave no way to reach the other ranks. */
static inline matreduce_status matreduce_mpi_check_comm_(MPI_Comm comm) {
  int has_started = 0, has_ended = 0, is_inter = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (!has_started || has_ended)
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT, "matreduce_mpi_allreduce was called %s",
                               has_ended ? "after MPI_Finalize" : "before MPI_Init");
  if (comm == MPI_COMM_NULL)
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT, "comm is MPI_COMM_NULL, but is required");
  const matreduce_status status = matreduce_mpi_status_(MPI_Comm_test_inter(comm, &is_inter));
  if (status == MATREDUCE_OK && is_inter)
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT,
                               "comm is an intercommunicator; join its groups with MPI_Intercomm_merge");
  return status;
}

static inline matreduce_status matreduce_mpi_check_rank_(const matreduce_accumulator *accumulators, size_t len,
                                                         int rank) {
  if (len > INT_MAX)
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT, "on rank %d, len is %zu, but MPI takes at most %d", rank, len,
                               INT_MAX);
  if (len > 0 && !accumulators)
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT, "on rank %d, accumulators is NULL, but len is %zu", rank, len);
  for (size_t i = 0; i < len; i++) {
    uint64_t count;
    const matreduce_status status = matreduce_accumulator_count(accumulators + i, &count);
    if (status != MATREDUCE_OK)
      return matreduce_mpi_fail_(status, "on rank %d, in accumulators[%zu]: %s", rank, i, matreduce_last_error());
  }
  return MATREDUCE_OK;
}

/* Gives every rank the status and the message of the lowest one that has failed, or else refuses unequal lengths. */
static inline matreduce_status matreduce_mpi_agree_(matreduce_status own, size_t len, int rank, MPI_Comm comm) {
  const int length = own == MATREDUCE_OK ? MATREDUCE_MPI_CAST_(int, len) : 0;
  /* Pairs of a value and a rank, whose minima are: the first that has failed, the shortest and the longest. */
  int own_pairs[3][2] = {{own == MATREDUCE_OK, rank}, {length, rank}, {-length, rank}}, least[3][2];
  matreduce_status status = matreduce_mpi_status_(MPI_Allreduce(own_pairs, least, 3, MPI_2INT, MPI_MINLOC, comm));
  if (status != MATREDUCE_OK)
    return status;
  if (!least[0][0]) {
    matreduce_mpi_failure_ failure = matreduce_mpi_last_failure_(own);
    status = matreduce_mpi_status_(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, least[0][1], comm));
    return status != MATREDUCE_OK ? status : matreduce_mpi_fail_(failure.status, "%s", failure.message);
  }
  if (least[1][0] != -least[2][0])
    return matreduce_mpi_fail_(MATREDUCE_ERROR_ARGUMENT,
                               "len is %d on rank %d and %d on rank %d, but must be the same on all ranks", least[1][0],
                               least[1][1], -least[2][0], least[2][1]);
  return MATREDUCE_OK;
}

static inline matreduce_status matreduce_mpi_check_merged_(const matreduce_accumulator *merged, size_t len) {
  for (size_t i = 0; i < len; i++) {
    if (merged[i].opaque[0] == UINT64_MAX) {
      matreduce_mpi_failure_ failure;
      memcpy(&failure, merged + i, sizeof failure);
      return matreduce_mpi_fail_(failure.status, "accumulators[%zu] of the ranks cannot be merged: %s", i,
                                 failure.message);
    }
  }
  return MATREDUCE_OK;
}

static inline matreduce_status matreduce_mpi_allreduce(matreduce_accumulator *accumulators, size_t len, MPI_Comm comm) {
  int rank = 0;
  matreduce_status status = matreduce_mpi_check_comm_(comm);
  if (status != MATREDUCE_OK || (status = matreduce_mpi_status_(MPI_Comm_rank(comm, &rank))) != MATREDUCE_OK)
    return status;

  /* All that can fail on one rank alone comes before the ranks first agree. They merge into a copy. */
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  status = matreduce_mpi_check_rank_(accumulators, len, rank);
  const size_t bytes = status == MATREDUCE_OK ? len * sizeof *accumulators : 0;
  matreduce_accumulator *merged = MATREDUCE_MPI_CAST_(matreduce_accumulator *, malloc(bytes));
  if (bytes > 0 && !merged)
    status = matreduce_mpi_fail_(MATREDUCE_ERROR_OUT_OF_MEMORY, "rank %d cannot allocate %zu bytes", rank, bytes);
  if (status == MATREDUCE_OK)
    status = matreduce_mpi_status_(MPI_Type_contiguous(sizeof *accumulators, MPI_BYTE, &type));
  if (status == MATREDUCE_OK)
    status = matreduce_mpi_status_(MPI_Type_commit(&type));
  if (status == MATREDUCE_OK)
    status = matreduce_mpi_status_(MPI_Op_create(matreduce_mpi_merge_, 1, &op));
  status = matreduce_mpi_agree_(status, len, rank, comm);

  if (status == MATREDUCE_OK && bytes > 0) {
    status = matreduce_mpi_status_(MPI_Allreduce(accumulators, merged, MATREDUCE_MPI_CAST_(int, len), type, op, comm));
    /* Ranks merge in different orders, and perhaps with different releases, so they may not all fail alike. */
    if (status == MATREDUCE_OK)
      status = matreduce_mpi_agree_(matreduce_mpi_check_merged_(merged, len), len, rank, comm);
    if (status == MATREDUCE_OK)
      memcpy(accumulators, merged, bytes);
  }
  if (op != MPI_OP_NULL)
    MPI_Op_free(&op);
  if (type != MPI_DATATYPE_NULL)
    MPI_Type_free(&type);
  free(merged);
  return status;
}

#undef MATREDUCE_MPI_CAST_

#endif
