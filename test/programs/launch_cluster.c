// What a PE may do to its link with a cluster's launcher.
#include <fcntl.h>
#include <pthread.h>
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

static void* hold_stdout(void* barrier) {
    flockfile(stdout);
    pthread_barrier_wait(barrier);
    for (;;) pause();
    return NULL;
}

static void* read_for_ever(void* stream) {
    fgetc(stream);
    return NULL;
}

// Every PE has a stream that is stuck, and then the last one ends the job.
SCENARIO(stuck) {
    start();
    pthread_t thread;
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (argument_is(0, "reading")) {
        FILE* stream = fdopen(ends[0], "r");
        CHECK(pthread_create(&thread, NULL, read_for_ever, stream) == 0);
        for (; ftrylockfile(stream) == 0; nap(1)) funlockfile(stream);
    } else if (argument_is(0, "locked")) {
        static pthread_barrier_t held;
        pthread_barrier_init(&held, NULL, 2);
        CHECK(pthread_create(&thread, NULL, hold_stdout, &held) == 0);
        pthread_barrier_wait(&held);
    } else {
        fcntl(ends[1], F_SETFL, O_NONBLOCK);
        while (write(ends[1], "x", 1) == 1) continue;
        fcntl(ends[1], F_SETFL, 0);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        printf("unfinished");
    }
    shmem_barrier_all();
    if (me == pes - 1 && argument_is(1, "mistake")) shmem_long_p(&word, 1, 99);
    if (me == pes - 1) shmem_global_exit(0);
    for (;;) pause();
}

static void take_long(void) {
    nap(3000);
    say("handled");
}

SCENARIO(slow_handler) {
    start();
    if (me == pes - 1) {
        atexit(take_long);
        shmem_global_exit(4);
    }
    if (me == 0) shmem_barrier_all();
    for (;;) pause();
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
