// Mistakes that a PE can see by itself. The last PE makes them while the others finalize.
#include <shmemx.h>
#include <stdint.h>

#include "scenario.h"

// The call follows a preparation that all PEs take part in.
#define MISTAKE(name, call)              \
    SCENARIO(name) {                     \
        prepare();                       \
        if (me == pes - 1) (void)(call); \
        shmem_finalize();                \
    }

static long data[64], result[64], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], psync[SHMEM_SYNC_SIZE];
static long lock;
static uint64_t signal_word;
static char *block, *freed_block;
static shmem_team_t dead_team;
static shmem_ctx_t dead_context, context_of_dead_team, context_of_one;

static void prepare(void) {
    start();
    block = shmem_malloc(256);
    freed_block = shmem_malloc(256);
    shmem_free(freed_block);

    shmem_team_t last_alone = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, 1, 1, NULL, 0, &last_alone) == 0);
    if (me == pes - 1) CHECK(shmem_team_create_ctx(last_alone, 0, &context_of_one) == 0);
    dead_team = team_of_all();
    CHECK(shmem_team_create_ctx(dead_team, 0, &context_of_dead_team) == 0);
    CHECK(shmem_ctx_create(0, &dead_context) == 0);
    shmem_ctx_destroy(dead_context);
    shmem_team_destroy(dead_team);
}

// Prints the value that the report has to name.
static void* shown(void* address) {
    printf("%p\n", address);
    return address;
}

MISTAKE(free_twice, shmem_free(shown(freed_block)))
MISTAKE(free_inside, shmem_free(shown(block + 64)))
MISTAKE(free_global, shmem_free(shown(data)))
MISTAKE(free_from_malloc, shmem_free(shown(malloc(8))))
MISTAKE(realloc_freed, shmem_realloc(shown(freed_block), 8))
MISTAKE(align_swapped, shmem_align(1000, 64))

MISTAKE(sync_dead_team, shmem_team_sync(shown(dead_team)))
MISTAKE(reduce_dead_team, shmem_long_sum_reduce(shown(dead_team), result, data, 1))
MISTAKE(destroy_dead_team, shmem_team_destroy(shown(dead_team)))
MISTAKE(destroy_world, shmem_team_destroy(SHMEM_TEAM_WORLD))
MISTAKE(sync_invalid_team, shmem_team_sync(SHMEM_TEAM_INVALID))
MISTAKE(broadcast_invalid_team, shmem_long_broadcast(SHMEM_TEAM_INVALID, result, data, 1, 0))

MISTAKE(put_dead_context, shmem_ctx_long_p(shown(dead_context), data, 1, 0))
MISTAKE(quiet_dead_context, shmem_ctx_quiet(shown(dead_context)))
MISTAKE(destroy_dead_context, shmem_ctx_destroy(shown(dead_context)))
MISTAKE(add_context_of_dead_team,
        shmem_ctx_long_atomic_add(shown(context_of_dead_team), data, 1, 0))
MISTAKE(get_invalid_context, shmem_ctx_long_g(SHMEM_CTX_INVALID, data, 0))
MISTAKE(destroy_default_context, shmem_ctx_destroy(SHMEM_CTX_DEFAULT))
MISTAKE(pe_outside_team, shmem_ctx_long_p(context_of_one, data, 1, 1))

MISTAKE(root_too_high, shmem_long_broadcast(SHMEM_TEAM_WORLD, result, data, 1, 77))
MISTAKE(root_negative, shmemx_long_gather(SHMEM_TEAM_WORLD, result, data, 1, -3))
MISTAKE(send_to_nobody, shmemx_long_send(SHMEM_TEAM_WORLD, data, 1, 77))
MISTAKE(root_outside_set, shmem_broadcast64(result, data, 1, 77, me, 0, 1, psync))
MISTAKE(set_too_large, shmem_barrier(0, 0, 77, psync))
MISTAKE(set_negative_stride, shmem_fcollect64(result, data, 1, 0, -3, pes, psync))
MISTAKE(set_huge_stride, shmem_barrier(0, 77, 2, psync))
MISTAKE(set_without_caller, shmem_long_sum_to_all(result, data, 1, 0, 0, 1, work, psync))
MISTAKE(reduce_negative_count, shmem_long_sum_to_all(result, data, -1, me, 0, 1, work, psync))
MISTAKE(fcollect_overflow, shmem_long_fcollect(SHMEM_TEAM_WORLD, result, data, SIZE_MAX / 2))
MISTAKE(alltoalls_stride, shmem_long_alltoalls(SHMEM_TEAM_WORLD, result, data, -3, 1, 1))
MISTAKE(stride_overflow, shmem_long_iput(result, data, PTRDIFF_MAX, 1, 2, 0))
MISTAKE(stride_before_heap, shmem_long_iput((long*)block, data, -100000, 1, 2, 0))
MISTAKE(unknown_type, shmemx_reduce(SHMEM_TEAM_WORLD, result, data, 1, 77, SHMEMX_OP_SUM))
MISTAKE(unknown_op, shmemx_reduce(SHMEM_TEAM_WORLD, result, data, 1, SHMEMX_TYPE_DOUBLE, 77))

MISTAKE(wait_comparison, shmem_long_wait_until(data, 77, 0))
MISTAKE(test_comparison, shmem_long_test_any(data, 4, NULL, 77, 0))
MISTAKE(signal_comparison, shmem_signal_wait_until(&signal_word, 77, 0))
MISTAKE(signal_op, shmem_putmem_signal(result, data, 8, &signal_word, 1, 77, 0))
MISTAKE(thread_level, shmem_init_thread(77, &(int){0}))
MISTAKE(clear_free_lock, shmem_clear_lock(shown(&lock)))

MISTAKE(put_from_null, shmem_long_put(result, NULL, 4, 0))
MISTAKE(get_into_null, shmem_getmem(NULL, data, 4, 0))
MISTAKE(iget_into_null, shmem_long_iget(NULL, data, 2, 2, 4, 0))
MISTAKE(fetch_into_null, shmem_long_atomic_fetch_nbi(NULL, data, 0))
MISTAKE(wait_on_null, shmem_long_wait_until(NULL, SHMEM_CMP_EQ, 0))
MISTAKE(indices_null, shmem_long_test_some(data, 4, NULL, NULL, SHMEM_CMP_EQ, 0))
MISTAKE(reduce_into_null, shmem_long_sum_reduce(SHMEM_TEAM_WORLD, NULL, data, 4))
MISTAKE(collect_from_null, shmem_long_collect(SHMEM_TEAM_WORLD, result, NULL, 4))
MISTAKE(psync_null, shmem_barrier(0, 0, pes, NULL))
MISTAKE(context_into_null, shmem_ctx_create(0, NULL))

static void call_named_routine(void) {
    if (argument_is(0, "shmem_my_pe")) shmem_my_pe();
    if (argument_is(0, "shmem_malloc")) shmem_malloc(8);
    if (argument_is(0, "shmem_long_p")) shmem_long_p(data, 1, 0);
    if (argument_is(0, "shmem_long_atomic_inc")) shmem_long_atomic_inc(data, 0);
    if (argument_is(0, "shmem_quiet")) shmem_quiet();
    if (argument_is(0, "shmem_barrier_all")) shmem_barrier_all();
    if (argument_is(0, "shmem_team_sync")) shmem_team_sync(SHMEM_TEAM_WORLD);
    if (argument_is(0, "shmem_set_lock")) shmem_set_lock(&lock);
    if (argument_is(0, "shmem_long_test")) shmem_long_test(data, SHMEM_CMP_EQ, 0);
}

SCENARIO(before_init) { call_named_routine(); }

SCENARIO(after_finalize) {
    start();
    shmem_finalize();
    if (me == pes - 1) call_named_routine();
}

MISTAKE(broadcast_past_the_heap, shmem_broadcastmem(SHMEM_TEAM_WORLD, block, block, 9999999, 1))
MISTAKE(local_span_overflows, shmem_long_iput(data, result, 1, PTRDIFF_MAX / 8, 3, 0))

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
