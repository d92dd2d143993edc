// The frame of a whole application, for any OpenSHMEM and any number of PEs that is a power of two.
//
// Its metric is the time of one solution, in ns, without making the input and checking the result.
#ifndef BENCH_APP_H
#define BENCH_APP_H

#include <shmem.h>
#include <stdint.h>

#include "collectives.h"
#include "harness.h"

typedef struct {
    const char* name;
    void (*prepare)(void);   // once
    void (*solve)(void);     // many times, each from the start
    bool (*is_right)(void);  // this PE's part, against a serial solution
} App;

static int me;
static int pes;

// SplitMix64's output for a position, so that every PE can draw any part of the input.
static inline uint64_t random_at(uint64_t position) {
    uint64_t bits = (position + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline void* required(void* memory) {
    if (memory != NULL) return memory;
    fprintf(stderr, "PE %d has too little memory\n", me);
    shmem_global_exit(2);
    abort();
}

static inline void* symmetric(long count, size_t size) {
    return required(shmem_calloc((size_t)count, size));
}

static inline void* local(long count, size_t size) { return required(calloc((size_t)count, size)); }

static const App* app;

static inline double time_solutions(long count) {
    shmem_barrier_all();
    const double start = now();
    LOOP (count) app->solve();
    shmem_barrier_all();
    return now() - start;
}

static inline int run_app(const App* chosen, int argc, char** argv) {
    Options options;
    read_options(&options, argc, argv);
    app = chosen;
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    if (pes < 2 || pes > 32 || (pes & (pes - 1)) != 0) {
        fprintf(stderr, "%s needs 2, 4, 8, 16 or 32 PEs\n", app->name);
        shmem_global_exit(2);
    }
    prepare_collectives();
    app->prepare();
    char name[64];
    snprintf(name, sizeof name, "%sapp_%s", options.tcp ? "tcp_" : "", app->name);
    measure(me, name, time_solutions, 1);
    const bool is_right = app->is_right();
    if (!is_right) fprintf(stderr, "MISMATCH in %s on PE %d\n", name, me);
    shmem_finalize();
    return !is_right;
}

#endif
