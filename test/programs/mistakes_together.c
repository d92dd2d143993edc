// Mistakes that show only between PEs. The PE that the second argument names is the odd one out.
#include <pthread.h>
#include <shmemx.h>

#include "scenario.h"

enum { most_pes = 32, large = 100000 };

static long source[large], dest[large], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static long psync[2][SHMEM_SYNC_SIZE], locks[most_pes];

static bool odd(void) { return me == (int)number(0); }

// The odd PE makes the first call, and the others the second.
#define DISAGREE(name, odd_call, usual_call) \
    SCENARIO(name) {                         \
        if (odd()) {                         \
            odd_call;                        \
        } else {                             \
            usual_call;                      \
        }                                    \
    }

DISAGREE(malloc_sizes, shmem_malloc(1001), shmem_malloc(1000))
DISAGREE(calloc_sizes, shmem_calloc(11, 100), shmem_calloc(10, 100))
DISAGREE(alignments, shmem_align(512, 8), shmem_align(256, 8))
DISAGREE(malloc_or_barrier, shmem_malloc(1000), shmem_barrier_all())
DISAGREE(reduce_or_barrier, shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 1),
         shmem_barrier_all())
DISAGREE(broadcast_or_collect, shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, 0),
         shmem_long_collect(SHMEM_TEAM_WORLD, dest, source, 1))
DISAGREE(scans, shmem_long_sum_inscan(SHMEM_TEAM_WORLD, dest, source, 1),
         shmem_long_sum_exscan(SHMEM_TEAM_WORLD, dest, source, 1))
DISAGREE(types, shmem_double_sum_reduce(SHMEM_TEAM_WORLD, (double*)dest, (double*)source, 1),
         shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 1))
DISAGREE(operations, shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, 1),
         shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 1))
DISAGREE(finalize_or_barrier, shmem_finalize(), shmem_barrier_all())
DISAGREE(exit_or_barrier, exit(0), shmem_barrier_all())
DISAGREE(barrier_or_exit, shmem_barrier_all(), exit(0))

static void create_tensor(size_t tile) {
    shmemx_tensor_t tensor;
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, SHMEMX_TYPE_FLOAT, 1, &(size_t){1000},
                         &tile, &tensor);
}
DISAGREE(tensor_tiles, create_tensor(101), create_tensor(100))
DISAGREE(tensor_or_barrier, create_tensor(100), shmem_barrier_all())

SCENARIO(tensors_in_one_block) {
    char* block = shmem_malloc(8192);
    shmemx_tensor_t tensor;
    for (size_t length = 5; length <= 6; ++length) {
        shmemx_tensor_create_at(SHMEM_TEAM_WORLD, block, 4096, SHMEMX_TYPE_INT8, 1, &length, NULL,
                                &tensor);
        if (!odd()) block += 4096;
    }
}

SCENARIO(realloc_sizes) { shmem_realloc(shmem_malloc(8), odd() ? 1001 : 1000); }

SCENARIO(blocks_freed) {
    void* blocks[2];
    for (int at = 0; at < 2; ++at) blocks[at] = shmem_malloc(4096);
    shmem_free(blocks[odd()]);
}

SCENARIO(roots) { shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, odd() ? 1 : 0); }

SCENARIO(broadcast_counts) {
    shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, odd() ? large : 24, 0);
}

SCENARIO(reduce_counts) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, odd() ? large : 24);
}

SCENARIO(fcollect_counts) { shmem_fcollectmem(SHMEM_TEAM_WORLD, dest, source, odd() ? 48 : 24); }

SCENARIO(alltoall_sizes) { shmem_alltoallmem(SHMEM_TEAM_WORLD, dest, source, odd() ? 48 : 24); }

SCENARIO(active_set_counts) {
    shmem_long_sum_to_all(dest, source, odd() ? 7 : 5, 0, 0, pes, work, psync[0]);
}

SCENARIO(split_sizes) {
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, odd() ? 1 : 2, NULL, 0, &team);
}

SCENARIO(alltoall_counts) {
    size_t sent[most_pes];
    size_t expected[most_pes];
    size_t offsets[most_pes];
    for (int pe = 0; pe < pes; ++pe) {
        sent[pe] = odd() && pe == next_pe() ? 6 : 3;
        expected[pe] = 3;
        offsets[pe] = 8 * (size_t)pe;
    }
    shmemx_long_alltoall_counts(SHMEM_TEAM_WORLD, dest, expected, offsets, source, sent, offsets);
}

// The odd PE sends as many longs as the third argument says, and the next expects the fourth.
SCENARIO(message_sizes) {
    if (odd()) shmemx_long_send(SHMEM_TEAM_WORLD, source, number(1), next_pe());
    if (previous_pe() == (int)number(0)) {
        shmemx_long_recv(SHMEM_TEAM_WORLD, dest, number(2), previous_pe());
    }
}

SCENARIO(destroy_or_sync) {
    shmem_team_t team = team_of_all();
    if (!odd()) shmem_team_sync(team);
    shmem_team_destroy(team);
    shmem_barrier_all();
}

SCENARIO(exit_or_team_sync) {
    shmem_team_t team = team_of_all();
    if (!odd()) shmem_team_sync(team);
}

SCENARIO(crossed_teams) {
    shmem_team_t teams[] = {team_of_all(), SHMEM_TEAM_WORLD};
    shmem_team_sync(teams[odd()]);
    shmem_team_sync(teams[!odd()]);
}

static void* stay_a_while(void* unused) {
    nap(300);
    return unused;
}

SCENARIO(crossed_teams_once_a_thread_has_ended) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, stay_a_while, NULL) == 0 && pthread_detach(thread) == 0);
    crossed_teams();
}

SCENARIO(crossed_psyncs) {
    shmem_barrier(0, 0, pes, psync[odd()]);
    shmem_barrier(0, 0, pes, psync[!odd()]);
}

SCENARIO(crossed_psyncs_in_use) {
    for (int at = 0; at < 2; ++at) shmem_barrier(0, 0, pes, psync[at]);
    crossed_psyncs();
}

DISAGREE(active_set_or_barrier, shmem_barrier(0, 0, pes, psync[0]), shmem_barrier_all())

SCENARIO(lock_cycle) {
    shmem_set_lock(&locks[me]);
    shmem_barrier_all();
    shmem_set_lock(&locks[next_pe()]);
}

SCENARIO(lock_twice) {
    for (int times = 0; odd() && times < 2; ++times) shmem_set_lock(locks);
}

SCENARIO(lock_held_into_barrier) {
    if (odd()) shmem_set_lock(locks);
    shmem_barrier_all();
    if (!odd()) shmem_set_lock(locks);
    shmem_barrier_all();
}

SCENARIO(all_receive) { shmemx_long_recv(SHMEM_TEAM_WORLD, dest, 1, next_pe()); }

int main(int argc, char** argv) {
    start();
    CHECK(pes <= most_pes);
    run_scenario(argc, argv);
    return 0;
}
