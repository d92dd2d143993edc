// Times channels on CPU threads. For the proxy and its baseline, PE 1 sleeps.
//
// Each metric is the time of one operation, in ns. Wrong data exits 1.
#define _POSIX_C_SOURCE 200809L
#include <shmemx.h>

#include "harness.h"

enum { WORDS = MIB / sizeof(long), PACKET = 16 };

bool bounce_packets(shmemx_memory_channel_t of, int pe, unsigned first, long trips);
void put_and_signal(shmemx_memory_channel_t of, long size, long times);
void put_through_proxy(shmemx_proxy_channel_t of, long size, long times);

/// A buffer on each PE.
typedef struct {
    long* words;
    shmemx_memory_t own, peers;
} Pair;

static Options options;
static int me;
static Pair source, dest, private_dest, packets;
static shmemx_memory_channel_t for_data, for_packets;
static shmemx_proxy_channel_t proxied;
static long* symmetric_dest;
static long epoch;  // changes with each timing, so that stale data cannot pass a check

static void require(bool is_right) {
    if (is_right) return;
    fprintf(stderr, "MISMATCH on PE %d\n", me);
    shmem_global_exit(1);
}

static Pair share(void* buffer, size_t size) {
    Pair pair = {.words = buffer};
    shmemx_memory_id_t own, both[2];
    shmemx_memory_register(buffer, size, &pair.own);
    shmemx_memory_export(pair.own, &own);
    shmem_fcollectmem(SHMEM_TEAM_WORLD, both, &own, sizeof own);
    shmemx_memory_import(&both[!me], &pair.peers);
    return pair;
}

static double bounce(long n) {
    static unsigned flag = 1;
    shmem_barrier_all();
    const double start = now();
    require(bounce_packets(for_packets, me, flag, n));
    flag += n;
    return (now() - start) / 2;
}

static double put_directly(long n) {
    const double start = now();
    if (me == 0) put_and_signal(for_data, MIB, n);
    return now() - start;
}

static double put_symmetric(long n) {
    const double start = now();
    LOOP (n) {
        shmem_putmem(symmetric_dest, source.words, MIB, 1);
        shmem_quiet();
    }
    return now() - start;
}

static double put_by_proxy(long n) {
    const double start = now();
    put_through_proxy(proxied, MIB, n);
    return now() - start;
}

/// A run of puts into `target`. If PE 1 `sleeps`, it takes no part.
static void run(const char* name, double (*time)(long n), const long* target, bool sleeps) {
    static long ended;
    if (!selected(&options, name)) return;
    epoch++;
    LOOP (WORDS) source.words[i] = epoch;
    if (me == 0 || !sleeps) measure(me, name, time, scaled(&options, options.tcp ? 30 : 100));
    if (me == 0) shmem_long_atomic_set(&ended, epoch, 1);
    shmem_quiet();
    while (me == 1 && shmem_long_atomic_fetch(&ended, 1) != epoch)
        nanosleep(&(struct timespec){0, 20000000}, NULL);
    LOOP (me == 1 ? WORDS : 0) require(target[i] == epoch);
    shmem_barrier_all();
}

static void run_proxy(const char* name, shmemx_semaphore_t semaphore, Pair target) {
    shmemx_proxy_t proxy;
    int way, to, from;
    shmemx_proxy_create(&proxy);
    shmemx_proxy_add_semaphore(proxy, semaphore, &way);
    shmemx_proxy_add_memory(proxy, target.peers, &to);
    shmemx_proxy_add_memory(proxy, source.own, &from);
    shmemx_proxy_channel_create(proxy, way, to, from, &proxied);
    if (me == 0) shmemx_proxy_start(proxy);
    run(name, put_by_proxy, target.words, true);
    shmemx_proxy_channel_destroy(proxied);
    shmemx_proxy_destroy(proxy);
}

int main(int argc, char** argv) {
    read_options(&options, argc, argv);
    shmem_init();
    me = shmem_my_pe();
    if (shmem_n_pes() != 2) {
        fprintf(stderr, "channel_bench needs 2 PEs\n");
        shmem_global_exit(2);
    }
    shmemx_semaphore_t semaphore;
    shmemx_semaphore_create(!me, 0, SHMEMX_MEM_HOST, &semaphore);
    symmetric_dest = shmem_calloc(WORDS, sizeof(long));
    source = share(shmemx_mappable_malloc(SHMEMX_MEM_HOST, MIB), MIB);
    dest = share(shmemx_mappable_malloc(SHMEMX_MEM_HOST, MIB), MIB);
    private_dest = share(aligned_alloc(4096, MIB), MIB);
    packets = share(shmemx_mappable_malloc(SHMEMX_MEM_HOST, PACKET), PACKET);

    if (options.tcp) {
        unsetenv("BENCH_PROBE_FILE");  // the probe needs both PEs awake
        run("tcp_channel_direct_1MiB", put_symmetric, symmetric_dest, true);
        run_proxy("tcp_channel_proxy_1MiB", semaphore, dest);
    } else {
        shmemx_memory_channel_create(semaphore, dest.peers, source.own, NULL, &for_data);
        shmemx_memory_channel_create(semaphore, packets.peers, NULL, packets.own, &for_packets);
        if (selected(&options, "channel_pingpong_half"))
            measure(me, "channel_pingpong_half", bounce, scaled(&options, 20000));
        run("channel_put_1MiB", put_directly, dest.words, false);
        unsetenv("BENCH_PROBE_FILE");
        run("channel_direct_1MiB", put_directly, dest.words, true);
        run_proxy("channel_proxy_1MiB", semaphore, dest);
        run_proxy("channel_proxy_private_1MiB", semaphore, private_dest);
    }
    shmem_finalize();
    free(private_dest.words);
    return 0;
}
