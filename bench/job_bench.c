// Measures a job as a whole on any OpenSHMEM: its start, its memory, and how its PEs wait.
//
// usage: job_bench empty | idle | barriers | wait_until | wait_in_barrier
// The output is as harness.h says, with no probe.
#define _POSIX_C_SOURCE 200809L
#include <shmem.h>
#include <string.h>

#include "harness.h"

static int me;
static long word;

static void sleep_ms(long ms) {
    const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    nanosleep(&time, NULL);
}

static long resident_bytes(void) {
    long kib = -1;
    char line[256];
    FILE* status = fopen("/proc/self/status", "r");
    if (!status) shmem_global_exit(2);
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmRSS:", 6) == 0) kib = strtol(line + 6, NULL, 10);
    }
    fclose(status);
    if (kib < 0) shmem_global_exit(2);
    return kib * KIB;
}

static void idle(void) {
    shmem_barrier_all();
    sleep_ms(50);
    word = resident_bytes();
    shmem_barrier_all();
    if (me != 0) return;
    long most = 0;
    for (int pe = 0; pe < shmem_n_pes(); pe++) {
        const long bytes = shmem_long_g(&word, pe);
        if (bytes > most) most = bytes;
    }
    print_metric("resident", (double)most, 0, 0);
}

// The mean of a run whose length is set by the clock, since a barrier may take 1 us or 30 ms.
static double barriers_for(double ns) {
    enum { BATCH = 20 };
    shmem_barrier_all();
    word = 0;
    shmem_barrier_all();
    const double start = now();
    long batches = 0;
    // PE 0 names the last batch, so a PE that hears of it early still runs it.
    for (long last = 0; last == 0 || batches < last; last = shmem_long_atomic_fetch(&word, me)) {
        batches++;
        if (me == 0 && now() - start > ns) {
            for (int pe = 0; pe < shmem_n_pes(); pe++) shmem_long_atomic_set(&word, batches, pe);
        }
        LOOP (BATCH) shmem_barrier_all();
    }
    return (now() - start) / (double)(batches * BATCH);
}

static void barriers(void) {
    barriers_for(0.1e9);
    const double ns = barriers_for(0.5e9);
    if (me == 0) print_metric("barrier", ns, 0, 0);
}

// PE 0 waits a second for PE 1, which sends the time at which it ends the wait.
static void wait_a_second(bool in_barrier) {
    shmem_barrier_all();
    const double start = now(), cpu_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (me == 1) {
        sleep_ms(1000);
        shmem_long_p(&word, (long)now(), 0);
        shmem_quiet();
    }
    if (in_barrier) {
        shmem_barrier_all();
    } else if (me == 0) {
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
    }
    const double end = now(), cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
    if (me != 0) {
        sleep_ms(50);  // the next barrier might wake PE 0, which has to notice the put unaided
        return;
    }
    print_metric("cpu", cpu / (end - start), 0, 0);
    print_metric("delay", end - (double)word, 0, 0);
}

int main(int argc, char** argv) {
    shmem_init();
    me = shmem_my_pe();
    const char* mode = argc == 2 && shmem_n_pes() > 1 ? argv[1] : "";
    if (strcmp(mode, "idle") == 0) {
        idle();
    } else if (strcmp(mode, "barriers") == 0) {
        barriers();
    } else if (strcmp(mode, "wait_until") == 0) {
        wait_a_second(false);
    } else if (strcmp(mode, "wait_in_barrier") == 0) {
        wait_a_second(true);
    } else if (strcmp(mode, "empty") != 0) {
        fprintf(
            stderr,
            "job_bench needs 2 PEs and: empty, idle, barriers, wait_until or wait_in_barrier\n");
        shmem_global_exit(2);
    }
    shmem_finalize();
    return 0;
}
