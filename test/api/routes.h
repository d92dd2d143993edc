// The ways in which a PE can reach its right neighbour's memory: each context, each place.
#pragma once

#include <shmem.h>

struct route {
    shmem_ctx_t ctx;  // SHMEM_CTX_INVALID for the routines that take none
    int right;        // as the context numbers it
    unsigned char* memory;
    size_t bytes;
    uint64_t seed;
    char name[48];
};

// Collective. A barrier follows each visit.
void for_each_route(void (*visit)(const struct route*));
void quiet_route(const struct route* route);
void fence_route(const struct route* route);
