// How jobs that use the device heap and streams fail, end and rest.
#include <fcntl.h>
#include <shmemx.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "scenario.h"

static uint64_t* device_word(void) {
    uint64_t* word = shmemx_calloc_in(SHMEMX_MEM_DEVICE, 1, sizeof *word);
    CHECK(word != NULL);
    return word;
}

SCENARIO(kind) {
    start();
    say(shmemx_device_kind() == SHMEMX_DEVICE_HOST ? "host" : "cuda");
}

// The first argument says whether the device heap is open already, and the second is the size.
SCENARIO(different_heaps) {
    start();
    if (number(0)) device_word();
    shmemx_malloc_in(me == 0 ? SHMEMX_MEM_HOST : SHMEMX_MEM_DEVICE, number(1));
}

SCENARIO(different_sizes) {
    start();
    device_word();
    shmemx_malloc_in(SHMEMX_MEM_DEVICE, me == 0 ? 64 : 64 * MIB);
}

SCENARIO(capped) {
    shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
    attr.device_heap_size = number(0);
    CHECK(shmemx_init_attr(SHMEMX_INIT_WITH_LAUNCHER, &attr) == SHMEMX_SUCCESS);
    me = shmem_my_pe();
    const size_t cap = number(1);
    void* all = shmemx_malloc_in(SHMEMX_MEM_DEVICE, cap);
    CHECK(all != NULL && shmemx_heap_size(SHMEMX_MEM_DEVICE) == cap);
    CHECK(shmemx_malloc_in(SHMEMX_MEM_DEVICE, 1) == NULL);
    CHECK(shmem_malloc(MIB) != NULL);
    shmem_free(all);
    device_word();
    say("done");
}

// The limit on open files that leaves room for so many more.
static rlim_t limit_for_files(size_t more) {
    for (int file = 0;; ++file) {
        if (fcntl(file, F_GETFD) < 0 && more-- == 0) return (rlim_t)file;
    }
}

// PE 1 may not make a file of the next chunk's size, or may open only so many more files.
SCENARIO(one_pe_cannot_grow) {
    start();
    uint64_t* word = device_word();
    const bool is_size = argument_is(0, "size");
    const int resource = is_size ? RLIMIT_FSIZE : RLIMIT_NOFILE;
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    const struct rlimit small = {is_size ? 8 * MIB : limit_for_files(number(0)), limit.rlim_max};
    if (me == 1) CHECK(setrlimit(resource, &small) == 0);
    CHECK(shmemx_malloc_in(SHMEMX_MEM_DEVICE, 16 * MIB) == NULL);
    CHECK(setrlimit(resource, &limit) == 0);
    char* block = shmemx_malloc_in(SHMEMX_MEM_DEVICE, 20 * MIB);
    CHECK(block != NULL);
    shmem_char_p(block + 20 * MIB - 1, 7, next_pe());
    shmem_signal_add(word, 1, next_pe());
    shmem_barrier_all();
    CHECK(shmem_char_g(block + 20 * MIB - 1, me) == 7 && shmem_signal_fetch(word) == 1);
    say("done");
}

// Between nodes, the staging area takes the place of the freed block.
SCENARIO(free_twice) {
    start();
    void* block = shmem_malloc(64);
    shmem_free(block);
    device_word();
    shmem_free(block);
}

SCENARIO(resize_the_base) {
    start();
    device_word();
    shmem_realloc(shmemx_heap_base(SHMEMX_MEM_DEVICE), 8);
}

SCENARIO(overrun) {
    start();
    uint64_t* word = device_word();
    if (argument_is(0, "broadcast")) shmem_uint64_broadcast(SHMEM_TEAM_WORLD, word, word, MIB, 0);
    if (argument_is(0, "reduce"))
        shmemx_uint64_sum_reduce_on_stream(SHMEM_TEAM_WORLD, word, word, MIB, NULL);
    if (argument_is(0, "send")) shmemx_uint64_send(SHMEM_TEAM_WORLD, word, MIB, next_pe());
}

SCENARIO(mismatch_on_a_stream) {
    start();
    uint64_t* word = device_word();
    if (me == 0) {
        shmemx_uint64_broadcast_on_stream(SHMEM_TEAM_WORLD, word, word, 1, 0, NULL);
    } else {
        shmemx_uint64_sum_reduce_on_stream(SHMEM_TEAM_WORLD, word, word, 1, NULL);
    }
    nap(60000);
}

static void must_not_run(void* unused) {
    (void)unused;
    CHECK(false);
}

static void count_release(void* count) { ++*(int*)count; }

SCENARIO(a_broken_world_empties_its_streams) {
    start();
    uint64_t* word = device_word();
    shmemx_stream_t other = NULL;
    shmemx_event_t event = NULL;
    CHECK(shmemx_stream_create(&other) == 0 && shmemx_event_create(&event) == 0);
    shmemx_defer_errors();
    shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, NULL);
    shmemx_stream_call(NULL, must_not_run, NULL);
    int releases = 0;
    shmemx_stream_call_and_release(NULL, must_not_run, count_release, &releases);
    shmemx_event_record(event, NULL);
    shmemx_stream_wait_event(other, event);
    shmemx_barrier_on_stream(team_of_all(), other);
    shmem_barrier_all();
    if (me == 0) shmem_broadcastmem(SHMEM_TEAM_WORLD, word, word, 1, pes);
    CHECK(shmemx_stream_synchronize(other) == SHMEMX_ERROR_BROKEN);
    CHECK(strstr(shmemx_error_message(), "root") != NULL);
    CHECK(shmemx_barrier_on_stream(SHMEM_TEAM_WORLD, NULL) == SHMEMX_ERROR_BROKEN);
    CHECK(shmemx_stream_call_and_release(NULL, must_not_run, count_release, &releases) != 0);
    shmem_finalize();
    CHECK(releases == 1);
    say("done");
}

static int give_up(void* unused) {
    (void)unused;
    return 1;
}

SCENARIO(interrupted) {
    start();
    uint64_t* word = device_word();
    shmemx_defer_errors();
    shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, NULL);
    shmemx_set_interrupt_check(give_up, NULL);
    CHECK(shmemx_stream_synchronize(NULL) == SHMEMX_ERROR_INTERRUPTED);
    shmemx_set_interrupt_check(NULL, NULL);
    shmem_barrier_all();
    shmem_signal_set(word, 1, next_pe());
    CHECK(shmemx_stream_synchronize(NULL) == SHMEMX_SUCCESS);
    say("done");
}

static void wait_for_own_stream(void* unused) {
    (void)unused;
    shmemx_stream_synchronize(NULL);
}

SCENARIO(a_function_waits_for_its_stream) {
    start();
    shmemx_stream_call(NULL, wait_for_own_stream, NULL);
}

static void try_to_finalize(void* unused) {
    (void)unused;
    CHECK(shmemx_world_finalize(shmemx_world_get_current()) == SHMEMX_ERROR_MISUSE);
    shmem_finalize();
    CHECK(strstr(shmemx_error_message(), "shmem_finalize: a function on a stream") != NULL);
}

SCENARIO(a_function_finalizes) {
    shmemx_defer_errors();
    start();
    shmemx_stream_call(NULL, try_to_finalize, NULL);
    CHECK(shmemx_stream_synchronize(NULL) == SHMEMX_SUCCESS);
    say("done");
}

static void exit_late(void* unused) {
    (void)unused;
    nap(100);
    exit(0);
}

SCENARIO(a_function_exits) {
    start();
    shmemx_stream_call(NULL, exit_late, NULL);
    shmem_finalize();
}

SCENARIO(global_exit) {
    start();
    shmemx_signal_wait_until_on_stream(device_word(), SHMEM_CMP_EQ, 1, NULL);
    shmem_barrier_all();
    if (me == 1) shmem_global_exit(7);
    shmemx_stream_synchronize(NULL);
}

// No PE may take the missing call for a deadlock, since a stream will make it.
SCENARIO(late_stream) {
    start();
    uint64_t* word = device_word();
    if (me == 0) {
        shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, NULL);
        shmemx_barrier_all_on_stream(NULL);
        nap(700);
        shmem_signal_set(word, 1, me);
    } else {
        shmem_barrier_all();
    }
    say("done");
}

SCENARIO(child) {
    start();
    uint64_t* word = device_word();
    shmemx_signal_wait_until_on_stream(word, SHMEM_CMP_EQ, 1, NULL);
    const pid_t child = fork();
    if (child == 0) exit(0);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    shmem_signal_set(word, 1, next_pe());
    say("done");
}

SCENARIO(idle) {
    start();
    shmemx_signal_add_on_stream(device_word(), 1, next_pe(), NULL);
    shmemx_barrier_all_on_stream(NULL);
    shmemx_stream_synchronize(NULL);
    nap(200);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_SELF, &before);
    nap(800);
    getrusage(RUSAGE_SELF, &after);
    printf("%ld\n", after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
