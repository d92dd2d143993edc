// Scenarios for a job that has several nodes.
#include <sys/wait.h>

#include "scenario.h"

static long variable;

SCENARIO(neighbours) {
    start();
    printf("%d:", me);
    for (int pe = 0; pe < pes; ++pe) {
        const int member = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED);
        CHECK((shmem_ptr(&variable, pe) != NULL) == (member >= 0));
        CHECK(shmem_pe_accessible(pe) && shmem_addr_accessible(&variable, pe));
        if (member >= 0) printf(" %d", pe);
    }
    printf("\n");
}

SCENARIO(fork_between_transfers) {
    start();
    for (long round = 1; round <= 3; ++round) {
        shmem_long_p(&variable, round, next_pe());
        const pid_t child = fork();
        if (child == 0) exit(0);
        int status = -1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        shmem_barrier_all();
        CHECK(variable == round);
        shmem_barrier_all();
    }
    say("done");
}

SCENARIO(allocate) {
    start();
    for (int at = 0; arguments[at] != NULL; ++at) {
        void* block = shmem_malloc(number(at));
        if (block != NULL) shmem_char_p((char*)block + number(at) - 1, 1, next_pe());
        say(block != NULL ? "block" : "null");
        shmem_free(block);
    }
}

// The second PE's data is large enough to be still on its way when the first could finalize.
SCENARIO(finalize_during_a_put) {
    start();
    char* block = shmem_calloc(32 * MIB, 1);
    if (me == 1) shmem_putmem_nbi(block, block, 32 * MIB, 0);
    shmem_finalize();
    say("done");
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
