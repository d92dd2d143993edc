// The limits of the symmetric heap, and the memory that it takes.
#include <stdint.h>

#include "scenario.h"

// Proves that both ends of a block are there, on this PE and the next.
static void use(char* block, size_t size) {
    CHECK(block != NULL);
    shmem_char_p(block, 'a', next_pe());
    shmem_char_p(block + size - 1, 'z', next_pe());
    shmem_barrier_all();
    CHECK(block[size - 1] == 'z' && (size == 1 || block[0] == 'a'));
    shmem_barrier_all();
}

// For each size given, says "block" or "null". A block is freed before the next request.
SCENARIO(allocate) {
    for (int at = 0; arguments[at] != NULL; ++at) {
        char* block = shmem_malloc(number(at));
        if (block != NULL) use(block, number(at));
        say(block != NULL ? "block" : "null");
        shmem_free(block);
    }
}

// Arguments: the cap, and the size of the blocks that fill it.
SCENARIO(fill_with_blocks) {
    const size_t size = number(1);
    for (size_t left = number(0); left > 0;) {
        const size_t piece = left < size ? left : size;
        CHECK(shmem_malloc(piece) != NULL);
        left -= piece;
    }
    CHECK(shmem_malloc(1) == NULL);
}

// No gap is large enough, so the block has to go past all of them.
SCENARIO(fill_after_fragmenting) {
    enum { count = 64 };
    void* blocks[count];
    for (int at = 0; at < count; ++at) blocks[at] = shmem_malloc(number(0) / count);
    for (int at = 0; at < count; at += 2) shmem_free(blocks[at]);
    use(shmem_malloc(number(0) / 2), number(0) / 2);
    CHECK(shmem_malloc(1) == NULL);
}

// A block behind it makes the block move, for which there is no room under the cap.
SCENARIO(fill_by_realloc) {
    const size_t size = number(0) / 2;
    char* block = shmem_malloc(size);
    CHECK(block != NULL && shmem_malloc(64) != NULL);
    memset(block, 'a' + me, size);
    block = shmem_realloc(block, number(0) - 64);
    CHECK(block != NULL);
    CHECK(shmem_realloc(block, number(0) - 63) == NULL);
    CHECK(shmem_char_g(block + size - 1, next_pe()) == 'a' + next_pe());
    shmem_free(block);
}

SCENARIO(calloc_overflow) { CHECK(shmem_calloc(number(0), 8) == NULL); }

SCENARIO(untouched_gibibyte) {
    char* block = argument_is(0, "calloc") ? shmem_calloc(GIB, 1) : shmem_malloc(GIB);
    use(block, GIB);
    CHECK(committed_bytes(block, GIB) < 16 * MIB);
}

SCENARIO(moved_block_stays_sparse) {
    const size_t size = 256 * MIB;
    char* block = shmem_malloc(size);
    char* neighbour = shmem_malloc(100);
    block[0] = block[size / 2 + 1] = block[size - 1] = 7;
    char* moved = shmem_realloc(block, 2 * size);
    CHECK(moved > neighbour && committed_bytes(moved, 2 * size) < 16 * MIB);
    CHECK(moved[0] == 7 && moved[size / 2] == 0 && moved[size / 2 + 1] == 7 &&
          moved[size - 1] == 7);
}

SCENARIO(free_returns_memory) {
    const size_t size = 64 * MIB;
    char* block = shmem_malloc(size);
    memset(block, 1, size);
    CHECK(committed_bytes(block, size) > size / 2);
    shmem_free(block);
    CHECK(committed_bytes(block, size) < size / 8);
}

SCENARIO(calloc_clears_a_used_block) {
    const size_t size = number(0);
    char* neighbour = shmem_malloc(100);
    char* block = shmem_malloc(size);
    memset(neighbour, 1, 100);
    char* again = block;
    int tries = 0;
    do {  // under AddressSanitizer, a freed block rests for a while
        memset(again, 1, size);
        shmem_free(again);
        again = shmem_calloc(size, 1);
        CHECK(memchr(again, 1, size) == NULL && ++tries < 10000);
    } while (again != block);
    CHECK(memchr(neighbour, 0, 100) == NULL);
}

// An offset cut to 32 bits would land at the start of the block.
SCENARIO(beyond_four_gibibytes) {
    const ptrdiff_t far = (ptrdiff_t)(4 * GIB / sizeof(long));
    long* block = shmem_calloc(4 * GIB + MIB, 1);
    CHECK(block != NULL);
    const long values[] = {11, 12, 13, 14};
    shmem_long_put(block + far - 2, values, 4, next_pe());
    shmem_long_iput(block + 8, values, far, 1, 2, next_pe());
    shmem_long_atomic_add(block + far + 16, 5, next_pe());
    shmem_barrier_all();
    CHECK(memcmp(block + far - 2, values, sizeof values) == 0 && block[0] == 0);
    CHECK(block[8] == 11 && block[far + 8] == 12 && block[16] == 0 && block[far + 16] == 5);
    CHECK(shmem_long_g(block + far + 1, next_pe()) == 14);
    CHECK(((long*)shmem_ptr(block, next_pe()))[far] == 13);
    use(shmem_malloc(8), 8);
}

SCENARIO(alignments) {
    for (size_t alignment = sizeof(void*); alignment <= GIB; alignment *= 2) {
        char* block = shmem_align(alignment, 24);
        use(block, 24);
        CHECK((uintptr_t)block % alignment == 0);
    }
    CHECK(shmem_align((size_t)1 << 62, 24) == NULL);
}

// With half a million gaps that are too small, a linear search would take hours.
SCENARIO(a_million_blocks) {
    enum { count = 1000000 };
    static char* blocks[count];
    for (int at = 0; at < count; ++at) CHECK((blocks[at] = shmem_malloc(16)) != NULL);
    for (int at = 0; at < count; at += 2) shmem_free(blocks[at]);
    for (int at = 0; at < count; at += 2) CHECK((blocks[at] = shmem_malloc(48)) != NULL);
    for (int at = 0; at < count; ++at) memcpy(blocks[at], &at, sizeof at);
    for (int at = 0; at < count; ++at) CHECK(memcmp(blocks[at], &at, sizeof at) == 0);
}

// The heap's reservation must leave address space to the program.
SCENARIO(ordinary_malloc) {
    void* volatile block = malloc(number(0));
    CHECK(block != NULL);
    free(block);
}

SCENARIO(resident_kibibytes) {
    shmem_barrier_all();
    printf("%ld\n", process_status("VmRSS:"));
}

SCENARIO(idle) {}

int main(int argc, char** argv) {
    start();
    run_scenario(argc, argv);
    shmem_finalize();
    return 0;
}
