// A profiler: it replaces some routines, counts their calls, and passes each on to its twin.
#include <pshmem.h>
#include <stdio.h>

static int puts_seen, barriers_seen;

void shmem_long_p(long* dest, long value, int pe) {
    puts_seen++;
    pshmem_long_p(dest, value, pe);
}

void shmem_barrier_all(void) {
    barriers_seen++;
    pshmem_barrier_all();
}

void shmem_finalize(void) {
    pshmem_finalize();
    printf("puts: %d, barriers: %d\n", puts_seen, barriers_seen);
}
