// Random updates of a table that is spread over the PEs, each by one atomic operation.
#define _POSIX_C_SOURCE 200809L
#include "app.h"

enum { TABLE = 1 << 20, UPDATES = 1 << 16 };

static unsigned long* table;
static long share;

static void prepare(void) {
    share = TABLE / pes;
    table = symmetric(share, sizeof *table);
}

static void solve(void) {
    LOOP (share) table[i] = (unsigned long)(me * share + i);
    shmem_barrier_all();
    for (long update = me; update < UPDATES; update += pes) {
        const uint64_t bits = random_at((uint64_t)update);
        const long at = (long)(bits % TABLE);
        shmem_ulong_atomic_xor(&table[at % share], bits, (int)(at / share));
    }
    shmem_barrier_all();
}

static bool is_right(void) {
    LOOP (UPDATES) {
        const uint64_t bits = random_at((uint64_t)i);
        const long at = (long)(bits % TABLE);
        if (at / share == me) table[at % share] ^= bits;
    }
    bool right = true;
    LOOP (share) right &= table[i] == (unsigned long)(me * share + i);
    return right;
}

int main(int argc, char** argv) {
    static const App random_access = {"random_access", prepare, solve, is_right};
    return run_app(&random_access, argc, argv);
}
