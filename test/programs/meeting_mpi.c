// Makes a world of MPI_COMM_WORLD, and then one of each half of it, in reverse order.
#include <shmemx_mpi.h>

#include "scenario.h"

static void sum_ranks_in(MPI_Comm comm) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    CHECK(shmemx_set_attr_mpi_comm_args(&comm, &attr) == SHMEMX_SUCCESS);
    CHECK(shmemx_init_attr(SHMEMX_INIT_WITH_ALLGATHER, &attr) == SHMEMX_SUCCESS);
    static int sum;
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &sum, &me, 1);
    printf("%d is %d of %d, beside %d, sum %d\n", me, shmem_my_pe(), shmem_n_pes(),
           shmem_team_n_pes(SHMEM_TEAM_SHARED), sum);
    fflush(stdout);
    shmem_finalize();
}

int main(int argc, char** argv) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    MPI_Comm comm = MPI_COMM_WORLD;
    CHECK(shmemx_set_attr_mpi_comm_args(&comm, &attr) == SHMEMX_ERROR_MISUSE);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(comm, &me);
    sum_ranks_in(comm);
    MPI_Comm_split(MPI_COMM_WORLD, me / 2, -me, &comm);
    sum_ranks_in(comm);
    MPI_Comm_free(&comm);
    CHECK(shmemx_set_attr_mpi_comm_args(&comm, &attr) == SHMEMX_ERROR_MISUSE);
    return MPI_Finalize();
}
