// Makes the routes.
#include "routes.h"

#include <stdio.h>

#include "buffers.h"
#include "harness.h"

void for_each_route(void (*visit)(const struct route*)) {
    shmem_team_t reversed = reversed_world();
    const struct {
        const char* name;
        shmem_ctx_t ctx;
        int right;
    } contexts[] = {
        {"no", SHMEM_CTX_INVALID, job.right},
        {"default", SHMEM_CTX_DEFAULT, job.right},
        {"reversed team's", create_context(reversed, 0), job.size - 1 - job.right},
    };
    for (size_t i = 0; i < LENGTH(contexts); i++) {
        for (size_t place = 0; place < SYMMETRIC_PLACES; place++) {
            struct route route = {.ctx = contexts[i].ctx,
                                  .right = contexts[i].right,
                                  .memory = job.arena.spaces[place].start,
                                  .bytes = job.arena.spaces[place].bytes,
                                  .seed = derive(derive(job.seed, i), place)};
            (void)snprintf(route.name, sizeof route.name, "%s context, %s", contexts[i].name,
                           place_names[place]);
            describe("%s", route.name);
            visit(&route);
            shmem_barrier_all();
        }
    }
    shmem_team_destroy(reversed);
}

void quiet_route(const struct route* route) {
    if (route->ctx == SHMEM_CTX_INVALID) {
        shmem_quiet();
    } else {
        shmem_ctx_quiet(route->ctx);
    }
}

void fence_route(const struct route* route) {
    if (route->ctx == SHMEM_CTX_INVALID) {
        shmem_fence();
    } else {
        shmem_ctx_fence(route->ctx);
    }
}
