// Scenarios for PEs that reach each other through an RDMA device.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"

static long word;
static int short_word;
static long peers_process;
static const long constant = 42;
static const long* const relocated[] = {&word, &constant};

static _Thread_local long allocations;

void* __libc_malloc(size_t size);

void* malloc(size_t size) {
    ++allocations;
    return __libc_malloc(size);
}

static int count_device_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; ++descriptor) {
        char path[64];
        char target[256] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0)
            count += strstr(target, "infiniband") != NULL;
    }
    return count;
}

static void greet(void) {
    shmem_long_p(&word, me, next_pe());
    shmem_barrier_all();
    CHECK(word == previous_pe());
    shmem_barrier_all();
}

SCENARIO(which) {
    start();
    greet();
    say(count_device_descriptors() > 0 ? "verbs" : "tcp");
    shmem_finalize();
    CHECK(count_device_descriptors() == 0);
}

// Soft-RoCE's doorbell is a write, and a lock that is held makes its waiter yield and sleep.
static void forbid_system_calls(void) {
#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_write),
        ALLOW(SYS_sched_yield),
        ALLOW(SYS_clock_nanosleep),
        ALLOW(SYS_exit),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void* put_under_guard(void* allocated) {
    forbid_system_calls();
    const long before = allocations;
    for (long value = 1; value <= 100; ++value) shmem_long_p(&word, value, 1);
    __atomic_store_n((long*)allocated, allocations - before, __ATOMIC_RELEASE);
    syscall(SYS_exit, 0);
    return NULL;
}

SCENARIO(lean_put) {
    start();
    greet();
    CHECK(allocations > 0);
    if (me == 0) {
        nap(100);  // the first put after a pause is the likeliest to wake somebody
        static long allocated = -1;
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, put_under_guard, &allocated) == 0);
        shmem_long_wait_until(&allocated, SHMEM_CMP_NE, -1);  // nor may a put wake this sleeper
        CHECK(pthread_join(thread, NULL) == 0 && allocated == 0);
    }
    shmem_barrier_all();
    CHECK(me != 1 || word == 100);
    shmem_finalize();
    say("done");
}

static bool is_stopped(long process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE* file = fopen(path, "r");
    char state = 0;
    CHECK(file != NULL && fscanf(file, "%*d %*s %c", &state) == 1);
    fclose(file);
    return state == 'T';
}

// No thread of PE 1 runs while PE 0 uses it, and the heap has grown since they connected.
SCENARIO(stopped_target) {
    start();
    shmem_long_p(&peers_process, getpid(), next_pe());
    shmem_barrier_all();
    char* block = shmem_malloc(3 * MIB);
    if (me == 0) {
        char* own = calloc(2, MIB);
        kill((pid_t)peers_process, SIGSTOP);
        while (!is_stopped(peers_process)) nap(1);
        memset(own, 7, MIB);
        shmem_putmem(block + 2 * MIB, own, MIB, 1);
        shmem_fence();
        shmem_long_p(&word, 5, 1);
        shmem_quiet();
        shmem_getmem(own + MIB, block + 2 * MIB, MIB, 1);
        CHECK(memcmp(own, own + MIB, MIB) == 0 && shmem_long_g(&word, 1) == 5);
        CHECK(shmem_long_g(&constant, 1) == 42 && shmem_long_atomic_fetch(&constant, 1) == 42);
        const long* pointers[2] = {NULL, NULL};
        shmem_getmem(pointers, relocated, sizeof pointers, 1);
        CHECK((size_t)pointers[0] - (size_t)pointers[1] == (size_t)&word - (size_t)&constant);
        if (argument_is(0, "nic")) {
            CHECK(shmem_long_atomic_swap(&word, 6, 1) == 5 &&
                  shmem_long_atomic_fetch_inc(&word, 1) == 6);
            shmem_int_atomic_set(&short_word, 3, 1);
            CHECK(shmem_int_atomic_fetch_add(&short_word, 1, 1) == 3);
        }
        kill((pid_t)peers_process, SIGCONT);
        free(own);
    }
    shmem_finalize();
    say("done");
}

static void exchange(long* target, long value) {
    shmem_barrier_all();
    shmem_long_p(target, value, next_pe());
    shmem_barrier_all();
    CHECK(*target == value);
    *target = value + 1;
    shmem_barrier_all();
    CHECK(shmem_long_g(target, next_pe()) == value + 1);
    shmem_barrier_all();
}

// Each of these would leave the device with other pages than the program has.
SCENARIO(same_pages) {
    start();
    long* block = shmem_malloc(33 * MIB);
    long* const middle = block + 16 * MIB / sizeof *block;
    exchange(middle, 10);
    shmem_free(block);
    CHECK(shmem_malloc(33 * MIB) == block);
    exchange(middle, 20);
    shmem_free(block);
    CHECK(shmem_calloc(20, MIB) == block && *middle == 0);
    exchange(middle, 30);

    int hold[2];
    CHECK(pipe(hold) == 0);
    word = 1;
    const pid_t child = fork();
    if (child == 0) {
        char nothing = 0;
        close(hold[1]);
        CHECK(read(hold[0], &nothing, 1) == 0 && word == 1 && *relocated[1] == 42);
        word = *middle = -1;
        exit(count_device_descriptors());
    }
    exchange(&word, 40);
    exchange(middle, 50);
    close(hold[1]);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && word == 41 && *middle == 51);
    CHECK(system("true") == 0);
    exchange(&word, 60);
    shmem_finalize();
    say("done");
}

SCENARIO(outgrow) {
    start();
    CHECK(shmem_malloc(64 * MIB) == NULL);
    exchange(shmem_malloc(MIB), 10);
    shmem_finalize();
    say("done");
}

// A quiet's read then follows each fenced put, of which a lossy link loses some packets.
SCENARIO(fenced_puts) {
    enum { WORDS = 4096, ROUNDS = 100 };
    start();
    long* const block = shmem_calloc(WORDS, sizeof *block);
    for (long round = 1; me == 0 && round <= ROUNDS; round++) {
        shmem_long_p(&block[WORDS - 1], -round, 1);
        shmem_fence();
        block[WORDS - 1] = round;
        shmem_long_put_nbi(block, block, WORDS, 1);
        shmem_quiet();
    }
    shmem_barrier_all();
    CHECK(block[WORDS - 1] == ROUNDS);
    shmem_finalize();
    say("done");
}

SCENARIO(killed) {
    start();
    greet();
    if (me == 1) raise(SIGKILL);
    for (;;) shmem_long_g(&word, 1);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
