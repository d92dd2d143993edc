// Times streams and the kernels' proxy on the host back end, from PE 0 while PE 1 sleeps.
//
// Each metric is the time of one operation, in ns. Wrong data exits 1.
#define _POSIX_C_SOURCE 200809L
#include <shmemx.h>

#include "harness.h"

enum { WORDS = MIB / sizeof(long), BURST = 1000 };

void launch_scatter(long* dest, long words, long first, long count);

static Options options;
static long *dest, *source;
static long epoch;  // changes with each timing, so that stale data cannot pass a check

static void expect(long word, long value) {
    shmem_quiet();
    if (shmem_long_g(dest + word, 1) == value) return;
    fprintf(stderr, "MISMATCH in word %ld\n", word);
    shmem_global_exit(1);
}

static double enqueue(long n) {
    double ns = 0;
    source[0] = ++epoch;
    for (long left = n; left > 0; left -= BURST) {
        const double start = now();
        LOOP (left < BURST ? left : BURST) shmemx_putmem_on_stream(dest, source, 8, 1, NULL);
        ns += now() - start;
        shmemx_stream_synchronize(NULL);
    }
    expect(0, epoch);
    return ns;
}

static double put_directly(long n) {
    source[WORDS - 1] = ++epoch;
    const double start = now();
    LOOP (n) shmem_putmem(dest, source, MIB, 1);
    const double ns = now() - start;
    expect(WORDS - 1, epoch);
    return ns;
}

static double put_on_stream(long n) {
    source[WORDS - 1] = ++epoch;
    const double start = now();
    LOOP (n) shmemx_putmem_on_stream(dest, source, MIB, 1, NULL);
    shmemx_stream_synchronize(NULL);
    const double ns = now() - start;
    expect(WORDS - 1, epoch);
    return ns;
}

static double through_proxy(long n) {
    const double start = now();
    launch_scatter(dest, WORDS, epoch + 1, n);
    // A thread that waits in the library polls the network, on a CPU that the others need.
    while (!shmemx_stream_test(NULL)) nanosleep(&(struct timespec){0, 500000}, NULL);
    const double ns = now() - start;
    epoch += n;
    expect((n - 1) % WORDS, epoch);
    return ns;
}

static void run(const char* name, double (*time)(long n), long iterations) {
    if (selected(&options, name)) measure(0, name, time, scaled(&options, iterations));
}

int main(int argc, char** argv) {
    static int is_over;
    read_options(&options, argc, argv);
    unsetenv("BENCH_PROBE_FILE");  // the probe needs both PEs awake
    shmem_init();
    if (shmem_n_pes() != 2 || shmemx_device_kind() != SHMEMX_DEVICE_HOST) {
        fprintf(stderr, "device_bench needs 2 PEs and ISOMEM_DEVICE=host\n");
        shmem_global_exit(2);
    }
    dest = shmemx_calloc_in(SHMEMX_MEM_DEVICE, WORDS, sizeof(long));
    source = shmemx_calloc_in(SHMEMX_MEM_DEVICE, WORDS, sizeof(long));
    if (!dest || !source) shmem_global_exit(2);
    if (shmem_my_pe() == 1) {
        while (!shmem_int_atomic_fetch(&is_over, 1))
            nanosleep(&(struct timespec){0, 20000000}, NULL);
    } else {
        if (options.tcp) {
            run("proxy_request", through_proxy, 500000);
        } else {
            run("stream_enqueue", enqueue, 100000);
            run("device_put_1MiB", put_directly, 300);
            run("stream_put_1MiB", put_on_stream, 300);
        }
        shmem_int_atomic_set(&is_over, 1, 1);
    }
    shmem_finalize();
    return 0;
}
