// MPI and OpenSHMEM in one program. The argument gives the order: M and S start them, m and s end
// them. After each step, whichever runs is used.
#include <mpi.h>

#include "scenario.h"

static long word;

static void use_mpi(bool with_shmem) {
    int rank = -1;
    int size = 0;
    int sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == size * (size - 1) / 2);
    CHECK(!with_shmem || (rank == me && size == pes));
}

// Each step reaches a peer that is new, and whose address may not have been fetched yet.
static void use_shmem(int distance) {
    shmem_barrier_all();
    shmem_long_p(&word, me, (me + distance) % pes);
    shmem_barrier_all();
    CHECK((word + distance) % pes == me);
}

SCENARIO(order) {
    bool mpi_runs = false;
    bool shmem_runs = false;
    int distance = 0;
    for (const char* step = arguments[0]; *step != '\0'; ++step) {
        if (*step == 'M') mpi_runs = MPI_Init(NULL, NULL) == MPI_SUCCESS;
        if (*step == 'm') mpi_runs = MPI_Finalize() != MPI_SUCCESS;
        if (*step == 'S') start();
        if (*step == 's') shmem_finalize();
        if (*step == 'S' || *step == 's') shmem_runs = *step == 'S';
        if (mpi_runs) use_mpi(shmem_runs);
        if (shmem_runs) use_shmem(distance++);
    }
    say("done");
}

SCENARIO(mpi_aborts) {
    start();
    MPI_Init(NULL, NULL);
    if (me == 1) MPI_Abort(MPI_COMM_WORLD, 7);
    shmem_barrier_all();
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
