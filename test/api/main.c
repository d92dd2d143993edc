// Runs one group of tests under CMocka on every PE: api GROUP [SEED [ROUNDS]], or api --list.
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

// It needs the standard headers first.
#include <cmocka.h>

// clang-format off
#define GROUPS(X) \
    X(setup) X(memory) X(teams) X(contexts) X(rma) X(ordering) X(atomics) X(waits) X(locks) \
    X(collectives) X(active_sets) X(floats) X(messages) X(threads) X(lengths) X(properties)
// clang-format on

#define DECLARE(name) extern const struct test name##_tests[];
GROUPS(DECLARE)

#define ENTRY(name) {#name, name##_tests},
static const struct group {
    const char* name;
    const struct test* tests;
} groups[] = {GROUPS(ENTRY)};

enum { DEFAULT_SEED = 1, DEFAULT_ROUNDS = 30, USAGE_STATUS = 2 };

static void run_on_this_pe(void** state) {
    const struct test* test = *state;
    job.test = test->name;
    describe("%s", "");
    test->run();
    shmem_barrier_all();
}

static int run_group(const struct group* group) {
    // A PE that went on to the next test would leave the others waiting in this one.
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    job.test = "start-up";
    start_library();
    cmocka_set_message_output(CM_OUTPUT_TAP);
    if (job.me != 0) EXPECT(freopen("/dev/null", "w", stdout) != NULL);

    size_t count = 0;
    while (group->tests[count].name != NULL) count++;
    struct CMUnitTest* tests = allocate(count * sizeof *tests);
    for (size_t i = 0; i < count; i++) {
        tests[i].name = group->tests[i].name;
        tests[i].test_func = run_on_this_pe;
        tests[i].initial_state = (void*)&group->tests[i];
    }
    const int failures = _cmocka_run_group_tests(group->name, tests, count, NULL, NULL);
    free(tests);
    stop_library();
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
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
    job.seed = DEFAULT_SEED;
    uint64_t rounds = DEFAULT_ROUNDS;
    const bool valid = argc >= 2 && argc <= 4 && (argc < 3 || parse_number(argv[2], &job.seed)) &&
                       (argc < 4 || parse_number(argv[3], &rounds)) && rounds >= 1 &&
                       rounds <= INT_MAX;
    job.rounds = (int)rounds;
    for (size_t i = 0; valid && i < LENGTH(groups); i++) {
        if (strcmp(argv[1], groups[i].name) == 0) return run_group(&groups[i]);
    }
    (void)fputs("usage: api GROUP [SEED [ROUNDS]]; api --list names the groups\n", stderr);
    return USAGE_STATUS;
}
