// Runs one group of tests on every PE. The PEs are those of the launcher, or else threads.
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "report.h"

// clang-format off
#ifdef FOR_CHECK_GPU
#define GROUPS(X) X(devices) X(streams) X(tensors)
#else
#define GROUPS(X) \
    X(setup) X(memory) X(teams) X(contexts) X(rma) X(ordering) X(atomics) X(waits) X(locks) \
    X(collectives) X(active_sets) X(floats) X(messages) X(threads) X(lengths) X(properties) \
    X(embedding) X(devices) X(streams) X(channels) X(tensors) X(sessions)
#endif
// clang-format on

#define DECLARE(name) extern const struct test name##_tests[];
GROUPS(DECLARE)

#define ENTRY(name) {#name, name##_tests},
static const struct group {
    const char* name;
    const struct test* tests;
} groups[] = {GROUPS(ENTRY)};

enum { DEFAULT_SEED = 1, DEFAULT_ROUNDS = 30, MOST_THREADS = 64, USAGE_STATUS = 2 };

static void run_on_this_pe(void** state) {
    const struct test* test = *state;
    job.test = test->name;
    describe("%s", "");
    test->run();
    shmem_barrier_all();
}

static int run_group(const struct group* group) {
    start_library();
    size_t count = 0;
    while (group->tests[count].name != NULL) count++;
    struct test* tests = allocate(count * sizeof *tests);
    count = 0;
    const char* left_out = getenv("LEAVE_OUT");  // the names of tests too large for a machine
    for (const struct test* test = group->tests; test->name != NULL; test++) {
        if (test->needs_processes && job.pes_are_threads) continue;
        if (left_out != NULL && strstr(left_out, test->name) != NULL) continue;
        tests[count++] = *test;
    }
    int failures = 0;
    if (job.me == 0) {
        failures = run_and_report(group->name, tests, count, run_on_this_pe);
    } else {
        for (size_t i = 0; i < count; i++) run_on_this_pe(&(void*){&tests[i]});
    }
    free(tests);
    stop_library();
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct thread_pe {
    const struct group* group;
    struct job job;
    shmemx_init_attr_t attr;
    pthread_t thread;
    int status;
};

static void* run_thread_pe(void* argument) {
    struct thread_pe* pe = argument;
    job = pe->job;
    EXPECT_EQUAL(shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, &pe->attr, &job.world), 0);
    pe->status = run_group(pe->group);
    return NULL;
}

static int run_group_in_threads(const struct group* group, int size) {
    job.pes_are_threads = true;
    shmemx_uniqueid_t id = SHMEMX_UNIQUEID_INITIALIZER;
    EXPECT_EQUAL(shmemx_get_uniqueid(&id), SHMEMX_SUCCESS);
    struct thread_pe pes[MOST_THREADS];
    for (int i = 0; i < size; i++) {
        pes[i] =
            (struct thread_pe){.group = group, .job = job, .attr = SHMEMX_INIT_ATTR_INITIALIZER};
        EXPECT_EQUAL(shmemx_set_attr_uniqueid_args(i, size, &id, &pes[i].attr), SHMEMX_SUCCESS);
        EXPECT_EQUAL(pthread_create(&pes[i].thread, NULL, run_thread_pe, &pes[i]), 0);
    }
    int status = EXIT_SUCCESS;
    for (int i = 0; i < size; i++) {
        EXPECT_EQUAL(pthread_join(pes[i].thread, NULL), 0);
        if (pes[i].status != EXIT_SUCCESS) status = pes[i].status;
    }
    return status;
}

static bool parse_number(const char* text, uint64_t* number) {
    char* end = NULL;
    *number = strtoull(text, &end, 0);
    return end != text && *end == '\0';
}

int main(int argc, char** argv) {
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < LENGTH(groups); i++) puts(groups[i].name);
        return EXIT_SUCCESS;
    }
    uint64_t threads = 0;
    if (argc > 2 && strcmp(argv[1], "--threads") == 0 && parse_number(argv[2], &threads) &&
        threads >= 1 && threads <= MOST_THREADS) {
        argc -= 2;
        argv += 2;
    }
    job.seed = DEFAULT_SEED;
    uint64_t rounds = DEFAULT_ROUNDS;
    const bool valid = argc >= 2 && argc <= 4 && (argc < 3 || parse_number(argv[2], &job.seed)) &&
                       (argc < 4 || parse_number(argv[3], &rounds)) && rounds >= 1 &&
                       rounds <= INT_MAX;
    job.rounds = (int)rounds;
    job.test = "start-up";
    prepare_reports();
    for (size_t i = 0; valid && i < LENGTH(groups); i++) {
        if (strcmp(argv[1], groups[i].name) != 0) continue;
        return threads > 0 ? run_group_in_threads(&groups[i], (int)threads) : run_group(&groups[i]);
    }
    (void)fputs("usage: api [--threads PES] GROUP [SEED [ROUNDS]]; api --list names the groups\n",
                stderr);
    return USAGE_STATUS;
}
