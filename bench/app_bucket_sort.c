// A bucket sort of uniform keys. Each PE owns a range of them, and senders claim room in it by a
// fetch-add. The owner sorts by counting.
#define _POSIX_C_SOURCE 200809L
#include "app.h"

enum { KEYS = 1 << 18, RANGE = 1 << 16, MOST_PES = 32 };

static int *keys, *outgoing, *incoming, *counts, *sorted;
static long* received;
static long share, width;

static int key_at(long position) { return (int)(random_at((uint64_t)position) % RANGE); }

static void prepare(void) {
    share = KEYS / pes;
    width = RANGE / pes;
    keys = local(share, sizeof *keys);
    outgoing = local(share, sizeof *outgoing);
    counts = local(width + 1, sizeof *counts);
    sorted = local(2 * share, sizeof *sorted);
    incoming = symmetric(2 * share, sizeof *incoming);
    received = symmetric(1, sizeof *received);
    LOOP (share) keys[i] = key_at(me * share + i);
}

static void exchange(void) {
    const int shift = __builtin_ctzl((unsigned long)width);
    long starts[MOST_PES + 1] = {0};
    long next[MOST_PES];
    LOOP (share) starts[(keys[i] >> shift) + 1]++;
    LOOP (pes) next[i] = starts[i], starts[i + 1] += starts[i];
    LOOP (share) outgoing[next[keys[i] >> shift]++] = keys[i];
    LOOP (pes) {
        const int pe = (int)(me + i) % pes;
        const long count = starts[pe + 1] - starts[pe];
        const long at = shmem_long_atomic_fetch_add(received, count, pe);
        shmem_int_put(incoming + at, outgoing + starts[pe], (size_t)count, pe);
    }
}

static void solve(void) {
    *received = 0;
    shmem_barrier_all();
    exchange();
    shmem_barrier_all();
    const long lowest = me * width;
    memset(counts, 0, (size_t)(width + 1) * sizeof *counts);
    LOOP (*received) counts[incoming[i] - lowest + 1]++;
    LOOP (width) counts[i + 1] += counts[i];
    LOOP (*received) sorted[counts[incoming[i] - lowest]++] = incoming[i];
}

static int by_key(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

static bool is_right(void) {
    int* const own = local(KEYS, sizeof *own);
    long count = 0;
    LOOP (KEYS) {
        if (key_at(i) / width == me) own[count++] = key_at(i);
    }
    qsort(own, (size_t)count, sizeof *own, by_key);
    const bool right = count == *received && memcmp(own, sorted, (size_t)count * sizeof *own) == 0;
    free(own);
    return right;
}

int main(int argc, char** argv) {
    static const App bucket_sort = {"bucket_sort", prepare, solve, is_right};
    return run_app(&bucket_sort, argc, argv);
}
