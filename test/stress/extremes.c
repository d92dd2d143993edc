// Programs that run out of something, or are very large.
#include <fcntl.h>
#include <shmemx.h>
#include <sys/resource.h>

#include "../programs/scenario.h"

static void assert_usable(void) {
    int* const word = shmem_calloc(1, sizeof *word);
    CHECK(word != NULL);
    for (int pe = 0; pe < pes; ++pe) shmem_int_atomic_inc(word, pe);
    shmem_barrier_all();
    CHECK(*word == pes);
    shmem_free(word);
}

SCENARIO(starts) {
    int provided = 0;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0) exit(1);
    me = shmem_my_pe();
    pes = shmem_n_pes();
    assert_usable();
    say("usable");
}

// The program takes them all once the library has started.
SCENARIO(has_no_descriptors) {
    start();
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) continue;
    CHECK(shmem_malloc(256 * MIB) != NULL);
    shmem_team_sync(team_of_all());
    assert_usable();
    say("usable");
}

SCENARIO(fills_the_heap) {
    start();
    void* blocks[200];
    int count = 0;
    for (size_t size = 64 * MIB; size > 0; size /= 8) {
        while ((blocks[count] = shmem_malloc(size)) != NULL) CHECK(++count < 200);
    }
    CHECK(count > 0 && shmem_realloc(blocks[0], GIB) == NULL);
    while (count > 0) shmem_free(blocks[--count]);
    assert_usable();
    say("usable");
}

SCENARIO(makes_all_teams) {
    start();
    static shmem_team_t teams[2000];
    int count = 0;
    while (shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &teams[count]) == 0)
        CHECK(++count < 2000);
    CHECK(teams[count] == SHMEM_TEAM_INVALID && shmem_team_sync(teams[count - 1]) == 0);
    fputs(shmemx_error_message(), stderr);
    shmem_team_destroy(teams[0]);
    CHECK(shmem_team_sync(team_of_all()) == 0);
    assert_usable();
    say("usable");
}

SCENARIO(makes_all_contexts) {
    enum { MOST = 1000000 };
    start();
    assert_usable();
    shmem_ctx_t* const contexts = calloc(MOST, sizeof(shmem_ctx_t));
    const rlim_t room = (rlim_t)process_status("VmData:") * 1024 + 4 * MIB;
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){room, RLIM_INFINITY}) == 0);
    int count = 0;
    while (shmem_ctx_create(0, &contexts[count]) == 0) CHECK(++count < MOST);
    CHECK(contexts[count] == SHMEM_CTX_INVALID);
    fputs(shmemx_error_message(), stderr);
    while (count > 0) shmem_ctx_destroy(contexts[--count]);
    CHECK(shmem_ctx_create(0, contexts) == 0);
    free(contexts);
    assert_usable();
    say("usable");
}

static void fill(size_t* words, size_t count, size_t salt) {
    for (size_t at = 0; at < count; ++at) words[at] = at + salt;
    shmem_barrier_all();
}

static void assert_filled(const size_t* words, size_t count, size_t factor, size_t salt) {
    shmem_barrier_all();
    for (size_t at = 0; at < count; ++at) CHECK(words[at] == factor * at + salt);
}

// Between 2 PEs, each in one call.
SCENARIO(moves_over_four_gibibytes) {
    start();
    const size_t count = (4 * GIB + 64 * MIB) / sizeof(size_t) + 3;
    size_t* const words = shmem_malloc(count * sizeof(size_t));
    CHECK(words != NULL && pes == 2);
    fill(words, count, (size_t)me);
    if (me == 0) shmem_size_put(words, words, count, 1);
    assert_filled(words, count, 1, 0);
    fill(words, count, 2 + (size_t)me);
    if (me == 0) shmem_size_get(words, words, count, 1);
    assert_filled(words, count, 1, 3);
    fill(words, count, 4 + (size_t)me);
    shmem_size_broadcast(SHMEM_TEAM_WORLD, words, words, count, 1);
    assert_filled(words, count, 1, 5);
    shmem_size_sum_reduce(SHMEM_TEAM_WORLD, words, words, count);
    assert_filled(words, count, 2, 10);
    say("moved");
}

// Prints the CPU's microseconds and the KiB of memory that this PE has had to itself.
static void print_costs(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    printf("%ld %ld\n", time.tv_sec * 1000000 + time.tv_nsec / 1000,
           process_status("RssAnon:") + process_status("VmPTE:"));
}

SCENARIO(has_many_pes) {
    start();
    int* const word = shmem_calloc(2, sizeof *word);
    for (int round = 0; round < 20; ++round) {
        shmem_int_p(word, round, next_pe());
        shmem_barrier_all();
        shmem_int_sum_reduce(SHMEM_TEAM_WORLD, word + 1, word, 1);
        CHECK(word[1] == round * pes);
    }
    shmem_finalize();
    print_costs();
}

SCENARIO(has_many_blocks) {
    start();
    const size_t count = number(0);
    void** const blocks = calloc(count, sizeof(void*));
    for (size_t at = 0; at < count; ++at) blocks[at] = shmem_malloc(16 + at * 7919 % 500);
    for (size_t at = 0; at < count; at += 2) shmem_free(blocks[at]);
    for (size_t at = 0; at < count; at += 2) blocks[at] = shmem_align(64, 16 + at * 104729 % 700);
    for (size_t at = 0; at < count; ++at) CHECK(blocks[at] != NULL), shmem_free(blocks[at]);
    print_costs();
    free(blocks);
}

SCENARIO(has_many_teams) {
    start();
    const size_t count = number(0);
    shmem_team_t* const teams = calloc(count, sizeof(shmem_team_t));
    for (int round = 0; round < 100; ++round) {
        for (size_t at = 0; at < count; ++at) teams[at] = team_of_all();
        for (size_t at = 0; at < count; ++at) shmem_team_sync(teams[at]);
        for (size_t at = 0; at < count; ++at) shmem_team_destroy(teams[at]);
    }
    print_costs();
    free(teams);
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
