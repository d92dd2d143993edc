// Scenarios for channels that need a whole job. PE 0 acts, and the others are its targets.
#define _GNU_SOURCE
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdint.h>

#include "scenario.h"

#define OK(call) CHECK((call) == SHMEMX_SUCCESS)
// The call is a mistake, whose message has those words.
#define REFUSED(call, ...) \
    ((void)(call), check_refused((const char*[]){__VA_ARGS__, NULL}, __LINE__))

enum { most_pes = 3, small = 1024, signal_and_flush = SHMEMX_THEN_SIGNAL | SHMEMX_THEN_FLUSH };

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
    OK(shmemx_memory_serialize(mesh.memories[me], &id));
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

// Mistakes.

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
        REFUSED(shmemx_memory_import(&damaged, &memory), "not the id", "shmemx_memory_serialize");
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
    REFUSED(shmemx_memory_channel_put(to, 0, 0, 8, 2, 2), "rank is 2 of 2", "0 of 1");
    REFUSED(shmemx_memory_channel_put(to, 0, 0, 8, -1, 1), "rank is -1");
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
    REFUSED(put(mesh, 1, 0, 8, 4), "flags is 4", "SHMEMX_THEN_");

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

// Large memories.

static void cross_4_gib_by_loads_and_stores(const struct mesh* mesh) {
    const size_t far = 4 * GIB + MIB;
    shmemx_memory_channel_t channel = channel_to_next(mesh);
    char* own = mesh->data + far;
    memset(own, 'A' + me, 8);
    OK(shmemx_memory_channel_put(channel, far + 8, far, 8, 0, 1));
    OK(shmemx_memory_channel_write(channel, far + 16, own, 8));
    OK(shmemx_memory_channel_put_packets(channel, far + 64, far, 8, 16, 1, 0, 1));
    OK(shmemx_memory_channel_unpack_packets(channel, far + 24, far + 64, 8, 16, 1, 0, 1));
    shmem_barrier_all();
    OK(shmemx_memory_channel_get(channel, far + 32, far, 8, 0, 1));
    OK(shmemx_memory_channel_read(channel, own + 40, far, 8));
    CHECK(holds_only(own + 8, (char)('A' + next_pe()), 40));
}

// The argument is the kind of memory.
SCENARIO(past_4_gib) {
    start();
    const struct mesh mesh = open_mesh(arguments[0], 4 * GIB + 2 * MIB);
    CHECK(shmemx_memory_size(mesh.memories[next_pe()]) == mesh.size);
    const size_t across = 4 * GIB - 20000;
    const size_t beyond = 4 * GIB + 50000;
    if (me == 0) {
        memset(mesh.data + across, 'x', 40000);
        memset(mesh.data + beyond, 'y', 8);
        memset(mesh.data + 100, 'z', 8);
        memset(mesh.data + 100 + beyond, 'Z', 8);
        OK(put(&mesh, 1, across, 40000, 0));
        OK(put(&mesh, 1, beyond, 8, 0));
        OK(shmemx_proxy_put_2d(mesh.proxy, 1, 1, 200, 0, 100, 8, 2, beyond + 1, beyond,
                               signal_and_flush));
    } else {
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
        CHECK(holds_only(mesh.data + across, 'x', 40000) && holds_only(mesh.data + beyond, 'y', 8));
        CHECK(holds_only(mesh.data + 200, 'z', 8) && holds_only(mesh.data + 201 + beyond, 'Z', 8));
        CHECK(holds_only(mesh.data + 208, 0, 60000));
    }
    if (mesh.is_mappable) cross_4_gib_by_loads_and_stores(&mesh);
    shmem_barrier_all();
    close_mesh(mesh);
    finish();
}

// Peers that do not take part.

enum { pieces = 1000, piece = 24 * 1024, more_than_sockets_hold = pieces * piece };

static pid_t process_of(int pe) {
    pid_t process = getpid();
    OK(shmem_broadcastmem(SHMEM_TEAM_WORLD, &process, &process, sizeof process, pe));
    return process;
}

static bool is_stopped(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE* file = fopen(path, "r");
    char state = 0;
    CHECK(file != NULL && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
    return state == 'T';
}

// Collective. Gives the process.
static pid_t stop_pe_1(void) {
    const pid_t process = process_of(1);
    shmem_barrier_all();
    if (me == 1) raise(SIGSTOP);
    while (me == 0 && !is_stopped(process)) nap(1);
    return process;
}

static void queue_pieces_for_pe_1(const struct mesh* mesh) {
    memset(mesh->data, 'p', mesh->size);
    for (size_t at = 0; at < pieces; ++at) OK(put(mesh, 1, at * piece, piece, 0));
}

static _Atomic bool has_flushed;

// The queue has no room for all of these.
static void* overfill_and_flush(void* mesh) {
    for (int i = 0; i < 2000; ++i) OK(put(mesh, 1, 0, 0, 0));
    OK(put(mesh, 1, 0, 0, signal_and_flush));
    has_flushed = true;
    return NULL;
}

SCENARIO(stopped_peer) {
    start();
    struct mesh mesh = open_mesh("private", more_than_sockets_hold);
    const pid_t stopped = stop_pe_1();
    enum { rounds = 20 };
    if (me == 0) {
        queue_pieces_for_pe_1(&mesh);
        pthread_t blocked;
        OK(pthread_create(&blocked, NULL, overfill_and_flush, &mesh));
        for (size_t at = 0; at < rounds; ++at) {
            OK(put(&mesh, 2, at * piece, piece, signal_and_flush));
            OK(shmemx_semaphore_wait(mesh.semaphores[2]));
        }
        CHECK(!has_flushed);
        kill(stopped, SIGCONT);
        OK(pthread_join(blocked, NULL));
    } else if (me == 1) {
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
        CHECK(holds_only(mesh.data, 'p', mesh.size));
    } else {
        for (size_t at = 0; at < rounds; ++at) {
            OK(shmemx_semaphore_wait(mesh.semaphores[0]));
            CHECK(holds_only(mesh.data + at * piece, 'p', piece));
            OK(shmemx_semaphore_signal(mesh.semaphores[0]));
        }
    }
    finish();
}

// Once this returns, the service has given each peer's queue a turn.
static void let_the_service_go_round(const struct mesh* mesh) {
    for (int i = 0; i < 2; ++i) OK(shmemx_proxy_flush(mesh->proxy, me));
}

// The argument says whether the put names its source by the registration or by an import.
SCENARIO(source_deregistered_in_flight) {
    start();
    const struct mesh mesh = open_mesh("private", more_than_sockets_hold);
    shmemx_memory_t source = mesh.memories[me];
    if (argument_is(0, "import")) OK(shmemx_memory_import(&mesh.ids[me], &source));
    const pid_t stopped = stop_pe_1();
    if (me == 0) {
        int from = -1;
        memset(mesh.data, 'p', mesh.size);
        OK(shmemx_proxy_add_memory(mesh.proxy, source, &from));
        OK(shmemx_proxy_put(mesh.proxy, 1, 1, 0, from, 0, mesh.size, SHMEMX_THEN_SIGNAL));
        let_the_service_go_round(&mesh);
        kill(stopped, SIGCONT);
        OK(shmemx_memory_deregister(mesh.memories[0]));
        mesh.data[mesh.size - 1] = 0;
    } else {
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
        CHECK(holds_only(mesh.data, 'p', mesh.size));
    }
    finish();
}

SCENARIO(deregistered_in_the_queue) {
    start();
    const struct mesh mesh = open_mesh("private", more_than_sockets_hold);
    stop_pe_1();
    queue_pieces_for_pe_1(&mesh);
    OK(shmemx_memory_deregister(mesh.memories[1]));
    shmemx_proxy_flush(mesh.proxy, 1);
    finish();
}

// Every call returns, and the buffer may be unmapped although its puts are not complete.
SCENARIO(broken_world) {
    start();
    const struct mesh mesh = open_mesh("private", more_than_sockets_hold);
    shmemx_defer_errors();
    const pid_t stopped = stop_pe_1();
    if (me == 0) {
        queue_pieces_for_pe_1(&mesh);
        let_the_service_go_round(&mesh);
        CHECK(shmem_broadcastmem(SHMEM_TEAM_WORLD, mesh.data, mesh.data, 1, pes) != 0);
        CHECK(shmemx_proxy_flush(mesh.proxy, 1) == SHMEMX_ERROR_BROKEN);
    } else {
        CHECK(shmemx_semaphore_wait(mesh.semaphores[0]) == SHMEMX_ERROR_BROKEN);
    }
    shmemx_memory_deregister(mesh.memories[me]);
    munmap(mesh.data, mesh.size);
    if (me == 0) kill(stopped, SIGCONT);
    shmemx_semaphore_destroy(mesh.semaphores[next_pe()]);
    shmem_finalize();
    say("done");
}

// All that PE 0 does needs only the library's threads on PE 1.
SCENARIO(sleeping_target) {
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGUSR1);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    start();
    const struct mesh mesh = open_mesh("private", MIB);
    const pid_t processes[] = {process_of(0), process_of(1)};
    // Unreceived, these nearly fill the queue between two PEs of a node.
    enum { letters = 7 };
    unsigned char letter[4096] = {0};
    // A row is longer than what is packed at once.
    const size_t width = 300000;
    int taken = 0;
    if (me == 1) kill(processes[0], SIGUSR1);
    OK(sigwait(&alarm, &taken));
    if (me == 0) {
        shmemx_semaphore_t unmatched = NULL;
        for (int i = 0; i < 1000; ++i)
            OK(shmemx_semaphore_create(1, 1, SHMEMX_MEM_HOST, &unmatched));
        shmemx_memory_t again = NULL;
        OK(shmemx_memory_import(&mesh.ids[1], &again));
        for (int i = 0; i < letters; ++i)
            shmemx_uchar_send(SHMEM_TEAM_WORLD, letter, sizeof letter, 1);
        for (size_t row = 0; row < 3; ++row) memset(mesh.data + row * (width + 9), 'r', width);
        OK(shmemx_proxy_put_2d(mesh.proxy, 1, 1, 0, 0, 0, width, 3, width + 1, width + 9,
                               signal_and_flush));
        close_mesh(mesh);
        kill(processes[1], SIGUSR1);
    } else {
        for (size_t row = 0; row < 3; ++row) {
            const char* at = mesh.data + row * (width + 1);
            CHECK(holds_only(at, 'r', width) && at[width] == 0);
        }
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
        for (int i = 0; i < letters; ++i)
            shmemx_uchar_recv(SHMEM_TEAM_WORLD, letter, sizeof letter, 0);
    }
    finish();
}

SCENARIO(dying_peer) {
    start();
    const struct mesh mesh = open_mesh("private", MIB);
    if (me == 1) {
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
        raise(SIGKILL);
    }
    for (;;) put(&mesh, 1, 0, MIB, signal_and_flush);
}

// Lifetimes.

// The argument is the kind of memory.
SCENARIO(all_left_open) {
    start();
    const struct mesh mesh = open_mesh("private", MIB);
    const struct mesh other = open_mesh(arguments[0], small);
    shmemx_proxy_channel_t bound = NULL;
    shmemx_semaphore_t unmatched = NULL;
    if (other.is_mappable) channel_to_next(&other);
    OK(shmemx_semaphore_create(next_pe(), 1 + me, SHMEMX_MEM_DEVICE, &unmatched));
    OK(shmemx_proxy_channel_create(mesh.proxy, next_pe(), next_pe(), me, &bound));
    if (me == 0) memset(mesh.data, 'f', MIB);
    if (me == 0) OK(shmemx_proxy_channel_put(bound, 0, 0, MIB, SHMEMX_THEN_SIGNAL));
    finish();
    CHECK(holds_only(mesh.data, 'f', MIB));
}

static int entries_in(const char* path) {
    DIR* folder = opendir(path);
    CHECK(folder != NULL);
    int count = 0;
    while (readdir(folder) != NULL) ++count;
    closedir(folder);
    return count;
}

// Gives where the semaphore's count was. PE 1 only waits, and so never connects its end.
static uintptr_t use_once(const char* kind) {
    const struct mesh mesh = open_mesh(kind, small);
    shmemx_semaphore_handle_t handle = {0};
    if (me == 0) {
        OK(put(&mesh, 1, 0, small, signal_and_flush));
        OK(shmemx_semaphore_handle(mesh.semaphores[1], &handle));
        if (mesh.is_mappable) OK(shmemx_memory_channel_destroy(channel_to_next(&mesh)));
    } else {
        OK(shmemx_semaphore_wait(mesh.semaphores[0]));
    }
    shmem_barrier_all();
    close_mesh(mesh);
    return (uintptr_t)handle.inbound;
}

// The argument is the kind of memory. A thread or a descriptor may be on its way out as they are
// counted, but a leak in each cycle is far more.
SCENARIO(cycles) {
    enum { cycles = 40, slack = 4 };
    start();
    const uintptr_t first = use_once(arguments[0]);
    const int descriptors = entries_in("/proc/self/fd");
    const int threads = entries_in("/proc/self/task");
    for (int i = 0; i < cycles; ++i) CHECK(labs((long)(use_once(arguments[0]) - first)) < 4096);
    CHECK(entries_in("/proc/self/fd") <= descriptors + slack);
    CHECK(entries_in("/proc/self/task") <= threads + slack);
    finish();
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
