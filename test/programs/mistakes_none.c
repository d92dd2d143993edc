// Valid programs that look like mistakes. Each PE says "done" if it was let through.
#include <pthread.h>
#include <shmemx.h>
#include <stdint.h>

#include "scenario.h"

// A build with another value is another executable.
#ifndef PADDING
#define PADDING 1
#endif

enum { late_ms = 500 };

static long word[PADDING], lock, psync[SHMEM_SYNC_SIZE];
static const long primes[] = {2, 3, 5, 7};
static const long* const relocated[] = {&primes[1], &primes[3]};

static void be_late_on(int pe) {
    if (me == pe % pes) nap(late_ms);
}

SCENARIO(late_to_collectives) {
    start();
    be_late_on(0);
    shmem_team_t team = team_of_all();
    be_late_on(1);
    shmem_barrier(0, 0, pes, psync);
    shmem_team_sync(team);
    be_late_on(2);
}

// A chain of waits that ends at a late PE is no cycle.
SCENARIO(late_behind_a_chain) {
    start();
    if (me == 0) shmem_set_lock(&lock);
    shmem_barrier_all();
    be_late_on(0);
    if (me == 1) shmem_set_lock(&lock);
    if (me <= 1) shmem_clear_lock(&lock);
    long token = 42;
    if (me > 1) shmemx_long_recv(SHMEM_TEAM_WORLD, &token, 1, me - 1);
    if (me > 0 && me < pes - 1) shmemx_long_send(SHMEM_TEAM_WORLD, &token, 1, me + 1);
    shmem_barrier_all();
}

static void* sync_late(void* team) {
    nap(3L * late_ms);  // longer than a deadlock takes to be reported
    shmem_team_sync(team);
    return NULL;
}

SCENARIO(second_thread_makes_the_call) {
    start();
    shmem_team_t team = team_of_all();
    if (me == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, sync_late, team) == 0);
        shmem_sync_all();
        pthread_join(thread, NULL);
    } else {
        shmem_team_sync(team);
        shmem_sync_all();
    }
}

SCENARIO(barriers_and_syncs_match) {
    start();
    for (int turn = me; turn < me + 6; ++turn) {
        if (turn % 3 == 0) shmem_barrier_all();
        if (turn % 3 == 1) shmem_sync_all();
        if (turn % 3 == 2) CHECK(shmem_team_sync(SHMEM_TEAM_WORLD) == 0);
    }
}

SCENARIO(teams_keep_their_own_sequence) {
    start();
    shmem_team_t row;
    shmem_team_t column;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column) == 0);
    long sum = 0;
    for (int times = 0; times <= me / 2; ++times) shmem_long_sum_reduce(row, &sum, &(long){1}, 1);
    CHECK(sum == shmem_team_n_pes(row));
    shmem_barrier_all();
}

static void query_without_a_job(void) {
    int answer = -1;
    shmem_query_initialized(&answer);
    CHECK(answer == 0);
    int minor = 0;
    shmem_info_get_version(&answer, &minor);
    CHECK(answer == SHMEM_MAJOR_VERSION && minor == SHMEM_MINOR_VERSION);
    char name[SHMEM_MAX_NAME_LEN];
    shmem_info_get_name(name);
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0);
    CHECK(!shmem_pe_accessible(0) && !shmem_addr_accessible(word, 0));
    CHECK(shmem_ptr(word, 0) == NULL && shmem_team_ptr(SHMEM_TEAM_WORLD, word, 0) == NULL);
}

SCENARIO(queries_never_abort) {
    query_without_a_job();
    start();
    long on_stack = 0;
    CHECK(!shmem_pe_accessible(-1) && !shmem_pe_accessible(pes));
    CHECK(!shmem_addr_accessible(word, -1) && !shmem_addr_accessible(word, pes));
    CHECK(!shmem_addr_accessible(&on_stack, next_pe()) && !shmem_addr_accessible(NULL, 0));
    CHECK(shmem_ptr(word, -1) == NULL && shmem_ptr(word, pes) == NULL);
    CHECK(shmem_ptr(&on_stack, next_pe()) == NULL && shmem_ptr(NULL, 0) == NULL);
    shmem_team_t dead = team_of_all();
    shmem_team_destroy(dead);
    CHECK(shmem_team_ptr(dead, word, 0) == NULL);
    CHECK(shmem_team_ptr(SHMEM_TEAM_INVALID, word, 0) == NULL);
    shmem_finalize();
    query_without_a_job();
}

SCENARIO(get_from_constants) {
    start();
    CHECK(shmem_addr_accessible(primes, next_pe()));
    CHECK(shmem_long_g(&primes[2], next_pe()) == 5);

    // The loader gave each PE its own pointers, and a get must bring the peer's.
    static const long* own_pointer;
    own_pointer = relocated[1];
    shmem_barrier_all();
    const long* fetched = NULL;
    const long* expected = NULL;
    shmem_getmem(&fetched, &relocated[1], sizeof fetched, next_pe());
    shmem_getmem(&expected, &own_pointer, sizeof expected, next_pe());
    CHECK(fetched != NULL && fetched == expected);
}

SCENARIO(local_operands_are_anywhere) {
    start();
    long on_stack = me;
    long* from_malloc = malloc(sizeof *from_malloc);
    shmem_long_put(word, &on_stack, 1, next_pe());
    shmem_barrier_all();
    shmem_long_get(from_malloc, word, 1, next_pe());
    CHECK(*from_malloc == me);
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &on_stack, from_malloc, 1);
    CHECK(on_stack == pes - 1);
    on_stack = me;
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &on_stack, &on_stack, 1, 1);
    CHECK(on_stack == 1);
    free(from_malloc);
}

SCENARIO(nothing_needs_no_buffer) {
    start();
    if (me == 0) {
        CHECK(shmem_malloc(0) == NULL && shmem_calloc(0, 8) == NULL && shmem_align(64, 0) == NULL);
        shmem_free(NULL);
    }
    shmem_putmem(NULL, NULL, 0, next_pe());
    shmem_long_get_nbi(NULL, NULL, 0, next_pe());
    shmem_long_iput(NULL, NULL, 1, 1, 0, next_pe());
    CHECK(shmem_long_wait_until_any(NULL, 0, NULL, SHMEM_CMP_EQ, 0) == SIZE_MAX);
    CHECK(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_broadcastmem(SHMEM_TEAM_WORLD, NULL, NULL, 0, 0) == 0);
    CHECK(shmem_collectmem(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_alltoallmem(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
}

SCENARIO(heap_between_executables) {
    start();
    long* block = shmem_calloc(1, sizeof *block);
    shmem_long_p(block, me, next_pe());
    shmem_barrier_all();
    CHECK(*block == previous_pe() && shmem_addr_accessible(block, next_pe()));
    CHECK(!shmem_addr_accessible(word, next_pe()) && shmem_ptr(word, next_pe()) == NULL);
    word[0] = 1;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, word, word, 1);
    CHECK(word[0] == pes);
}

// Valid in one executable only.
SCENARIO(put_to_global) {
    start();
    if (me == 1) shmem_long_p(word, 1, 0);
    shmem_barrier_all();
}

// More than the queue between two PEs holds, to a receiver that only ever tests a word.
SCENARIO(sends_to_a_polling_receiver) {
    enum { messages = 40, size = 4096 };
    static char message[size];
    start();
    for (int at = 0; me == 0 && at < messages; ++at) {
        message[size - 1] = (char)at;
        shmemx_char_send(SHMEM_TEAM_WORLD, message, size, 1);
    }
    if (me == 0) shmem_long_p(word, 1, 1);
    while (me == 1 && !shmem_long_test(word, SHMEM_CMP_EQ, 1)) continue;
    for (int at = 0; me == 1 && at < messages; ++at) {
        shmemx_char_recv(SHMEM_TEAM_WORLD, message, size, 0);
        CHECK(message[size - 1] == at);
    }
}

SCENARIO(long_collect_over_its_source) {
    const long count = 10000;
    start();
    long* data = shmem_malloc(pes * count * sizeof *data);
    for (long at = 0; at < count; ++at) data[at] = me * count + at;
    shmem_long_collect(SHMEM_TEAM_WORLD, data, data, count);
    for (long at = 0; at < pes * count; ++at) CHECK(data[at] == at);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    say("done");
    return 0;
}
