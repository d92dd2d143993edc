// Registered buffers in each kind of memory, for the tests of channels.
#pragma once

#include "harness.h"

enum home {
    HOME_PRIVATE,
    HOME_MAPPABLE,
    HOME_HEAP,
    HOME_STATIC,
    HOME_MAPPABLE_ON_DEVICE,
    HOME_DEVICE_HEAP,
    HOMES
};
extern const char* const home_names[HOMES];

#define SUCCEEDS(call) EXPECT_EQUAL(call, SHMEMX_SUCCESS)

struct area {
    enum home home;
    unsigned char* block;
    unsigned char* data;  // between guard bytes
    size_t bytes;
    shmemx_memory_t own;
    shmemx_memory_id_t* ids;  // of each PE's
};

// Collective, and the size may differ between PEs. It starts as zeros. One area at a time fits
// static data.
struct area open_area(enum home home, size_t bytes);
// Collective. It checks the guards.
void close_area(struct area area);
shmemx_memory_t import_area(struct area area, int pe);

// These reach a GPU's memory too.
void fill_area(struct area area, size_t offset, size_t bytes, uint64_t seed);
void expect_area(struct area area, size_t offset, const void* expected, size_t bytes);
void expect_filled(struct area area, size_t offset, size_t bytes, uint64_t seed);

// SHMEMX_MEM_HOST or SHMEMX_MEM_DEVICE.
int kind_of(enum home home);
bool is_on_node(int pe);
uint64_t seed_for(int pe, size_t label);
shmemx_semaphore_t create_semaphore(int pe, int tag, int kind);

// A PE's ends of two semaphores, whose other ends are its neighbours'.
struct ring {
    shmemx_semaphore_t left;
    shmemx_semaphore_t right;
};
// A PE that is alone has one semaphore, as both.
struct ring open_ring(int kind);
void close_ring(struct ring ring);
