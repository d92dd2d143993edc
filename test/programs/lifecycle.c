// The ways in which a program starts the library, ends it, and ends the job.
#include <dirent.h>
#include <pthread.h>

#include "scenario.h"

static long word, never_set;

static bool is_initialized(void) {
    int answer = -1;
    shmem_query_initialized(&answer);
    return answer != 0;
}

static void exchange(long value) {
    shmem_barrier_all();
    shmem_long_p(&word, value, next_pe());
    shmem_barrier_all();
    CHECK(word == value);
}

SCENARIO(hello) {
    start();
    exchange(1);
    printf("PE %d of %d\n", me, pes);
    shmem_finalize();
}

SCENARIO(counted) {
    start();
    long* block = shmem_calloc(1, sizeof *block);
    shmem_init();
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0}) == 0);
    for (long left = 2; left > 0; --left) {
        shmem_long_p(block, left, next_pe());
        shmem_finalize();
        CHECK(is_initialized() && *block == left);
        exchange(left);
    }
    shmem_finalize();
    CHECK(!is_initialized());
    say("done");
}

struct holdings {
    long descriptors, mappings, threads;
};

static struct holdings current_holdings(void) {
    struct holdings held = {0, 0, 0};
    DIR* descriptors = opendir("/proc/self/fd");
    FILE* mappings = fopen("/proc/self/maps", "r");
    CHECK(descriptors != NULL && mappings != NULL);
    while (readdir(descriptors) != NULL) ++held.descriptors;
    for (char line[4096]; fgets(line, sizeof line, mappings) != NULL;) ++held.mappings;
    closedir(descriptors);
    fclose(mappings);
    // The kernel counts a thread for a moment after it has been joined.
    for (int tries = 0; (held.threads = process_status("Threads:")) > 1 && tries < 500; ++tries) {
        nap(10);
    }
    return held;
}

// Each cycle leaves a block, a team and a context for finalize to clear away.
static void restart(size_t cycles) {
    for (size_t cycle = 0; cycle < cycles; ++cycle) {
        const long before = word;
        start();
        CHECK(word == before);
        exchange(before + 1);
        long* block = shmem_calloc(1, MIB);
        shmem_ctx_t context;
        CHECK(shmem_team_create_ctx(team_of_all(), 0, &context) == 0);
        CHECK(shmem_ctx_long_atomic_fetch_inc(context, block, next_pe()) == 0);
        shmem_finalize();
    }
}

// Prints the growth in descriptors and mappings, and the number of threads that are left.
SCENARIO(restarts) {
    restart(3);
    const struct holdings first = current_holdings();
    restart(number(0));
    const struct holdings last = current_holdings();
    printf("%ld %ld %ld\n", last.descriptors - first.descriptors, last.mappings - first.mappings,
           last.threads);
}

SCENARIO(old_style) {
    start_pes(0);
    start_pes(0);
    me = _my_pe();
    pes = _num_pes();
    exchange(1);
    say("done");
}

// PE 0 is late, and finds the others still there.
SCENARIO(no_finalize) {
    start();
    shmem_init();
    word = 100 + me;
    shmem_barrier_all();
    if (me == 0) {
        nap(300);
        for (int pe = 0; pe < pes; ++pe) CHECK(shmem_long_g(&word, pe) == 100 + pe);
    }
    say("done");
    if (argument_is(0, "exit")) exit(0);
}

SCENARIO(failure_does_not_finalize) {
    start();
    if (me == 1) exit(5);
    shmem_finalize();
    say("finalized");
}

static void use_and_finalize(void) {
    exchange(7);
    shmem_free(shmem_malloc(8));
    shmem_finalize();
    say("done");
}

SCENARIO(handler_set_before_init) {
    atexit(use_and_finalize);
    start();
}

SCENARIO(handler_set_after_init) {
    start();
    atexit(use_and_finalize);
}

SCENARIO(handler_after_finalize) {
    start();
    atexit(shmem_finalize);
    use_and_finalize();
}

static void* exit_globally(void* unused) {
    shmem_global_exit((int)number(0));
    return unused;
}

static void pass_the_time(const char* how) {
    if (strcmp(how, "barrier") == 0) shmem_barrier_all();
    if (strcmp(how, "late_finalize") == 0) nap(50);
    if (strstr(how, "finalize") != NULL) shmem_finalize();
    if (strcmp(how, "wait") == 0) shmem_long_wait_until(&never_set, SHMEM_CMP_NE, 0);
    if (strcmp(how, "sleep") == 0) nap(1000000);
    if (strcmp(how, "exit_too") == 0) exit_globally(NULL);
    while (strcmp(how, "compute") == 0) __atomic_fetch_add(&word, 1, __ATOMIC_RELAXED);
    say("went on");
}

// Arguments: the status, what the other PEs do, how PE 1 ends the job, and a file to append to.
SCENARIO(global_exit) {
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    start();
    if (argument_is(2, "with_handler")) atexit(shmem_finalize);
    FILE* file = fopen(arguments[3], "a");
    CHECK(file != NULL);
    fprintf(file, "buffered %d\n", me);
    say("buffered");
    shmem_barrier_all();
    if (me == 1 % pes) {
        if (!argument_is(2, "from_thread")) exit_globally(NULL);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, exit_globally, NULL) == 0);
        pass_the_time("wait");
    }
    pass_the_time(arguments[1]);
}

SCENARIO(exit_with_much_to_flush) {
    static char buffer[4 * MIB];
    start();
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (size_t line = 0; me == 0 && line < number(0); ++line) printf("line %zu\n", line);
    if (me == 0) shmem_global_exit(0);
    shmem_barrier_all();
}

SCENARIO(exit_while_reading) {
    start();
    if (me == 0) getchar();
    nap(100);
    shmem_global_exit(3);
}

SCENARIO(close_the_link) {
    start();
    for (int descriptor = 3; me == 0 && descriptor < 1024; ++descriptor) close(descriptor);
    shmem_finalize();
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
