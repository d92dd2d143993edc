// What a PE may do to its link with a cluster's launcher.
#include <signal.h>
#include <sys/wait.h>

#include "scenario.h"

static long word;

static void exchange(long value) {
    shmem_barrier_all();
    shmem_long_p(&word, value + me, next_pe());
    shmem_barrier_all();
    CHECK(word == value + previous_pe());
}

// Prints the PE, the size of the job and the PEs that share its memory.
SCENARIO(starts) {
    for (long round = 0; round < 3; ++round) {
        start();
        exchange(100 * round);
        if (round == 2) printf("%d %d %d\n", me, pes, shmem_team_n_pes(SHMEM_TEAM_SHARED));
        shmem_finalize();
    }
}

static void run_children(void) {
    fflush(stdout);
    CHECK(system(arguments[0]) == 0);
    const pid_t child = fork();
    if (child == 0) {
        start();
        exit(pes == 1 ? 0 : 1);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// PE 1 runs the command and forks, both while the library runs and between two starts.
SCENARIO(children) {
    start();
    if (me == 1) run_children();
    exchange(1);
    shmem_finalize();
    if (me == 1) run_children();
    start();
    exchange(2);
    say("done");
}

// The last PE fails, while the others wait for it.
SCENARIO(fails) {
    start();
    exchange(1);
    say("before");
    shmem_barrier_all();
    if (me == pes - 1) {
        if (argument_is(0, "killed")) raise(SIGKILL);
        if (argument_is(0, "exit")) exit(5);
        shmem_long_p(&word, 1, 99);
    }
    shmem_barrier_all();
    say("went on");
}

SCENARIO(too_early) { shmem_barrier_all(); }

SCENARIO(deadlock) {
    static long locks[2];
    start();
    shmem_set_lock(&locks[me]);
    shmem_barrier_all();
    shmem_set_lock(&locks[1 - me]);
}

SCENARIO(libraries) {
    start();
    char command[64];
    snprintf(command, sizeof command, "grep -c libpmix /proc/%d/maps", (int)getpid());
    CHECK(system(command) != -1);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
