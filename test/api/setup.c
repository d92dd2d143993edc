// Starting and ending the library, and what it says about itself and about addresses.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "buffers.h"
#include "harness.h"

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6 || _SHMEM_MINOR_VERSION != 6
#error "the version macros must work in #if"
#endif
#if defined(complex) || defined(I)
#error "shmem.h must not include complex.h"
#endif
_Static_assert(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED &&
                   SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED &&
                   SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE,
               "programs compare thread levels");
_Static_assert(sizeof(shmem_team_config_t) == sizeof(int), "shmem4py relies on it");

static int is_initialised(void) {
    int initialised = -1;
    shmem_query_initialized(&initialised);
    return initialised;
}

static void each_pe_has_its_own_number(void) {
    int* numbers = allocate((size_t)job.size * sizeof *numbers);
    shmem_int_fcollect(SHMEM_TEAM_WORLD, numbers, &job.me, 1);
    for (int pe = 0; pe < job.size; pe++) EXPECT_EQUAL(numbers[pe], pe);
    EXPECT_EQUAL(_my_pe(), job.me);
    EXPECT_EQUAL(_num_pes(), job.size);
    free(numbers);
}

static void the_library_describes_itself(void) {
    int major = 0;
    int minor = 0;
    shmem_info_get_version(&major, &minor);
    EXPECT_EQUAL(major, SHMEM_MAJOR_VERSION);
    EXPECT_EQUAL(minor, SHMEM_MINOR_VERSION);

    const struct buffer name = open_buffer(job.arena, IN_MALLOC, SHMEM_MAX_NAME_LEN, 0);
    shmem_info_get_name((char*)name.data);
    EXPECT_BYTES(name.data, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
    close_buffer(name);

    int level = -1;
    shmem_query_thread(&level);
    EXPECT_EQUAL(level, SHMEM_THREAD_MULTIPLE);
}

static void only_symmetric_addresses_are_accessible(void) {
    int on_stack = 0;
    int* private_block = allocate(sizeof *private_block);
    const void* const others[] = {&on_stack, private_block, NULL};
    for (int pe = 0; pe < job.size; pe++) {
        EXPECT_EQUAL(shmem_pe_accessible(pe), 1);
        for (int place = 0; place < SYMMETRIC_PLACES; place++) {
            EXPECT_EQUAL(shmem_addr_accessible(job.arena.spaces[place].start + 1, pe), 1);
        }
        for (size_t i = 0; i < LENGTH(others); i++) {
            EXPECT_EQUAL(shmem_addr_accessible(others[i], pe), 0);
            if (pe != job.me) EXPECT(shmem_ptr(others[i], pe) == NULL);
        }
    }
    free(private_block);
}

static void queries_about_missing_pes_say_no(void) {
    int* word = STATIC_DATA(int, 1);
    const int missing[] = {-1, job.size, INT_MIN, INT_MAX};
    for (size_t i = 0; i < LENGTH(missing); i++) {
        EXPECT_EQUAL(shmem_pe_accessible(missing[i]), 0);
        EXPECT_EQUAL(shmem_addr_accessible(word, missing[i]), 0);
        EXPECT(shmem_ptr(word, missing[i]) == NULL);
        EXPECT(shmem_team_ptr(SHMEM_TEAM_WORLD, word, missing[i]) == NULL);
    }
    EXPECT(shmem_team_ptr(SHMEM_TEAM_INVALID, word, 0) == NULL);
}

static bool shares_memory_with(int pe) {
    return shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
}

static void pointers_reach_the_pes_of_the_shared_team(void) {
    shmem_team_t reversed = reversed_world();
    for (int place = 0; place < SYMMETRIC_PLACES; place++) {
        describe("%s", place_names[place]);
        int* words = (int*)job.arena.spaces[place].start;
        for (int pe = 0; pe < job.size; pe++) words[pe] = job.me;
        shmem_barrier_all();
        for (int pe = 0; pe < job.size; pe++) {
            int* word = shmem_ptr(&words[job.me], pe);
            EXPECT(shmem_team_ptr(reversed, &words[job.me], job.size - 1 - pe) == word);
            EXPECT_EQUAL(word != NULL, shares_memory_with(pe));
            if (word == NULL) continue;
            EXPECT_EQUAL(*word, pe);
            *word = -1 - job.me;
        }
        shmem_barrier_all();
        for (int pe = 0; pe < job.size; pe++) {
            EXPECT_EQUAL(words[pe], shares_memory_with(pe) ? -1 - pe : job.me);
        }
    }
    shmem_team_destroy(reversed);
}

static void the_cache_and_profiling_routines_change_nothing(void) {
    int* word = STATIC_DATA(int, 1);
    *word = 7;
    shmem_barrier_all();
    shmem_clear_cache_inv();
    shmem_clear_cache_line_inv(word);
    shmem_set_cache_inv();
    shmem_set_cache_line_inv(word);
    shmem_udcflush();
    shmem_udcflush_line(word);
    shmem_pcontrol(0);
    shmem_pcontrol(3, "anything", word);
    EXPECT_EQUAL(*word, 7);
    EXPECT_EQUAL(shmem_int_g(word, job.right), 7);
}

static void initialisation_is_counted(void) {
    int* word = allocate_symmetric(sizeof *word);
    int level = -1;
    shmem_init();
    EXPECT_EQUAL(shmem_init_thread(SHMEM_THREAD_SINGLE, &level), 0);
    EXPECT_EQUAL(level, SHMEM_THREAD_MULTIPLE);
    for (int i = 1; i <= 2; i++) {
        shmem_int_atomic_inc(word, job.right);
        shmem_finalize();  // a barrier
        EXPECT_EQUAL(is_initialised(), 1);
        EXPECT(shmem_int_atomic_fetch(word, job.me) >= i);
    }
    shmem_free(word);
}

// Only the world of shmem_init does.
static void the_library_starts_again_after_the_last_finalize(void) {
    static int total;
    const int me = job.me;
    for (int run = 1; run <= 3; run++) {
        start_pes(0);  // not counted, as the library is running
        create_context(reversed_world(), 0);
        shmem_int_atomic_inc(&total, job.right);
        stop_library();
        EXPECT_EQUAL(is_initialised(), 0);
        EXPECT_EQUAL(total, run);
        EXPECT_EQUAL(shmem_pe_accessible(0), 0);
        EXPECT_EQUAL(shmem_addr_accessible(&total, 0), 0);
        EXPECT(shmem_ptr(&total, 0) == NULL);
        start_library();
        EXPECT_EQUAL(is_initialised(), 1);
        EXPECT_EQUAL(job.me, me);
    }
    pointers_reach_the_pes_of_the_shared_team();
}

const struct test setup_tests[] = {
    TEST(each_pe_has_its_own_number),
    TEST(the_library_describes_itself),
    TEST(only_symmetric_addresses_are_accessible),
    TEST(queries_about_missing_pes_say_no),
    TEST(pointers_reach_the_pes_of_the_shared_team),
    TEST(the_cache_and_profiling_routines_change_nothing),
    TEST(initialisation_is_counted),
    PROCESS_TEST(the_library_starts_again_after_the_last_finalize),
    END_OF_GROUP,
};
