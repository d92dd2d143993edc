// The collectives of any OpenSHMEM, over all PEs: those of 1.4, or from 1.5 on those of teams.
#ifndef BENCH_COLLECTIVES_H
#define BENCH_COLLECTIVES_H

#include <shmem.h>

#include "harness.h"

#ifndef BENCH_TEAMS
#define BENCH_TEAMS (SHMEM_MAJOR_VERSION > 1 || SHMEM_MINOR_VERSION >= 5)
#endif

// Back-to-back collectives alternate between two destinations and work arrays (k = 0, 1).
#if BENCH_TEAMS
#define SUM(type, d, s, n, k) shmem_##type##_sum_reduce(SHMEM_TEAM_WORLD, d, s, n)
#define BCAST(d, s, n, root, k) shmem_long_broadcast(SHMEM_TEAM_WORLD, d, s, n, root)
#define ALLTOALL(d, s, n, k) shmem_long_alltoall(SHMEM_TEAM_WORLD, d, s, n)
#define FCOLLECT(d, s, n, k) shmem_long_fcollect(SHMEM_TEAM_WORLD, d, s, n)
#else
static long* psync[2];
static void* pwrk[2];
#define SUM(type, d, s, n, k) \
    shmem_##type##_sum_to_all(d, s, (int)(n), 0, 0, shmem_n_pes(), pwrk[k], psync[k])
#define BCAST(d, s, n, root, k) shmem_broadcast64(d, s, n, root, 0, 0, shmem_n_pes(), psync[k])
#define ALLTOALL(d, s, n, k) shmem_alltoall64(d, s, n, 0, 0, shmem_n_pes(), psync[k])
#define FCOLLECT(d, s, n, k) shmem_fcollect64(d, s, n, 0, 0, shmem_n_pes(), psync[k])
#endif

// A barrier must come between this and the first of them.
static inline void prepare_collectives(void) {
#if !BENCH_TEAMS
    for (int k = 0; k < 2; k++) {
        pwrk[k] = shmem_malloc(2 * MIB + 8 * SHMEM_REDUCE_MIN_WRKDATA_SIZE + 8);
        psync[k] = shmem_align(128, SHMEM_SYNC_SIZE * sizeof(long));
        LOOP (SHMEM_SYNC_SIZE) psync[k][i] = SHMEM_SYNC_VALUE;
    }
#endif
}

#endif
