// What the scenarios for channels share: a buffer on each PE, connected to all the others.
#pragma once

#include <shmemx.h>
#include <stdint.h>

#include "scenario.h"

#define OK(call) CHECK((call) == SHMEMX_SUCCESS)
// The call is a mistake, whose message has those words.
#define REFUSED(call, ...) \
    ((void)(call), check_refused((const char*[]){__VA_ARGS__, NULL}, __LINE__))

enum {
    most_pes = 3,
    small = 1024,
    signal_and_flush = SHMEMX_PROXY_THEN_SIGNAL | SHMEMX_PROXY_THEN_FLUSH
};

static void check_refused(const char** words, int line) {
    check(shmemx_take_error() == SHMEMX_ERROR_MISUSE, "it is refused", line);
    for (; *words != NULL; ++words) {
        check(strstr(shmemx_error_message(), *words) != NULL, shmemx_error_message(), line);
    }
}

// A buffer on each PE, and all that reaches the others'. In the service, a PE's number is that of
// its semaphore and of its memory.
struct mesh {
    char* data;
    size_t size;
    bool is_mappable;
    shmemx_memory_id_t ids[most_pes];
    shmemx_memory_t memories[most_pes];
    shmemx_semaphore_t semaphores[most_pes];
    shmemx_proxy_t proxy;
};

static char* private_pages(size_t size) {
    char* pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

static struct mesh open_mesh(const char* kind, size_t size) {
    struct mesh mesh = {.size = size, .is_mappable = strcmp(kind, "mappable") == 0};
    mesh.data =
        mesh.is_mappable ? shmemx_mappable_malloc(SHMEMX_MEM_HOST, size) : private_pages(size);
    if (mesh.data == NULL) {
        say("no room");
        shmem_global_exit(0);
    }
    shmemx_memory_id_t id;
    OK(shmemx_memory_register(mesh.data, size, &mesh.memories[me]));
    OK(shmemx_memory_export(mesh.memories[me], &id));
    OK(shmem_fcollectmem(SHMEM_TEAM_WORLD, mesh.ids, &id, sizeof id));
    OK(shmemx_proxy_create(&mesh.proxy));
    for (int pe = 0, number = 0; pe < pes; ++pe) {
        if (pe != me) OK(shmemx_memory_import(&mesh.ids[pe], &mesh.memories[pe]));
        OK(shmemx_semaphore_create(pe, 0, SHMEMX_MEM_HOST, &mesh.semaphores[pe]));
        OK(shmemx_proxy_add_memory(mesh.proxy, mesh.memories[pe], &number));
        OK(shmemx_proxy_add_semaphore(mesh.proxy, mesh.semaphores[pe], &number));
    }
    if (me == 0) OK(shmemx_proxy_start(mesh.proxy));
    // This connects the semaphores, which a stopped PE could not do.
    for (int pe = 0; me == 0 && pe < pes; ++pe) OK(shmemx_proxy_flush(mesh.proxy, pe));
    shmem_barrier_all();
    return mesh;
}

static void close_mesh(struct mesh mesh) {
    OK(shmemx_proxy_destroy(mesh.proxy));
    for (int pe = 0; pe < pes; ++pe) {
        OK(shmemx_semaphore_destroy(mesh.semaphores[pe]));
        OK(shmemx_memory_deregister(mesh.memories[pe]));
    }
    if (mesh.is_mappable) {
        shmemx_mappable_free(mesh.data);
    } else {
        munmap(mesh.data, mesh.size);
    }
}

static int put(const struct mesh* mesh, int pe, size_t offset, size_t size, int flags) {
    return shmemx_proxy_put(mesh->proxy, pe, pe, offset, me, offset, size, flags);
}

static shmemx_memory_channel_t channel_to_next(const struct mesh* mesh) {
    shmemx_memory_channel_t channel = NULL;
    OK(shmemx_memory_channel_create(mesh->semaphores[next_pe()], mesh->memories[next_pe()],
                                    mesh->memories[me], mesh->memories[me], &channel));
    return channel;
}

static bool holds_only(const char* data, char value, size_t size) {
    return data[0] == value && memcmp(data, data + 1, size - 1) == 0;
}

static void finish(void) {
    CHECK(shmemx_take_error() == SHMEMX_SUCCESS);
    shmem_finalize();
    say("done");
}
