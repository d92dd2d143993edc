// What the benchmarks share: the command line, the clock, the placement probe and the output.
//
// usage: PROGRAM [tcp] [SCALE [PATTERN]]
//   tcp      runs the metrics named tcp_*; choosing the library's transport is left to the caller
//   SCALE    multiplies every iteration count (default 1)
//   PATTERN  an extended regular expression; only the metrics that match it are run
// Rank 0 prints a line for each metric: its name, its value, and the probe before and after it.
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <fcntl.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KIB 1024L
#define MIB (1024L * 1024)
#define LOOP(n) for (long i = 0; i < (n); i++)

enum { REPEATS = 7, SPREAD_WORDS = 1 << 17 };

typedef struct {
    bool tcp;
    double scale;
    regex_t pattern;
} Options;

static inline void read_options(Options* options, int argc, char** argv) {
    options->tcp = argc > 1 && strcmp(argv[1], "tcp") == 0;
    const int first = 1 + options->tcp;
    options->scale = argc > first ? strtod(argv[first], NULL) : 1;
    const char* pattern = argc > first + 1 ? argv[first + 1] : ".";
    if (!(options->scale > 0) || regcomp(&options->pattern, pattern, REG_EXTENDED | REG_NOSUB)) {
        fprintf(stderr, "usage: %s [tcp] [SCALE [PATTERN]], a positive number and a regex\n",
                argv[0]);
        exit(2);
    }
}

static inline bool selected(const Options* options, const char* metric) {
    return regexec(&options->pattern, metric, 0, NULL, 0) == 0;
}

static inline long scaled(const Options* options, long iterations) {
    const long n = (long)((double)iterations * options->scale);
    return n < 2 ? 2 : n;
}

static inline double clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline double now(void) { return clock_ns(CLOCK_MONOTONIC); }

// How far apart the first two ranks' CPUs are right now: half a cache-line round trip, in ns.
//
// A virtual machine's CPUs move between near and far cores from one second to the next, which
// changes every latency severalfold, so only samples with like probes are compared. The ranks meet
// in the zero-filled file named by BENCH_PROBE_FILE; without it the probe reads 0.
static inline double placement_ns(int rank) {
    enum { WARM_UP = 100, TRIPS = 500 };
    static atomic_long* ball;
    static long hits;
    const char* path = getenv("BENCH_PROBE_FILE");
    if (!path || rank > 1) return 0;
    if (!ball) {
        const int file = open(path, O_RDWR);
        ball = mmap(NULL, sizeof *ball, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (ball == MAP_FAILED) {
            perror(path);
            exit(2);
        }
        close(file);
    }
    double from = 0;
    for (int trip = -WARM_UP; trip < TRIPS; trip++, hits += 2) {
        if (trip == 0) from = now();
        while (atomic_load(ball) != hits + rank) continue;
        atomic_store_explicit(ball, hits + rank + 1, memory_order_release);
    }
    return (now() - from) / (2 * TRIPS);
}

// Dirties each cache line, as a program that computes between collectives would.
static inline void rewrite(void* data, long bytes) {
    volatile char* p = data;
    for (long at = 0; at < bytes; at += 64) p[at] = p[at];
}

// The word that a stream of scalar puts writes next. The step is odd, so it visits every word.
static inline long spread(long i) { return (i * 521) % SPREAD_WORDS; }

static inline void print_metric(const char* name, double value, double before, double after) {
    printf("%s\t%.6g\t%.0f\t%.0f\n", name, value, before, after);
    fflush(stdout);
}

static inline int by_value(const void* a, const void* b) {
    const double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

// Every rank calls it. The first time is the warm-up, and the median of the others is reported.
static inline void report(int rank, const char* name, double ns[1 + REPEATS], double probe_before) {
    const double probe_after = placement_ns(rank);
    qsort(ns + 1, REPEATS, sizeof *ns, by_value);
    if (rank == 0) print_metric(name, ns[1 + REPEATS / 2], probe_before, probe_after);
}

// `time` does n operations and gives the ns that they took. Reports the time of one.
static inline void measure(int rank, const char* name, double (*time)(long n), long n) {
    double ns[1 + REPEATS];
    const double probe = placement_ns(rank);
    LOOP (1 + REPEATS) ns[i] = time(n) / (double)n;
    report(rank, name, ns, probe);
}

#endif
