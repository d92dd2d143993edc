// The frame of a test program that holds many scenarios; its first argument names the one to run.
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define CHECK(condition) check(condition, #condition, __LINE__)

#define SCENARIO(name)                                            \
    static void name(void);                                       \
    __attribute__((constructor)) static void offer_##name(void) { \
        static struct scenario entry = {#name, name, NULL};       \
        entry.next = scenarios;                                   \
        scenarios = &entry;                                       \
    }                                                             \
    static void name(void)

struct scenario {
    const char* name;
    void (*run)(void);
    const struct scenario* next;
};

static const struct scenario* scenarios;
static char** arguments;  // those after the scenario's name
static int me;
static int pes;

static inline void check(bool holds, const char* condition, int line) {
    if (holds) return;
    fprintf(stderr, "check on line %d failed on PE %d: %s\n", line, me, condition);
    _exit(126);
}

static inline void run_scenario(int argc, char** argv) {
    CHECK(argc > 1);
    const struct scenario* found = scenarios;
    while (found != NULL && strcmp(found->name, argv[1]) != 0) found = found->next;
    CHECK(found != NULL);
    arguments = argv + 2;
    found->run();
}

static inline void start(void) {
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
}

static inline bool argument_is(int index, const char* word) {
    return strcmp(arguments[index], word) == 0;
}

static inline size_t number(int index) { return strtoull(arguments[index], NULL, 0); }

static inline int next_pe(void) { return (me + 1) % pes; }

static inline int previous_pe(void) { return (me + pes - 1) % pes; }

static inline void say(const char* word) { printf("%s %d\n", word, me); }

static inline void nap(long milliseconds) {
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

static inline shmem_team_t team_of_all(void) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team) == 0);
    return team;
}

// The number that follows a label such as "VmRSS:".
static inline long process_status(const char* label) {
    FILE* file = fopen("/proc/self/status", "r");
    CHECK(file != NULL);
    long value = -1;
    for (char line[256]; fgets(line, sizeof line, file) != NULL;) {
        if (strncmp(line, label, strlen(label)) == 0) value = atol(line + strlen(label));
    }
    fclose(file);
    CHECK(value >= 0);
    return value;
}

// How much of a range takes up memory, whichever process touched it.
static inline size_t committed_bytes(char* range, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t pages = size / page;
    unsigned char* states = malloc(pages);
    CHECK(mincore(range - (size_t)range % page, pages * page, states) == 0);
    size_t bytes = 0;
    for (size_t at = 0; at < pages; ++at) bytes += (states[at] & 1) * page;
    free(states);
    return bytes;
}
