// Programs that leave out an ordering call unless they are given the argument "ordered". PE 1 says
// whether it ever saw what the call would have prevented.
#include "scenario.h"

// A mistake shows in about every third round, and a correct program need not try for so long.
enum { MOST_ROUNDS = 5000, ORDERED_ROUNDS = 300 };

static long data, flag, verdict;

// `send` gives PE 1 the round as data, and then as the flag.
static void pass_rounds(void (*send)(long round, bool ordered)) {
    const bool ordered = argument_is(0, "ordered");
    bool stale = false;
    start();
    for (long round = 1; !stale && round <= (ordered ? ORDERED_ROUNDS : MOST_ROUNDS); round++) {
        if (me == 0) {
            send(round, ordered);
        } else {
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            verdict = shmem_long_atomic_fetch(&data, me) != round;
        }
        shmem_barrier_all();
        stale = shmem_long_g(&verdict, 1);
        shmem_barrier_all();
    }
    if (me == 1) puts(stale ? "stale" : "fresh");
}

static void send_puts(long round, bool ordered) {
    shmem_long_p(&data, round, 1);
    if (ordered) shmem_fence();
    shmem_long_p(&flag, round, 1);
}

static void send_from_reused_buffer(long round, bool ordered) {
    static long buffer;
    buffer = round;
    shmem_long_put_nbi(&data, &buffer, 1, 1);
    (ordered ? shmem_quiet : shmem_fence)();
    buffer = 0;
    shmem_long_p(&flag, round, 1);
}

SCENARIO(fence_before_a_flag) { pass_rounds(send_puts); }

SCENARIO(quiet_before_reusing_a_source) { pass_rounds(send_from_reused_buffer); }

SCENARIO(count_the_node) {
    start();
    printf("%d\n", shmem_team_n_pes(SHMEM_TEAM_SHARED));
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    shmem_finalize();
    return 0;
}
