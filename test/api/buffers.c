// Guarded buffers, and the job's arena.
#include "buffers.h"

#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { HEAP_BYTES = 16 << 20, STATIC_BYTES = 4 << 20 };

const char* const place_names[PLACES] = {"heap", "static", "stack", "malloc"};

// The linker puts the variables that start out as zero between these.
extern char edata, end;

static uintptr_t first_zeroed_line(void) { return (uintptr_t)&edata / GUARD_BYTES * GUARD_BYTES; }

void* own_static_data(void* zeroed_variable) {
    if (!job.pes_are_threads) return zeroed_variable;
    return job.static_data + ((uintptr_t)zeroed_variable - first_zeroed_line());
}

void open_job_arena(void) {
    static _Alignas(GUARD_BYTES) unsigned char static_data[STATIC_BYTES];
    unsigned char* heap = shmem_align(GUARD_BYTES, HEAP_BYTES);
    EXPECT(heap != NULL);
    if (job.pes_are_threads) {
        job.static_data = allocate_symmetric((uintptr_t)&end - first_zeroed_line());
        EXPECT_EQUAL((uintptr_t)job.static_data % GUARD_BYTES, 0);
    }
    job.arena.spaces[IN_HEAP] = (struct space){heap, HEAP_BYTES};
    job.arena.spaces[IN_STATIC_DATA] = (struct space){own_static_data(static_data), STATIC_BYTES};
}

void close_job_arena(void) {
    shmem_free(job.arena.spaces[IN_HEAP].start);
    shmem_free(job.static_data);
}

struct arena arena_part(struct arena whole, size_t part, size_t parts) {
    for (size_t i = 0; i < LENGTH(whole.spaces); i++) {
        struct space* space = &whole.spaces[i];
        space->bytes = space->bytes / parts / GUARD_BYTES * GUARD_BYTES;
        if (space->start != NULL) space->start += part * space->bytes;
    }
    return whole;
}

struct buffer open_buffer(struct arena arena, enum place place, size_t bytes, size_t offset) {
    const size_t guarded = GUARD_BYTES + bytes + GUARD_BYTES;
    while (place != IN_MALLOC && arena.spaces[place].bytes < offset + guarded) {
        place = place == IN_STATIC_DATA ? IN_HEAP : IN_MALLOC;
    }
    unsigned char* allocation = place == IN_MALLOC ? allocate(offset + guarded) : NULL;
    unsigned char* start = place == IN_MALLOC ? allocation : arena.spaces[place].start;
    memset(start + offset, UNTOUCHED, guarded);
    return (struct buffer){start + offset + GUARD_BYTES, bytes, place, allocation};
}

void close_buffer(struct buffer buffer) {
    unsigned char guard[GUARD_BYTES];
    memset(guard, UNTOUCHED, sizeof guard);
    const unsigned char* guard_before = buffer.data - GUARD_BYTES;
    const unsigned char* guard_after = buffer.data + buffer.bytes;
    EXPECT_BYTES(guard_before, guard, sizeof guard);
    EXPECT_BYTES(guard_after, guard, sizeof guard);
    free(buffer.allocation);
}
