/** @file
 * Starts a world whose PEs are the members of an MPI communicator. It is all in this header, so it
 * suits whichever MPI the program is built with.
 */
#ifndef SHMEMX_MPI_H
#define SHMEMX_MPI_H

#include <mpi.h>
#include <shmemx.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A shmemx_allgather_t whose context points to an MPI_Comm. */
static inline int shmemx_mpi_allgather(const void* own, void* all, size_t size, void* context) {
    const int count = (int)size;
    return MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, *(MPI_Comm*)context);
}

/**
 * Puts a communicator's rank, size and all-gather into attributes, for SHMEMX_INIT_WITH_ALLGATHER.
 * The other attributes stay as they are.
 *
 * @param comm An intracommunicator. The variable must last until the start has returned.
 * @param attr Attributes that were begun as SHMEMX_INIT_ATTR_INITIALIZER.
 * @return SHMEMX_SUCCESS, or SHMEMX_ERROR_MISUSE if an argument is not such or MPI is not running.
 */
static inline int shmemx_set_attr_mpi_comm_args(MPI_Comm* comm, shmemx_init_attr_t* attr) {
    int has_started = 0;
    int has_ended = 0;
    int is_inter = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended || comm == NULL || *comm == MPI_COMM_NULL || attr == NULL ||
        attr->struct_size < sizeof *attr || MPI_Comm_test_inter(*comm, &is_inter) != MPI_SUCCESS ||
        is_inter) {
        return SHMEMX_ERROR_MISUSE;
    }
    MPI_Comm_rank(*comm, &attr->rank);
    MPI_Comm_size(*comm, &attr->size);
    attr->allgather = shmemx_mpi_allgather;
    attr->allgather_context = comm;
    return SHMEMX_SUCCESS;
}

#ifdef __cplusplus
}
#endif

#endif
