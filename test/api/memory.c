// Blocks of the heap are symmetric, aligned and apart, and keep their contents.
#include <stdlib.h>
#include <string.h>

#include "harness.h"

struct allocator {
    void* (*allocate)(size_t);
    void* (*align)(size_t, size_t);
    void* (*resize)(void*, size_t);
    void (*release)(void*);
};

static const struct allocator allocators[] = {
    {shmem_malloc, shmem_align, shmem_realloc, shmem_free},
    {shmalloc, shmemalign, shrealloc, shfree},
};

// The left neighbour does the writing, which shows that the block is symmetric.
static void fill_block(void* block, size_t bytes, uint64_t seed) {
    EXPECT(block != NULL);
    void* noise = allocate(bytes);
    fill_with_noise(noise, bytes, derive(seed, (uint64_t)job.right));
    shmem_putmem(block, noise, bytes, job.right);
    free(noise);
}

static void expect_filled(const void* block, size_t bytes, uint64_t seed) {
    EXPECT(block != NULL);
    void* noise = allocate(bytes);
    fill_with_noise(noise, bytes, derive(seed, (uint64_t)job.me));
    EXPECT_BYTES(block, noise, bytes);
    free(noise);
}

static void expect_usable(void* block, size_t bytes, size_t alignment) {
    EXPECT_EQUAL((uintptr_t)block % alignment, 0);
    fill_block(block, bytes, bytes);
    shmem_barrier_all();
    expect_filled(block, bytes, bytes);
}

static void blocks_are_usable_at_once_and_suit_any_type(void) {
    for (size_t i = 0; i < LENGTH(allocators); i++) {
        for (size_t bytes = 1; bytes < 1 << 20; bytes = bytes * 3 + 1) {
            void* block = allocators[i].allocate(bytes);
            expect_usable(block, bytes, _Alignof(max_align_t));
            allocators[i].release(block);
        }
    }
    for (long hints = 0; hints <= (SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE);
         hints++) {
        void* block = shmem_malloc_with_hints(100, hints);
        expect_usable(block, 100, _Alignof(max_align_t));
        shmem_free(block);
    }
}

static void aligned_blocks_are_aligned_on_every_pe(void) {
    for (size_t i = 0; i < LENGTH(allocators); i++) {
        for (size_t alignment = sizeof(void*); alignment <= 64 << 20; alignment *= 2) {
            describe("alignment %zu", alignment);
            void* block = allocators[i].align(alignment, 24);
            expect_usable(block, 24, alignment);
            allocators[i].release(block);
        }
    }
}

static void calloc_zeroes_memory_that_was_in_use(void) {
    for (size_t count = 1; count < 1 << 20; count *= 7) {
        void* used = shmem_malloc(3 * count);
        fill_block(used, 3 * count, count);
        shmem_free(used);
        unsigned char* block = shmem_calloc(count, 3);
        unsigned char* zeros = allocate(3 * count);
        EXPECT(block != NULL);
        EXPECT_BYTES(block, zeros, 3 * count);
        EXPECT_EQUAL(shmem_uchar_g(&block[3 * count - 1], job.right), 0);
        free(zeros);
        shmem_free(block);
    }
}

static void random_requests_keep_the_contents_of_every_block(void) {
    struct {
        void* start;
        size_t bytes;
        uint64_t seed;
    } blocks[40] = {{0}};
    uint64_t random = job.seed;
    for (int step = 0; step < 400; step++) {
        describe("step %d", step);
        const struct allocator* allocator = &allocators[step % 2];
        const size_t i = draw_below(&random, LENGTH(blocks));
        const size_t limit = (size_t)1 << draw_below(&random, 19);
        const size_t bytes = step % 5 == 0 ? 0 : 1 + draw_below(&random, limit);
        const size_t kept = bytes < blocks[i].bytes ? bytes : blocks[i].bytes;
        if (blocks[i].start == NULL && step % 3 == 0) {
            blocks[i].start = allocator->align(sizeof(void*) * limit, bytes);
        } else {
            blocks[i].start = allocator->resize(blocks[i].start, bytes);
        }
        EXPECT_EQUAL(blocks[i].start == NULL, bytes == 0);
        if (kept > 0) expect_filled(blocks[i].start, kept, blocks[i].seed);
        shmem_barrier_all();
        // No barrier follows: the next request that can move the block begins with one.
        blocks[i].bytes = bytes;
        blocks[i].seed = draw(&random);
        if (bytes > 0) fill_block(blocks[i].start, bytes, blocks[i].seed);
    }
    shmem_barrier_all();
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        if (blocks[i].bytes > 0) expect_filled(blocks[i].start, blocks[i].bytes, blocks[i].seed);
        shmem_free(blocks[i].start);
    }
}

static void empty_requests_do_not_synchronise(void) {
    long* done = STATIC_DATA(long, 1);
    if (job.me == 0) {
        for (size_t i = 0; i < LENGTH(allocators); i++) {
            EXPECT(allocators[i].allocate(0) == NULL);
            EXPECT(allocators[i].align(64, 0) == NULL);
            allocators[i].release(NULL);
        }
        EXPECT(shmem_calloc(0, 8) == NULL);
        EXPECT(shmem_calloc(8, 0) == NULL);
        EXPECT(shmem_malloc_with_hints(0, SHMEM_MALLOC_ATOMICS_REMOTE) == NULL);
        for (int pe = 0; pe < job.size; pe++) put_flag(SHMEM_CTX_DEFAULT, done, 1, pe);
    }
    shmem_long_wait_until(done, SHMEM_CMP_EQ, 1);
}

static void a_request_that_fails_changes_nothing(void) {
    const size_t petabyte = (size_t)1 << 50U;
    void* block = shmem_malloc(1000);
    fill_block(block, 1000, 1);
    EXPECT(shmem_realloc(block, petabyte) == NULL);
    EXPECT(shmem_malloc(petabyte) == NULL);
    void* next = shmem_malloc(1000);
    expect_usable(next, 1000, 1);
    expect_filled(block, 1000, 1);
    shmem_free(next);
    shmem_free(block);
}

static void a_gibibyte_needs_no_setting(void) {
    const size_t bytes = (size_t)1 << 30U;
    char* block = shmem_malloc(bytes);
    EXPECT(block != NULL);
    expect_usable(block, 100, 1);
    expect_usable(block + bytes / 2 - 50, 100, 1);
    expect_usable(block + bytes - 100, 100, 1);
    shmem_free(block);
}

const struct test memory_tests[] = {
    TEST(blocks_are_usable_at_once_and_suit_any_type),
    TEST(aligned_blocks_are_aligned_on_every_pe),
    TEST(calloc_zeroes_memory_that_was_in_use),
    TEST(random_requests_keep_the_contents_of_every_block),
    TEST(empty_requests_do_not_synchronise),
    TEST(a_request_that_fails_changes_nothing),
    TEST(a_gibibyte_needs_no_setting),
    END_OF_GROUP,
};
