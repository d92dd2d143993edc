// What a program that embeds the library can ask and set: worlds, the heap, errors and the log.
#include <string.h>

#include "harness.h"

// A second world of the same PEs, in reverse order.
static shmemx_world_t create_reversed_world(void) {
    shmemx_uniqueid_t id = SHMEMX_UNIQUEID_INITIALIZER;
    const int last = job.size - 1;
    if (job.me == last) EXPECT_EQUAL(shmemx_get_uniqueid(&id), SHMEMX_SUCCESS);
    EXPECT_EQUAL(shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &id, sizeof id, last), 0);
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    EXPECT_EQUAL(shmemx_set_attr_uniqueid_args(last - job.me, job.size, &id, &attr), 0);
    shmemx_world_t world = SHMEMX_WORLD_NONE;
    EXPECT_EQUAL(shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, &attr, &world), SHMEMX_SUCCESS);
    return world;
}

static void a_second_world_has_its_own_ranks_and_heap(void) {
    shmemx_world_t first = shmemx_world_get_current();
    const void* first_heap = shmemx_heap_base(SHMEMX_MEM_HOST);
    shmemx_world_t second = create_reversed_world();
    EXPECT(first != SHMEMX_WORLD_NONE && second != first && shmemx_world_get_current() == first);

    EXPECT(shmemx_world_get_choice() == job.world);
    EXPECT_EQUAL(shmemx_world_set_current(second), SHMEMX_SUCCESS);
    EXPECT(shmemx_world_get_choice() == second);
    EXPECT(shmemx_world_get_current() == second);
    EXPECT_EQUAL(shmemx_init_status(), SHMEMX_STATUS_READY);
    EXPECT_EQUAL(shmem_my_pe(), job.size - 1 - job.me);
    EXPECT(shmemx_heap_base(SHMEMX_MEM_HOST) != first_heap);
    int* word = allocate_symmetric(sizeof *word);
    shmem_int_p(word, job.me, (shmem_my_pe() + 1) % job.size);
    shmem_barrier_all();
    EXPECT_EQUAL(*word, job.right);

    EXPECT_EQUAL(shmemx_world_finalize(second), SHMEMX_SUCCESS);
    EXPECT_EQUAL(shmemx_world_set_current(job.world), SHMEMX_SUCCESS);
    EXPECT(shmemx_world_get_current() == first);
    EXPECT_EQUAL(shmem_my_pe(), job.me);
}

static void the_heap_tells_its_place_and_use(void) {
    const size_t before = shmemx_heap_used(SHMEMX_MEM_HOST);
    char* block = allocate_symmetric(1001);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_HOST), before + 1001);
    const ptrdiff_t offset = block - (char*)shmemx_heap_base(SHMEMX_MEM_HOST);
    EXPECT(offset >= 0 && (size_t)offset + 1001 <= shmemx_heap_size(SHMEMX_MEM_HOST));
    ptrdiff_t largest = -1;
    EXPECT_EQUAL(shmem_ptrdiff_max_reduce(SHMEM_TEAM_WORLD, &largest, &offset, 1), 0);
    EXPECT_EQUAL(offset, largest);
    block = shmem_realloc(block, 70000);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_HOST), before + 70000);
    shmem_free(block);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_HOST), before);

    EXPECT(shmemx_heap_base(SHMEMX_MEM_DEVICE) == NULL);
    EXPECT_EQUAL(shmemx_heap_size(SHMEMX_MEM_DEVICE), 0);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_DEVICE), 0);
}

static void keep_code(shmemx_world_t world, int code, const char* message, void* kept) {
    EXPECT(world == shmemx_world_get_current());
    EXPECT(strcmp(message, shmemx_error_message()) == 0);
    *(int*)kept = code;
}

static void each_pe_handles_its_own_mistakes(void) {
    int code = SHMEMX_SUCCESS;
    shmemx_set_error_handler(keep_code, &code);
    shmem_barrier_all();
    EXPECT_EQUAL(shmem_int_g(STATIC_DATA(int, 1), job.size), 0);
    EXPECT_EQUAL(code, SHMEMX_ERROR_MISUSE);
    EXPECT(strstr(shmemx_error_message(), "shmem_int_g") != NULL);
    EXPECT_EQUAL(shmemx_init_status(), SHMEMX_STATUS_READY);
    shmemx_set_error_handler(NULL, NULL);
}

static int give_up_at_second_call(void* calls) { return ++*(int*)calls >= 2; }

static void an_interrupted_wait_is_deferred_and_leaves_the_world_usable(void) {
    int* word = allocate_symmetric(sizeof *word);
    *word = 0;
    int calls = 0;
    shmemx_defer_errors();
    shmemx_set_interrupt_check(give_up_at_second_call, &calls);
    shmem_int_wait_until(word, SHMEM_CMP_NE, 0);
    shmemx_set_interrupt_check(NULL, NULL);
    shmemx_name_call_site("outside a wait, which does nothing");
    EXPECT_EQUAL(calls, 2);
    EXPECT(__atomic_load_n((const int*)shmemx_error_counter(), __ATOMIC_RELAXED) > 0);
    EXPECT_EQUAL(shmemx_take_error(), SHMEMX_ERROR_INTERRUPTED);
    EXPECT_EQUAL(shmemx_take_error(), SHMEMX_SUCCESS);
    shmemx_set_error_handler(NULL, NULL);
    shmem_barrier_all();
    EXPECT_EQUAL(*(const int*)shmemx_error_counter(), 0);
    shmem_free(word);
}

static void a_block_that_one_pe_holds_is_not_used_again(void) {
    const size_t size = (size_t)64 << 20;  // more than any gap that earlier tests have left
    const size_t before = shmemx_heap_used(SHMEMX_MEM_HOST);
    char* held = shmem_malloc(size);
    if (job.me == 0) EXPECT_EQUAL(shmemx_heap_hold(held + 1, 8), SHMEMX_SUCCESS);
    shmem_free(held);
    EXPECT_EQUAL(shmemx_heap_used(SHMEMX_MEM_HOST), before);
    char* other = shmem_malloc(size);
    EXPECT(other != NULL && other != held);

    if (job.me == 0) EXPECT_EQUAL(shmemx_heap_release(held + 1, 8), SHMEMX_SUCCESS);
    char* again = shmem_malloc(size);
    EXPECT(again <= held && held < again + size);  // smaller freed blocks may lie before it
    shmem_free(again);
    shmem_free(other);
}

static _Thread_local int logged_errors;

static void count_errors(int level, const char* message, void* context) {
    EXPECT(level == SHMEMX_LOG_ERROR && message[0] != '\0' && context == NULL);
    logged_errors++;
}

// The logger and the level belong to the process, which may hold every PE.
static void the_logger_hears_why_a_routine_fails(void) {
    const shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    shmemx_set_logger(count_errors, NULL);
    for (int level = SHMEMX_LOG_FATAL; level >= SHMEMX_LOG_WARN; level--) {
        EXPECT_EQUAL(shmemx_set_log_level(level), SHMEMX_SUCCESS);
        logged_errors = 0;
        EXPECT_EQUAL(shmemx_init_attr(~0U, &attr), SHMEMX_ERROR_MISUSE);
        EXPECT_EQUAL(logged_errors, level <= SHMEMX_LOG_ERROR);
        shmem_barrier_all();
    }
    shmemx_set_logger(NULL, NULL);
}

const struct test embedding_tests[] = {
    TEST(a_second_world_has_its_own_ranks_and_heap),
    TEST(the_heap_tells_its_place_and_use),
    TEST(each_pe_handles_its_own_mistakes),
    TEST(an_interrupted_wait_is_deferred_and_leaves_the_world_usable),
    TEST(a_block_that_one_pe_holds_is_not_used_again),
    TEST(the_logger_hears_why_a_routine_fails),
    END_OF_GROUP,
};
