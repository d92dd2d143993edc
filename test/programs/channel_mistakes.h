// The scenarios of channels.c in which a PE makes a mistake, or uses what has ended.
#pragma once

#include <math.h>
#include <pthread.h>

#include "channel_mesh.h"

// PE 0's mistakes write nothing and signal nothing, and the mesh works afterwards.
static void make_mistakes(const char* kind, void (*mistakes)(struct mesh*)) {
    start();
    struct mesh mesh = open_mesh(kind, small);
    memset(mesh.data, 'a' + me, small);
    shmemx_defer_errors();
    shmem_barrier_all();
    if (me == 0) mistakes(&mesh);
    if (me == 0) OK(put(&mesh, 1, 0, 1, signal_and_flush));
    if (me == 1) OK(shmemx_semaphore_wait(mesh.semaphores[0]));
    CHECK(mesh.data[0] == 'a' && holds_only(mesh.data + 1, (char)('a' + me), small - 1));
    shmem_barrier_all();
    CHECK(shmemx_semaphore_poll(mesh.semaphores[next_pe()]) == 0);
    close_mesh(mesh);
    finish();
}

static void misuse_buffers(struct mesh* mesh) {
    shmemx_memory_t memory = mesh->memories[0];
    char* pages = private_pages(2 * MIB);
    CHECK(mprotect(pages + MIB, MIB, PROT_NONE) == 0);
    REFUSED(shmemx_memory_register(pages, MIB + 1, &memory), "PE 0", "shmemx_memory_register",
            "1048577 bytes", "not all memory of this process", "check the address");
    CHECK(memory == NULL);
    REFUSED(shmemx_memory_register((void*)0x10000, 8, &memory), "0x10000", "check the address");
    REFUSED(shmemx_memory_register(NULL, 8, &memory), "NULL");
    REFUSED(shmemx_memory_register(pages, SIZE_MAX, &memory), "18446744073709551615");
    REFUSED(shmemx_memory_register(pages, 8, NULL), "place for the handle", "NULL");
    REFUSED(shmemx_memory_register(mesh->data + 24, small, &memory), "leaves its block", "1000",
            "check the size");
    REFUSED(shmemx_mappable_free(mesh->data), "still registered", "deregister it first");
    REFUSED(shmemx_mappable_free(mesh->data + 1), "not the start of a live block");
    REFUSED(shmemx_mappable_free(pages), "shmemx_mappable_malloc");
    REFUSED(shmemx_mappable_malloc(77, 8), "kind 77", "SHMEMX_MEM_");
    munmap(pages, 2 * MIB);
}

static void misuse_ids(struct mesh* mesh) {
    shmemx_memory_t memory = NULL;
    for (size_t at = 0; at < sizeof(shmemx_memory_id_t); ++at) {
        shmemx_memory_id_t damaged = mesh->ids[1];
        damaged.bytes[at] ^= 1;
        REFUSED(shmemx_memory_import(&damaged, &memory), "not the id", "shmemx_memory_export");
    }
    REFUSED(shmemx_memory_import(&(shmemx_memory_id_t){{0}}, &memory), "not the id");
    REFUSED(shmemx_memory_import(NULL, &memory), "the id", "NULL");
}

static void misuse_handles(struct mesh* mesh) {
    shmemx_memory_t memory = NULL;
    OK(shmemx_memory_import(&mesh->ids[1], &memory));
    OK(shmemx_memory_deregister(memory));
    REFUSED(shmemx_memory_deregister(memory), "the memory has been deregistered");
    REFUSED(shmemx_memory_size(memory), "the memory has been deregistered");
    REFUSED(shmemx_memory_pe(NULL), "the memory is NULL", "check that");

    shmemx_semaphore_t semaphore = NULL;
    REFUSED(shmemx_semaphore_create(2, 0, SHMEMX_MEM_HOST, &semaphore), "no PE 2", "0 to 1");
    REFUSED(shmemx_semaphore_create(-1, 0, SHMEMX_MEM_HOST, &semaphore), "no PE -1");
    REFUSED(shmemx_semaphore_create(1, 0, 77, &semaphore), "kind 77", "SHMEMX_MEM_");
    REFUSED(shmemx_semaphore_wait_for(mesh->semaphores[1], -1), "negative", "give seconds");
    REFUSED(shmemx_semaphore_wait_for(mesh->semaphores[1], NAN), "NaN");
    OK(shmemx_semaphore_create(0, 1, SHMEMX_MEM_HOST, &semaphore));
    shmemx_memory_channel_t channel = NULL;
    OK(shmemx_memory_channel_create(semaphore, NULL, NULL, NULL, &channel));
    OK(shmemx_semaphore_destroy(semaphore));
    REFUSED(shmemx_semaphore_signal(semaphore), "the semaphore has been destroyed");
    REFUSED(shmemx_memory_channel_put(channel, 0, 0, 1, 0, 1), "no remote memory", "at creation");
    OK(shmemx_memory_channel_destroy(channel));
    REFUSED(shmemx_memory_channel_put(channel, 0, 0, 0, 0, 1), "channel has been destroyed");

    shmemx_proxy_t proxy = NULL;
    shmemx_proxy_channel_t bound = NULL;
    int number = -1;
    OK(shmemx_proxy_create(&proxy));
    REFUSED(shmemx_proxy_add_memory(proxy, memory, &number), "has been deregistered");
    REFUSED(shmemx_proxy_add_semaphore(proxy, semaphore, &number), "has been destroyed");
    OK(shmemx_proxy_add_memory(proxy, mesh->memories[0], &number));
    OK(shmemx_proxy_add_semaphore(proxy, mesh->semaphores[0], &number));
    OK(shmemx_proxy_channel_create(proxy, 0, 0, 0, &bound));
    OK(shmemx_proxy_destroy(proxy));
    REFUSED(shmemx_proxy_start(proxy), "the proxy service has been destroyed");
    REFUSED(shmemx_proxy_channel_signal(bound), "the proxy service has been destroyed");
    OK(shmemx_proxy_channel_destroy(bound));
    REFUSED(shmemx_proxy_channel_flush(bound), "the proxy channel has been destroyed");
}

static void misuse_objects(struct mesh* mesh) {
    misuse_buffers(mesh);
    misuse_ids(mesh);
    misuse_handles(mesh);
}

SCENARIO(object_mistakes) { make_mistakes("mappable", misuse_objects); }

static shmemx_memory_t register_a_constant(void) {
    static const char constant[64] = "constant";
    shmemx_memory_t memory = NULL;
    OK(shmemx_memory_register((void*)constant, sizeof constant, &memory));
    return memory;
}

static void misuse_packets(shmemx_memory_channel_t to) {
    REFUSED(shmemx_memory_channel_put_packets(to, 0, 0, 8, 16, 0, 0, 1), "flag is 0", "from 1");
    REFUSED(shmemx_memory_channel_unpack_packets(to, 0, 0, 8, 8, 0, 0, 1), "flag is 0");
    REFUSED(shmemx_memory_channel_put_packets(to, 0, 0, 8, 12, 1, 0, 1), "is 12", "8 or 16");
    REFUSED(shmemx_memory_channel_put_packets(to, 0, 0, 12, 16, 1, 0, 1), "12 bytes",
            "multiple of 8");
    REFUSED(shmemx_memory_channel_put_packets(to, 8, 0, 8, 16, 1, 0, 1), "offset 8 of the remote",
            "multiple of 16");
    REFUSED(shmemx_memory_channel_put_packets(to, 0, 2, 8, 8, 1, 0, 1), "offset 2 of the local",
            "multiple of 4");
    REFUSED(shmemx_memory_channel_unpack_packets(to, 0, 4, 8, 8, 1, 0, 1),
            "offset 4 of the packet buffer", "multiple of 8");
    REFUSED(shmemx_memory_channel_put_packets(to, 0, 0, 520, 16, 1, 0, 1),
            "1040 bytes at offset 0 leave the remote memory");
    REFUSED(shmemx_memory_channel_unpack_packets(to, 0, 0, SIZE_MAX / 2 + 9, 16, 1, 0, 1),
            "leave the local memory");
}

static void misuse_memory_channel(struct mesh* mesh) {
    shmemx_memory_channel_t to = NULL;
    shmemx_semaphore_t semaphore = mesh->semaphores[1];
    shmemx_memory_t own = mesh->memories[0];
    shmemx_memory_t theirs = mesh->memories[1];
    REFUSED(shmemx_memory_channel_create(semaphore, own, theirs, NULL, &to), "that of PE 0",
            "peer, PE 1", "remote memory comes first");
    REFUSED(shmemx_memory_channel_create(semaphore, theirs, own, theirs, &to), "packet buffer",
            "this PE");
    REFUSED(shmemx_memory_channel_create(semaphore, theirs, register_a_constant(), NULL, &to),
            "local memory is read-only");

    to = channel_to_next(mesh);
    char bytes[8] = "unread";
    REFUSED(shmemx_memory_channel_put(to, 1, 0, small, 0, 1), "shmemx_memory_channel_put",
            "1024 bytes at offset 1 leave the remote memory of 1024", "check the offset");
    REFUSED(shmemx_memory_channel_put(to, 0, small + 1, 0, 0, 1), "leave the local memory");
    REFUSED(shmemx_memory_channel_put(to, SIZE_MAX, 0, 2, 0, 1), "leave the remote memory");
    REFUSED(shmemx_memory_channel_get(to, 2, 2, SIZE_MAX, 0, 1), "leave the local memory");
    REFUSED(shmemx_memory_channel_get(to, 0, 4 * GIB, 8, 0, 1), "4294967296", "remote memory");
    REFUSED(shmemx_memory_channel_write(to, small - 7, bytes, 8), "leave the remote memory");
    REFUSED(shmemx_memory_channel_read(to, bytes, SIZE_MAX - 3, 8), "leave the remote memory");
    CHECK(strcmp(bytes, "unread") == 0);
    REFUSED(shmemx_memory_channel_read(to, NULL, 0, 8), "destination", "NULL");
    REFUSED(shmemx_memory_channel_put(to, 0, 0, 8, 2, 2), "number 2 of 2", "0 of 1");
    REFUSED(shmemx_memory_channel_put(to, 0, 0, 8, -1, 1), "number -1");
    REFUSED(shmemx_memory_channel_get(to, 0, 0, 8, 0, 0), "0 threads");
    misuse_packets(to);
}

SCENARIO(memory_channel_mistakes) { make_mistakes("mappable", misuse_memory_channel); }

// The first argument is why PE 1's private memory cannot be mapped.
static void misuse_proxy(struct mesh* mesh) {
    shmemx_memory_channel_t unmapped = NULL;
    REFUSED(
        shmemx_memory_channel_create(mesh->semaphores[1], mesh->memories[1], NULL, NULL, &unmapped),
        "the remote memory", arguments[0], "a proxy channel reaches any memory");

    shmemx_proxy_t proxy = mesh->proxy;
    const int all = signal_and_flush;
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 1, 0, 0, small, all), "shmemx_proxy_put",
            "1024 bytes at offset 1 leave the destination of 1024", "check the offset");
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 0, 0, SIZE_MAX, 2, all), "leave the source");
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 4 * GIB, 0, 0, 8, all), "offset 4294967296");
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 2, 0, 2, SIZE_MAX, all), "leave the destination");
    REFUSED(shmemx_proxy_put(proxy, 1, 0, 0, 1, 0, 8, all), "memory of PE 0, not of PE 1",
            "from this PE to the semaphore's peer");
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 0, 1, 0, 8, all), "the source is memory of PE 1");
    REFUSED(shmemx_proxy_put(proxy, 1, 2, 0, 0, 0, 8, all), "no memory 2", "use the number");
    REFUSED(shmemx_proxy_put(proxy, 1, 1, 0, -1, 0, 8, all), "no memory -1");
    REFUSED(shmemx_proxy_signal(proxy, (1 << 24) + 1), "no semaphore 16777217");
    REFUSED(shmemx_proxy_set_pitches(proxy, -1, 8, 8), "no semaphore -1");
    REFUSED(put(mesh, 1, 0, 8, 4), "flags is 4", "SHMEMX_PROXY_THEN_");

    REFUSED(shmemx_proxy_put_2d(proxy, 1, 1, 0, 0, 0, 8, 2, 7, 8, all), "destination's pitch of 7",
            "width of 8", "distance from one row");
    REFUSED(shmemx_proxy_put_2d(proxy, 1, 1, 0, 0, 0, 8, 3, 8, 509, all),
            "3 rows of 8 bytes, 509 apart", "leave the source");
    REFUSED(shmemx_proxy_put_2d(proxy, 1, 1, 0, 0, 0, 8, 3, SIZE_MAX / 2 + 9, 8, all),
            "leave the destination");
    REFUSED(shmemx_proxy_put_2d(proxy, 1, 1, 0, 0, 0, 8, 4 * GIB + 1, 8, 8, all), "4294967297 rows",
            "at most 4294967295");
    OK(shmemx_proxy_set_pitches(proxy, 1, 0, 4));
    REFUSED(shmemx_proxy_put_2d(proxy, 1, 1, 0, 0, 0, 8, 2, 0, 0, all), "source's pitch of 4");

    shmemx_proxy_channel_t bound = NULL;
    int constant = -1;
    OK(shmemx_proxy_add_memory(proxy, register_a_constant(), &constant));
    REFUSED(shmemx_proxy_put(proxy, 0, constant, 0, 0, 0, 8, all), "destination is read-only");
    REFUSED(shmemx_proxy_channel_create(proxy, 1, 0, 1, &bound), "memory of PE 0, not of PE 1");
    OK(shmemx_proxy_channel_create(proxy, 1, 1, 0, &bound));
    REFUSED(shmemx_proxy_channel_put(bound, small, 0, 1, all), "shmemx_proxy_channel_put",
            "leave the destination");
    OK(shmemx_proxy_stop(proxy));
    REFUSED(shmemx_proxy_channel_put(bound, 0, 0, 8, all), "not running", "start it first");
    REFUSED(shmemx_proxy_signal(proxy, 1), "not running");
    OK(shmemx_proxy_start(proxy));
}

SCENARIO(proxy_mistakes) { make_mistakes("private", misuse_proxy); }

// The argument is the kind of memory.
SCENARIO(after_deregistration) {
    start();
    const struct mesh mesh = open_mesh(arguments[0], small);
    shmemx_memory_channel_t channel = mesh.is_mappable ? channel_to_next(&mesh) : NULL;
    memset(mesh.data, 'a' + me, small);
    shmemx_defer_errors();
    shmem_barrier_all();
    if (me == 1) OK(shmemx_memory_deregister(mesh.memories[1]));
    shmem_barrier_all();
    shmemx_memory_t again = NULL;
    REFUSED(shmemx_memory_import(&mesh.ids[1], &again), "memory of PE 1 has been deregistered");
    if (me == 0) {
        REFUSED(put(&mesh, 1, 0, 8, 0), "memory of PE 1 has been deregistered", "only when");
        OK(shmemx_proxy_flush(mesh.proxy, 1));
    }
    if (channel != NULL) {
        REFUSED(shmemx_memory_channel_put(channel, 0, 0, 8, 0, 1),
                me == 0 ? "remote memory has been deregistered" : "local memory has been",
                "only when every PE is done");
    }
    shmem_barrier_all();
    CHECK(holds_only(mesh.data, (char)('a' + me), small));
    finish();
}

static void* put_until_connected(void* mesh) {
    const struct mesh* own = mesh;
    REFUSED(shmemx_proxy_put(own->proxy, pes, 1, 0, 0, 0, 8, signal_and_flush), "not running");
    return NULL;
}

// The put waits for the peer's end of a new semaphore, which comes only after the stop.
SCENARIO(stopped_meanwhile) {
    start();
    struct mesh mesh = open_mesh("private", small);
    shmemx_semaphore_t late = NULL;
    pthread_t thread = {0};
    shmemx_defer_errors();
    if (me == 0) {
        int number = 0;
        OK(shmemx_semaphore_create(1, 7, SHMEMX_MEM_HOST, &late));
        OK(shmemx_proxy_add_semaphore(mesh.proxy, late, &number));
        CHECK(pthread_create(&thread, NULL, put_until_connected, &mesh) == 0);
        usleep(50000);
        OK(shmemx_proxy_stop(mesh.proxy));
    }
    shmem_barrier_all();
    if (me == 1) OK(shmemx_semaphore_create(0, 7, SHMEMX_MEM_HOST, &late));
    if (me == 0) pthread_join(thread, NULL);
    finish();
}

SCENARIO(ended_in_a_table) {
    enum { large = 16 << 20 };
    start();
    const struct mesh mesh = open_mesh("mappable", large);
    const long before = process_status("RssShmem:");
    memset(shmemx_memory_ptr(mesh.memories[next_pe()]), 1, large);
    memset(mesh.data, 1, large);
    shmem_barrier_all();
    for (int pe = 0; pe < pes; ++pe) OK(shmemx_memory_deregister(mesh.memories[pe]));
    shmemx_mappable_free(mesh.data);
    CHECK(process_status("RssShmem:") - before < large / 1024 / 2);
    finish();
}

static void* unpack_in_vain(void* channel) {
    REFUSED(shmemx_memory_channel_unpack_packets(channel, 0, 512, 8, 16, 1, 0, 1), "deregistered");
    return NULL;
}

SCENARIO(deregistered_while_waiting) {
    start();
    const struct mesh mesh = open_mesh("mappable", small);
    shmemx_memory_channel_t channel = channel_to_next(&mesh);
    pthread_t thread;
    shmemx_defer_errors();
    CHECK(pthread_create(&thread, NULL, unpack_in_vain, channel) == 0);
    usleep(50000);
    shmem_barrier_all();
    close_mesh(mesh);
    pthread_join(thread, NULL);
    finish();
}

SCENARIO(from_an_earlier_world) {
    start();
    const struct mesh earlier = open_mesh("private", small);
    shmem_finalize();
    start();
    const struct mesh mesh = open_mesh("private", small);
    shmemx_defer_errors();
    shmemx_memory_t memory = NULL;
    REFUSED(shmemx_memory_import(&earlier.ids[next_pe()], &memory), "another job or world");
    REFUSED(shmemx_semaphore_signal(earlier.semaphores[next_pe()]), "has been destroyed");
    REFUSED(shmemx_proxy_start(earlier.proxy), "has been destroyed");
    close_mesh(mesh);
    finish();
}

SCENARIO(unhandled_mistake) {
    start();
    const struct mesh mesh = open_mesh("private", small);
    if (me == 0) put(&mesh, 1, 1000, 25, 0);
    finish();
}

// The argument says whether the two ends have the same tag.
SCENARIO(deadlock) {
    start();
    shmemx_semaphore_t semaphore = NULL;
    const bool matches = argument_is(0, "matched");
    OK(shmemx_semaphore_create(next_pe(), matches ? 0 : me, SHMEMX_MEM_HOST, &semaphore));
    (matches ? shmemx_semaphore_wait : shmemx_semaphore_signal)(semaphore);
    finish();
}
