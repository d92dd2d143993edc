#include "areas.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_SYMMETRIC_AREA = 1 << 20 };

const char* const home_names[HOMES] = {
    "malloc", "mappable", "heap", "static", "mappable on the device", "device heap"};

int kind_of(enum home home) {
    return home >= HOME_MAPPABLE_ON_DEVICE ? SHMEMX_MEM_DEVICE : SHMEMX_MEM_HOST;
}

bool is_on_node(int pe) {
    return shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
}

uint64_t seed_for(int pe, size_t label) { return derive(derive(job.seed, (uint64_t)pe), label); }

// A put or a get takes any local pointer, and so can copy between the heap and a GPU.
static unsigned char* go_between(void) { return job.arena.spaces[IN_HEAP].start; }

static void store(enum home home, unsigned char* dest, size_t bytes) {
    if (kind_of(home) == SHMEMX_MEM_HOST) {
        memcpy(dest, go_between(), bytes);
    } else {
        shmem_getmem(dest, go_between(), bytes, job.me);
    }
}

static const unsigned char* load(enum home home, const unsigned char* source, size_t bytes) {
    if (kind_of(home) == SHMEMX_MEM_HOST) return source;
    shmem_putmem(go_between(), source, bytes, job.me);
    return go_between();
}

static unsigned char* allocate_in(enum home home, size_t bytes) {
    switch (home) {
        case HOME_PRIVATE: return allocate(bytes);
        case HOME_STATIC: return job.arena.spaces[IN_STATIC_DATA].start;
        case HOME_HEAP:
        case HOME_DEVICE_HEAP:
            EXPECT(bytes <= LARGEST_SYMMETRIC_AREA);
            return shmemx_malloc_in(kind_of(home), LARGEST_SYMMETRIC_AREA);
        default: return shmemx_mappable_malloc(kind_of(home), bytes);
    }
}

static void free_in(enum home home, void* block) {
    if (home == HOME_PRIVATE) free(block);
    if (home == HOME_HEAP || home == HOME_DEVICE_HEAP) shmem_free(block);
    if (home == HOME_MAPPABLE || home == HOME_MAPPABLE_ON_DEVICE) shmemx_mappable_free(block);
}

struct area open_area(enum home home, size_t bytes) {
    const size_t guarded = GUARD_BYTES + bytes + GUARD_BYTES;
    struct area area = {.home = home, .block = allocate_in(home, guarded), .bytes = bytes};
    EXPECT(area.block != NULL);
    area.data = area.block + GUARD_BYTES;
    memset(go_between(), UNTOUCHED, guarded);
    memset(go_between() + GUARD_BYTES, 0, bytes);
    store(home, area.block, guarded);

    shmemx_memory_id_t id;
    SUCCEEDS(shmemx_memory_register(area.data, bytes, &area.own));
    SUCCEEDS(shmemx_memory_export(area.own, &id));
    area.ids = allocate((size_t)job.size * sizeof id);
    SUCCEEDS(shmem_fcollectmem(SHMEM_TEAM_WORLD, area.ids, &id, sizeof id));
    return area;
}

void close_area(struct area area) {
    shmem_barrier_all();
    SUCCEEDS(shmemx_memory_deregister(area.own));
    unsigned char guard[GUARD_BYTES];
    memset(guard, UNTOUCHED, sizeof guard);
    EXPECT_BYTES(load(area.home, area.block, sizeof guard), guard, sizeof guard);
    expect_area(area, area.bytes, guard, sizeof guard);
    free_in(area.home, area.block);
    free(area.ids);
}

shmemx_memory_t import_area(struct area area, int pe) {
    shmemx_memory_t memory = NULL;
    SUCCEEDS(shmemx_memory_import(&area.ids[pe], &memory));
    return memory;
}

void fill_area(struct area area, size_t offset, size_t bytes, uint64_t seed) {
    fill_with_noise(go_between(), bytes, seed);
    store(area.home, area.data + offset, bytes);
}

void expect_area(struct area area, size_t offset, const void* expected, size_t bytes) {
    const unsigned char* contents = load(area.home, area.data + offset, bytes);
    EXPECT_BYTES(contents, expected, bytes);
}

void expect_filled(struct area area, size_t offset, size_t bytes, uint64_t seed) {
    void* noise = allocate(bytes);
    fill_with_noise(noise, bytes, seed);
    expect_area(area, offset, noise, bytes);
    free(noise);
}

shmemx_semaphore_t create_semaphore(int pe, int tag, int kind) {
    shmemx_semaphore_t semaphore = NULL;
    SUCCEEDS(shmemx_semaphore_create(pe, tag, kind, &semaphore));
    return semaphore;
}

// The tag is the number of the PE on the left, which tells the two apart among two PEs.
struct ring open_ring(int kind) {
    shmemx_semaphore_t right = create_semaphore(job.right, job.me, kind);
    return (struct ring){job.size > 1 ? create_semaphore(job.left, job.left, kind) : right, right};
}

void close_ring(struct ring ring) {
    SUCCEEDS(shmemx_semaphore_destroy(ring.right));
    if (ring.left != ring.right) SUCCEEDS(shmemx_semaphore_destroy(ring.left));
}
