// Four threads of one process are the PEs of a world, with no launcher: oshcc thread_pes.c &&
// ./a.out
#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { PES = 4 };

struct pe {
    pthread_t thread;
    const shmemx_uniqueid_t* id;
    int rank;
    long total;
};

static void* run_pe(void* argument) {
    struct pe* self = argument;
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    shmemx_world_t world = SHMEMX_WORLD_NONE;
    shmemx_set_attr_uniqueid_args(self->rank, PES, self->id, &attr);
    if (shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, &attr, &world) != 0) return NULL;
    shmemx_world_set_current(world);

    // The threads share their globals, so symmetric data must be in the heap.
    long* gift = shmem_malloc(sizeof *gift);
    shmem_long_p(gift, self->rank + 1, (self->rank + 1) % PES);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &self->total, gift, 1);

    shmemx_world_finalize(world);
    return NULL;
}

int main(void) {
    shmemx_uniqueid_t id = SHMEMX_UNIQUEID_INITIALIZER;
    if (shmemx_get_uniqueid(&id) != 0) return EXIT_FAILURE;

    struct pe pes[PES];
    for (int rank = 0; rank < PES; rank++) {
        pes[rank] = (struct pe){.id = &id, .rank = rank};
        if (pthread_create(&pes[rank].thread, NULL, run_pe, &pes[rank]) != 0) return EXIT_FAILURE;
    }
    int right = 0;
    for (int rank = 0; rank < PES; rank++) {
        pthread_join(pes[rank].thread, NULL);
        right += pes[rank].total == PES * (PES + 1) / 2;
    }
    printf("%d of %d threads have the right sum\n", right, PES);
    return right == PES ? EXIT_SUCCESS : EXIT_FAILURE;
}
