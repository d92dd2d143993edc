// Programs that hang or are wrong on purpose, and a few that only look so.
#include <shmemx.h>
#include <sys/resource.h>

#include "scenario.h"

static long flag;
static long lock;
static long table[4];
static char bytes[4096];

// Each PE waits in another way. PE 5 holds the lock and computes.
SCENARIO(hangs) {
    start();
    shmem_team_t evens = SHMEM_TEAM_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, pes / 2, NULL, 0, &evens);
    if (me == 5) shmem_set_lock(&lock);
    flag = 3;
    shmem_barrier_all();
    if (me == 0) say("ready"), fflush(stdout);
    if (me == 0 || me == 2) shmem_team_sync(evens);              // line of the sync
    if (me == 1) shmem_long_wait_until(&flag, SHMEM_CMP_GE, 7);  // line of the wait
    if (me == 3 || me == 4) shmem_set_lock(&lock);               // line of the lock
    if (me == 5) {
        while (access(arguments[0], F_OK) != 0) nap(10);
        shmem_long_atomic_set(&flag, 7, 1);
        shmem_clear_lock(&lock);
    }
    if (me == 3 || me == 4) shmem_clear_lock(&lock);
    if (me == 4) shmem_team_sync(evens);
    shmem_finalize();
}

SCENARIO(dawdles) {
    start();
    for (int round = 0; round < 12; ++round) {
        if (me == 0) nap(200);
        shmem_barrier_all();
    }
}

SCENARIO(misses_finalize) {
    start();
    if (me == 1) nap(60000);
}

static long* two_blocks(void) {
    start();
    long* const first = shmem_calloc(10, sizeof(long));
    CHECK(shmem_calloc(10, sizeof(long)) != NULL);
    return first;
}

static bool errs(void) { return me == pes - 1; }

SCENARIO(put_overruns) {
    long* const block = two_blocks();
    if (errs()) shmem_putmem(block + 2, bytes, 72, 0);
}

SCENARIO(get_overruns) {
    long* const block = two_blocks();
    if (errs()) shmem_getmem(bytes, block, 81, 0);
}

SCENARIO(get_overruns_its_dest) {
    long* const block = two_blocks();
    if (errs()) shmem_getmem(block, bytes, 81, 0);
}

SCENARIO(strides_too_far) {
    long* const block = two_blocks();
    if (errs()) shmem_long_iput(block, table, 4, 1, 4, 0);
}

SCENARIO(adds_beside) {
    long* const block = two_blocks();
    if (errs()) shmem_long_atomic_inc(block + 10, 0);
}

// Either the dest or the source has room for only one element of two.
SCENARIO(collective_overruns) {
    start();
    long* const dest = shmem_calloc(argument_is(1, "dest") ? 1 : 64, sizeof(long));
    long* const source = shmem_calloc(argument_is(1, "source") ? 1 : 64, sizeof(long));
    shmem_team_t all = SHMEM_TEAM_WORLD;
    if (argument_is(0, "broadcast")) shmem_long_broadcast(all, dest, source, 2, 0);
    if (argument_is(0, "collect")) shmem_long_collect(all, dest, source, 2);
    if (argument_is(0, "fcollect")) shmem_long_fcollect(all, dest, source, 2);
    if (argument_is(0, "alltoall")) shmem_long_alltoall(all, dest, source, 1);
    if (argument_is(0, "alltoalls")) shmem_long_alltoalls(all, dest, source, 2, 2, 1);
    if (argument_is(0, "sum_reduce")) shmem_long_sum_reduce(all, dest, source, 2);
    if (argument_is(0, "sum_inscan")) shmem_long_sum_inscan(all, dest, source, 2);
    if (argument_is(0, "gather")) shmemx_long_gather(all, dest, source, 2, 0);
    if (argument_is(0, "scatter")) shmemx_long_scatter(all, dest, source, 2, 0);
    if (argument_is(0, "sum_reducescatter")) shmemx_long_sum_reducescatter(all, dest, source, 2);
}

SCENARIO(overruns_a_variable) {
    start();
    if (errs()) shmem_putmem(table, bytes, 40, 0);
}

SCENARIO(uses_freed) {
    long* const block = two_blocks();
    shmem_free(block);
    CHECK(shmem_malloc(80) != NULL);  // it would take the freed block's place
    if (errs()) shmem_long_p(block, 1, 0);
}

SCENARIO(uses_moved) {
    long* const block = two_blocks();
    CHECK(shmem_realloc(block, 8000) != NULL);
    if (errs()) shmem_long_g(block, 0);
}

SCENARIO(changes_a_source) {
    long* const block = two_blocks();
    long value = 1;
    if (errs()) shmem_long_put_nbi(block, &value, 1, 0);
    value = 2;
    shmem_fence();
    shmem_quiet();
}

SCENARIO(frees_a_source) {
    long* const block = two_blocks();
    long* const source = calloc(1, 64 * MIB);
    if (errs()) shmem_long_put_nbi(block, source, 8, 0);
    free(source);
    shmem_quiet();
}

SCENARIO(fetches_beside) {
    long* const block = two_blocks();
    if (errs()) shmem_long_atomic_fetch_nbi(block + 10, &flag, 0);
}

SCENARIO(reads_a_freed_signal) {
    long* const block = two_blocks();
    shmem_free(block);
    if (errs()) shmem_signal_fetch((const uint64_t*)block);
}

// PE 0 changes its source once PE 1 has answered, or else "early".
SCENARIO(pipelines) {
    static uint64_t arrivals;
    start();
    long value = 0;
    for (long round = 1; round <= 4; ++round) {
        if (me == 1) {
            shmem_signal_wait_until(&arrivals, SHMEM_CMP_GE, (uint64_t)round);
            shmem_long_atomic_set(&flag, round, 0);
            continue;
        }
        if (round % 2 == 0) {
            shmem_long_put_signal_nbi(table, &value, 1, &arrivals, 1, SHMEM_SIGNAL_ADD, 1);
        } else {
            shmem_long_put_nbi(table, &value, 1, 1);
            shmem_fence();
            shmem_signal_add(&arrivals, 1, 1);
        }
        if (argument_is(0, "early")) ++value;
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        ++value;
    }
    shmem_barrier_all();
}

SCENARIO(answers_by_semaphore) {
    static uint64_t arrivals;
    start();
    shmemx_semaphore_t semaphore = NULL;
    shmemx_semaphore_create(1 - me, 0, SHMEMX_MEM_HOST, &semaphore);
    long value = 0;
    if (me == 0) {
        shmem_long_put_signal_nbi(table, &value, 1, &arrivals, 1, SHMEM_SIGNAL_ADD, 1);
        shmemx_semaphore_wait(semaphore);
        ++value;
    } else {
        shmem_signal_wait_until(&arrivals, SHMEM_CMP_GE, 1);
        shmemx_semaphore_signal(semaphore);
    }
    shmem_barrier_all();
}

// The small block is not worth reclaiming for its own sake, but lies in the way.
SCENARIO(needs_what_was_freed) {
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 * MIB, 64 * MIB}) == 0);
    start();
    size_t most = 64 * MIB;
    void* block = NULL;
    while ((block = shmem_malloc(most)) == NULL) most -= MIB / 2;
    shmem_free(block);
    shmem_free(shmem_malloc(MIB));
    CHECK((block = shmem_malloc(most)) != NULL);

    shmem_free(block);
    block = shmem_malloc(8);
    shmem_free(shmem_malloc(MIB));
    CHECK(shmem_realloc(block, most) != NULL);
}

SCENARIO(differs_in_root) {
    long* const block = two_blocks();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, block, table, 1, errs());
}

SCENARIO(differs_in_count) {
    long* const block = two_blocks();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, table, errs() ? 2 : 3);
}

SCENARIO(differs_in_stride) {
    long* const block = two_blocks();
    shmem_long_alltoalls(SHMEM_TEAM_WORLD, block, table, errs() ? 2 : 1, 1, 1);
}

SCENARIO(uses_a_destroyed_team) {
    start();
    shmem_team_t team = team_of_all();
    shmem_team_destroy(team);
    team_of_all();
    if (errs()) shmem_team_sync(team);
}

SCENARIO(uses_a_destroyed_context) {
    start();
    shmem_ctx_t first = SHMEM_CTX_INVALID;
    shmem_ctx_t second = SHMEM_CTX_INVALID;
    CHECK(shmem_ctx_create(0, &first) == 0);
    shmem_ctx_destroy(first);
    CHECK(shmem_ctx_create(0, &second) == 0);
    if (errs()) shmem_ctx_long_p(first, &flag, 1, 0);
}

SCENARIO(clears_a_free_lock) {
    start();
    if (errs()) shmem_clear_lock(&lock);
}

SCENARIO(clears_anothers_lock) {
    start();
    if (me == 0) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (errs()) shmem_clear_lock(&lock);
}

// With "fence" or "quiet" it is correct.
SCENARIO(announces) {
    start();
    for (long round = 1; round <= 20; ++round) {
        if (me == 0) {
            shmem_long_p(table, round, 1);
            nap(1);
            if (argument_is(0, "fence")) shmem_fence();
            shmem_long_atomic_set(&flag, round, 1);
        } else {
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            if (table[0] != round) say("stale");
        }
        shmem_barrier_all();
    }
}

// A fence is not enough, since another PE reads.
SCENARIO(relays) {
    start();
    for (long round = 1; round <= 20; ++round) {
        if (me == 0) {
            shmem_long_p(table, round, 1);
            argument_is(0, "quiet") ? shmem_quiet() : shmem_fence();
            shmem_long_atomic_set(&flag, round, 2);
        } else if (me == 2) {
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            if (shmem_long_g(table, 1) != round) say("stale");
        }
        shmem_barrier_all();
    }
}

SCENARIO(writes_at) {
    volatile char* const block = (char*)two_blocks();
    if (argument_is(1, "freed")) shmem_free((void*)block);
    block[number(0)] = 1;
}

SCENARIO(works) {
    start();
    shmem_team_t team = team_of_all();
    shmemx_team_set_name(team, arguments[1]);
    for (size_t round = 0; round < number(0); ++round) shmem_putmem(bytes, table, 24, next_pe());
    shmem_getmem(table, bytes + 100, 5, previous_pe());
    shmem_long_atomic_inc(&flag, next_pe());
    if (me == 0) nap(300);
    shmem_team_sync(team);

    shmemx_stream_t stream;
    CHECK(shmemx_stream_create(&stream) == 0);
    shmemx_putmem_on_stream(bytes + 200, table, 7, next_pe(), stream);
    shmemx_stream_synchronize(stream);
    shmemx_stream_destroy(stream);
    if (me == 0) printf("%ld\n", process_status("VmHWM:"));
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
