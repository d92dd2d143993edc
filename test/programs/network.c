// Scenarios for PEs that reach each other over TCP.
#define _GNU_SOURCE
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "scenario.h"

enum { most_descriptors = 1024 };

static long word;
static long flag;

static int socket_option(int descriptor, int option) {
    int value = -1;
    socklen_t size = sizeof value;
    return getsockopt(descriptor, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}

static bool is_tcp(int descriptor) { return socket_option(descriptor, SO_PROTOCOL) == IPPROTO_TCP; }

static bool is_connection(int descriptor) {
    return is_tcp(descriptor) && socket_option(descriptor, SO_ACCEPTCONN) == 0;
}

static bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; }

static bool survives_exec(int descriptor) {
    return is_tcp(descriptor) && fcntl(descriptor, F_GETFD) != FD_CLOEXEC;
}

static int count_descriptors(bool (*matches)(int)) {
    int count = 0;
    for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
        count += matches(descriptor);
    }
    return count;
}

static void greet_everyone(void) {
    for (int pe = 0; pe < pes; ++pe) shmem_long_atomic_inc(&word, pe);
    shmem_barrier_all();
    CHECK(word == pes);
}

// Stands still until a line comes, and then opens the connections that start-up did not need.
SCENARIO(hold) {
    start();
    printf("%d\n", getpid());
    fflush(stdout);
    if (me == 0) getchar();
    shmem_barrier_all();
    greet_everyone();
    shmem_finalize();
    say("done");
}

// Prints the address at the other end of each connection.
SCENARIO(peers) {
    start();
    greet_everyone();
    for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        char name[NI_MAXHOST];
        if (!is_connection(descriptor)) continue;
        if (getpeername(descriptor, (struct sockaddr*)&peer, &size) != 0) continue;
        CHECK(getnameinfo((struct sockaddr*)&peer, size, name, sizeof name, NULL, 0,
                          NI_NUMERICHOST) == 0);
        printf("%s\n", name);
    }
    shmem_finalize();
}

static void spin_until_flagged(void) {
    while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0) continue;
}

// Neither PE is in the library when the other needs it, nor after its last put.
SCENARIO(one_sided) {
    start();
    char* block = shmem_calloc(4, MIB);
    if (me == 0) {
        memset(block, 7, 2 * MIB);
        shmem_putmem(block, block, 2 * MIB, 1);
        shmem_quiet();
        shmem_getmem(block + 2 * MIB, block, 2 * MIB, 1);
        CHECK(memcmp(block, block + 2 * MIB, 2 * MIB) == 0);
        for (long turn = 0; turn < 100; ++turn)
            CHECK(shmem_long_atomic_fetch_inc(&word, 1) == turn);
        shmem_long_p(&flag, 1, 1);
        spin_until_flagged();
    } else {
        spin_until_flagged();
        shmem_long_p(&flag, 1, 0);
    }
    shmem_finalize();
    say("done");
}

// A PE that has polled for long has the sockets to itself, and must still hand them back.
SCENARIO(one_sided_after_polling) {
    start();
    for (long round = 1; round <= 10; ++round) {
        for (int turn = 0; turn < 300; ++turn) shmem_barrier_all();
        if (me == 0) {
            nap(round % 2 * 5);
            CHECK(shmem_long_atomic_fetch_inc(&word, 1) == round - 1);
            shmem_long_p(&flag, round, 1);
        }
        while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) != round) continue;
        if (me == 1) shmem_long_p(&flag, round, 0);
    }
    shmem_finalize();
    say("done");
}

// Prints how often the process woke in a second, and the microseconds of CPU that it used.
SCENARIO(idle) {
    start();
    greet_everyone();
    nap(200);
    struct rusage before;
    getrusage(RUSAGE_SELF, &before);
    const clock_t used = clock();
    nap(1000);
    struct rusage after;
    getrusage(RUSAGE_SELF, &after);
    printf("%ld %ld\n", after.ru_nvcsw - before.ru_nvcsw, (long)(clock() - used));
    shmem_finalize();
}

// Prints by how many KiB its peak of memory grew while all flooded all, with no quiet.
SCENARIO(flood) {
    enum { words = 512, rounds = 8000 };
    start();
    long* source = shmem_calloc(words, sizeof(long));
    long* dest = shmem_calloc((size_t)pes * words, sizeof(long));
    long* back = calloc((size_t)pes * words, sizeof(long));
    for (int at = 0; at < words; ++at) source[at] = me + 1;
    greet_everyone();
    const long before = process_status("VmHWM:");
    for (int round = 0; round < rounds; ++round) {
        for (int pe = next_pe(); pe != me; pe = (pe + 1) % pes) {
            shmem_long_put(dest + me * words, source, words, pe);
            shmem_long_get_nbi(back + pe * words, source, words, pe);
            shmem_long_atomic_inc(&flag, pe);
        }
    }
    shmem_barrier_all();
    CHECK(flag == (long)rounds * (pes - 1));
    for (int at = 0; at < pes * words; ++at) {
        CHECK(at / words == me || (dest[at] == at / words + 1 && back[at] == dest[at]));
    }
    printf("%ld\n", process_status("VmHWM:") - before);
    free(back);
    shmem_finalize();
}

// To its peers PE 1 has died, but the launcher sees nothing.
SCENARIO(vanish) {
    start();
    greet_everyone();
    if (me == 1) {
        for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
            if (is_connection(descriptor)) shutdown(descriptor, SHUT_WR);
        }
        raise(SIGSTOP);
    }
    shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
}

// For that many milliseconds PE 1 is stopped with a full window, and PE 2 computes.
SCENARIO(absent) {
    start();
    char* block = shmem_malloc(64 * MIB);
    if (me == 0) {
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
        const pid_t stopped = (pid_t)word;
        kill(stopped, SIGSTOP);
        shmem_putmem_nbi(block, block, 64 * MIB, 1);
        nap((long)number(0));
        kill(stopped, SIGCONT);
    } else if (me == 1) {
        shmem_long_p(&word, getpid(), 0);
    } else {
        nap((long)number(0));
    }
    shmem_finalize();
    say("done");
}

// Runs a command that cuts the network, and then waits for PE 1, or sends to it.
SCENARIO(partition) {
    start();
    greet_everyone();
    nap(300);  // so that nothing is under way
    if (me == 0) CHECK(system(arguments[1]) == 0);
    if (me == 0 && argument_is(0, "sending")) shmem_long_g(&word, 1);
    shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
}

// The first argument is a command that has the hosts cut apart. Only the first PE of each has a
// connection.
SCENARIO(partition_in_barriers) {
    start();
    shmem_barrier_all();
    if (me == 0) CHECK(system(arguments[0]) == 0);
    for (;;) shmem_barrier_all();
}

SCENARIO(children) {
    start();
    greet_everyone();
    CHECK(count_descriptors(is_tcp) > 0 && count_descriptors(survives_exec) == 0);
    const pid_t child = fork();
    if (child == 0) exit(count_descriptors(is_tcp));
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(shmem_long_g(&word, next_pe()) == pes);
    shmem_finalize();
    CHECK(count_descriptors(is_tcp) == 0);
    say("done");
}

// That PE has no descriptor left when PE 0 first calls PE 3.
SCENARIO(no_descriptors) {
    start();
    if (me == (int)number(0)) {
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}) == 0);
        while (dup(STDERR_FILENO) >= 0) continue;
    }
    shmem_barrier_all();
    if (me == 0) shmem_long_g(&word, 3);
    shmem_finalize();
}

// Prints its connections, descriptors and private KiB after a ring of puts and a barrier.
SCENARIO(footprint) {
    start();
    shmem_long_p(&word, me, next_pe());
    shmem_barrier_all();
    CHECK(word == previous_pe());
    printf("%d %d %ld\n", count_descriptors(is_connection), count_descriptors(is_open),
           process_status("RssAnon:") + process_status("RssShmem:"));
    shmem_finalize();
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
