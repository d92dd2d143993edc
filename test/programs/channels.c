// Scenarios for channels that need a whole job. PE 0 acts, and the others are its targets.
#define _GNU_SOURCE
#include <dirent.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdint.h>

#include "channel_mesh.h"
#include "channel_mistakes.h"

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
        OK(shmemx_proxy_put(mesh.proxy, 1, 1, 0, from, 0, mesh.size, SHMEMX_PROXY_THEN_SIGNAL));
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
    if (me == 0) OK(shmemx_proxy_channel_put(bound, 0, 0, MIB, SHMEMX_PROXY_THEN_SIGNAL));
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
