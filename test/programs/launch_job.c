// A job in which PE 1 does what the first argument says, for the tests of oshrun.
#define _POSIX_C_SOURCE 200809L
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char* action;
static int me;
static long never_set;

static int pe_1_should(const char* name) { return me == 1 && strcmp(action, name) == 0; }

static void nap(long milliseconds) {
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

// Outlasts the second that a failed job is given.
static void slow_exit_handler(void) {
    nap(1500);
    printf("handler %d\n", me);
}

static void wait_for_ever(void) { shmem_long_wait_until(&never_set, SHMEM_CMP_NE, 0); }

static void leave_early(const char* argument) {
    if (pe_1_should("exit")) exit(atoi(argument));
    if (pe_1_should("_exit")) _exit(0);
    if (pe_1_should("exec")) execlp("sleep", "sleep", "1000", (char*)NULL);
    if (pe_1_should("raise")) {
        signal(atoi(argument), SIG_DFL);  // a sanitizer would report it
        raise(atoi(argument));
    }
    if (pe_1_should("global_exit")) shmem_global_exit(atoi(argument));
    if (strcmp(action, "mistake") == 0) shmem_long_p(&never_set, 1, 99);
    wait_for_ever();
}

static int finalize_first(const char* argument) {
    if (pe_1_should("finalize-after-system") && system(argument) != 0) return 1;
    shmem_finalize();
    if (pe_1_should("finalize-then-system") && system(argument) != 0) return 1;
    if (strcmp(action, "finalize-then-exit") == 0) {
        if (me == 1) return atoi(argument);
        atexit(slow_exit_handler);
    }
    if (strcmp(action, "finalize-then-init") == 0 && me != atoi(argument)) {
        shmem_init();
        printf("again %d\n", shmem_my_pe());
        shmem_finalize();
    }
    return 0;
}

int main(int argc, char** argv) {
    action = argc > 1 ? argv[1] : "finalize";
    const char* argument = argc > 2 ? argv[2] : "0";
    shmem_init();
    me = shmem_my_pe();
    printf("PE %d of %d\n", me, shmem_n_pes());
    if (strcmp(action, "global_exit") == 0 && argc > 3) atexit(slow_exit_handler);
    if (strcmp(action, "wait") == 0 || me == 1) fflush(stdout);
    shmem_barrier_all();

    if (strncmp(action, "finalize", strlen("finalize")) == 0) return finalize_first(argument);
    leave_early(argument);
    return 1;
}
