// Global and static variables are symmetric, yet a child process gets its own.
#include <pthread.h>
#include <sys/wait.h>

#include "scenario.h"

#ifndef ZEROS
#define ZEROS (4 * MIB)
#endif

static long initialised = 17;
static long zeroed;
static long set_early;
char zeros[ZEROS];
char large_initialised[100000] = {1};  // the medium code model gives it a segment of its own

__attribute__((constructor)) static void before_main(void) { set_early = 23; }

static void exchange(long* variable) {
    shmem_barrier_all();
    shmem_long_p(variable, 100 + me, next_pe());
    shmem_barrier_all();
    CHECK(*variable == 100 + previous_pe());
    shmem_barrier_all();
    long* there = shmem_ptr(variable, next_pe());
    CHECK(there != NULL && shmem_ptr(variable, me) == variable);
    *there = 200 + me;
    shmem_barrier_all();
    CHECK(*variable == 200 + previous_pe());
}

SCENARIO(symmetric) {
    static long in_function;
    zeros[ZEROS / 2] = 5;
    start();
    CHECK(shmem_long_g(&initialised, next_pe()) == 17 && shmem_long_g(&zeroed, next_pe()) == 0);
    CHECK(shmem_long_g(&set_early, next_pe()) == 23);
    CHECK(shmem_char_g(&zeros[ZEROS / 2], next_pe()) == 5);
    exchange(&initialised);
    exchange(&zeroed);
    exchange(&in_function);
    shmem_char_p(&zeros[ZEROS - 1], 7, next_pe());
    shmem_char_p(&large_initialised[99999], 8, next_pe());
    shmem_barrier_all();
    CHECK(zeros[ZEROS - 1] == 7 && large_initialised[0] == 1 && large_initialised[99999] == 8);
    shmem_finalize();
    CHECK(initialised == 200 + previous_pe());
}

static int status_of(pid_t child) {
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

SCENARIO(zeros_stay_uncommitted) {
    symmetric();
    const pid_t child = fork();
    CHECK(zeros[ZEROS - 1] == 7 && committed_bytes(zeros, ZEROS) < 16 * MIB);
    if (child == 0) _exit(0);
    CHECK(status_of(child) == 0 && committed_bytes(zeros, ZEROS) < 16 * MIB);
}

static void fork_a_writer(long* block) {
    const pid_t child = fork();
    if (child == 0) {
        CHECK(initialised == 17 && *block == 19 && zeros[MIB] == 0);
        initialised = *block = -1;
        zeros[MIB] = 1;
        _exit(0);
    }
    CHECK(status_of(child) == 0);
    CHECK(__atomic_load_n(&initialised, __ATOMIC_RELAXED) == 17 && *block == 19 && zeros[MIB] == 0);
}

static long* start_with_a_block(void) {
    start();
    long* block = shmem_malloc(sizeof *block);
    *block = 19;
    return block;
}

SCENARIO(child_writes) {
    long* block = start_with_a_block();
    fork_a_writer(block);
    exchange(block);
    exchange(&initialised);
}

SCENARIO(child_writes_after_finalize) {
    start();
    shmem_finalize();
    fork_a_writer(&(long){19});
}

// A sanitizer's allocator does not survive a fork while a thread is starting or ending.
static pthread_barrier_t all_threads;

static void* fork_often(void* block) {
    pthread_barrier_wait(&all_threads);
    for (int times = 0; times < 10; ++times) {
        fork_a_writer(block);
        shmem_long_atomic_inc(&zeroed, next_pe());
    }
    pthread_barrier_wait(&all_threads);
    return NULL;
}

// No update may be lost, though it lands while its target forks.
SCENARIO(threads_fork) {
    enum { count = 3 };
    long* block = start_with_a_block();
    pthread_t threads[count];
    CHECK(pthread_barrier_init(&all_threads, NULL, count) == 0);
    for (int at = 0; at < count; ++at) {
        CHECK(pthread_create(&threads[at], NULL, fork_often, block) == 0);
    }
    for (int at = 0; at < count; ++at) pthread_join(threads[at], NULL);
    shmem_barrier_all();
    CHECK(zeroed == 10L * count);
}

// The child looks only when the parent and its peer have written.
static void fork_a_reader_around(void (*write_globals)(void)) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t child = fork();
    close(ends[child == 0 ? 1 : 0]);
    if (child == 0) {
        CHECK(read(ends[0], &(char){0}, 1) == 0);
        CHECK(initialised == 17 && zeroed == 0 && zeros[MIB] == 0);
        _exit(0);
    }
    write_globals();
    close(ends[1]);
    CHECK(status_of(child) == 0);
}

static void start_and_write(void) {
    start();
    zeros[MIB] = 1;
    exchange(&initialised);
    exchange(&zeroed);
}

SCENARIO(parent_writes) {
    start();
    fork_a_reader_around(start_and_write);
}

SCENARIO(fork_before_init) {
    fork_a_writer(&(long){19});
    fork_a_reader_around(start_and_write);
}

SCENARIO(child_becomes_the_pe) {
    const pid_t child = fork();
    if (child == 0) {
        symmetric();
    } else {
        CHECK(status_of(child) == 0 && initialised == 17);
        _exit(0);
    }
}

// A child that finalized for PE 0 would meet the other PEs' barrier.
SCENARIO(child_exits) {
    start();
    if (me == 0) {
        const pid_t child = fork();
        if (child == 0) {
            if (argument_is(0, "finalize")) shmem_finalize();
            if (argument_is(0, "global_exit")) shmem_global_exit((int)number(1));
            if (argument_is(0, "put")) shmem_long_p(&zeroed, 1, 1);
            exit((int)number(1));
        }
        CHECK(status_of(child) == (int)number(1));
    }
    shmem_barrier_all();
    CHECK(zeroed == 0);
    exchange(&zeroed);
}

SCENARIO(run_a_command) {
    start();
    CHECK(system(arguments[0]) == 0);
    FILE* output = popen(arguments[0], "r");
    CHECK(output != NULL);
    for (char line[256]; fgets(line, sizeof line, output) != NULL;) fputs(line, stdout);
    CHECK(pclose(output) == 0);
    exchange(&zeroed);
}

SCENARIO(alone) {
    symmetric();
    CHECK(pes == 1);
}

SCENARIO(not_symmetric) {
    long* block = start_with_a_block();
    CHECK(!shmem_addr_accessible(&zeroed, next_pe()) && shmem_ptr(&zeroed, next_pe()) == NULL);
    fork_a_writer(block);
    exchange(block);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &zeroed, &initialised, 1);
    CHECK(zeroed == 17L * pes);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    say("done");
    return 0;
}
