// Several worlds in a process, and threads as PEs.
#include "embedding.h"

static int static_word;

static void check_static_data_is_symmetric(void) {
    const int rank = shmem_my_pe();
    const int size = shmem_n_pes();
    shmem_barrier_all();
    shmem_int_p(&static_word, 100 * size + rank, (rank + 1) % size);
    shmem_barrier_all();
    CHECK(static_word == 100 * size + (rank + size - 1) % size);
}

SCENARIO(three_worlds) {
    become_pes(4);
    if (has_launcher()) {
        shmem_init();
    } else {
        init_all();
    }
    const int ranks[] = {me, pes - 1 - me, me - 1};
    const int sizes[] = {pes, pes, pes - 1};
    shmemx_world_t worlds[3] = {shmemx_world_get_current()};
    for (int i = 1; i < 3; ++i) worlds[i] = create_world(ranks[i], sizes[i]);
    // The oldest ends first, and the others go on.
    for (int oldest = 0; oldest < 3; ++oldest) {
        for (int i = oldest; i < 3; ++i) {
            meet_outside();
            if (ranks[i] < 0) continue;
            choose(worlds[i]);
            check_world_works(ranks[i], sizes[i]);
            check_static_data_is_symmetric();
        }
        choose(SHMEMX_WORLD_NONE);
        if (oldest == 0) {
            shmem_finalize();
        } else if (ranks[oldest] >= 0) {
            finalize_world(worlds[oldest]);
        }
    }
    CHECK(shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
}

SCENARIO(handles_keep_their_world) {
    become_pes(3);
    handle_errors();
    init_all();
    shmem_team_t foreign = team_of_all();
    int* foreign_word = shmem_malloc(sizeof *foreign_word);
    const int rank = pes - 1 - me;
    const int next = (rank + 1) % pes;
    const int previous = (rank + pes - 1) % pes;
    shmemx_world_t world = create_world(rank, pes);
    choose(world);
    shmem_team_t team = team_of_all();
    long* words = shmem_calloc(4, sizeof *words);
    uint64_t* signal = shmem_calloc(1, sizeof *signal);
    choose(SHMEMX_WORLD_NONE);

    CHECK(shmem_my_pe() == me && shmem_team_my_pe(team) == rank);
    CHECK(shmem_team_translate_pe(team, 0, SHMEM_TEAM_WORLD) == 0);
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, team) == 0);
    CHECK(shmem_team_ptr(team, words, rank) == words);
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    CHECK(shmem_team_create_ctx(team, 0, &ctx) == 0);
    const long value = rank;
    shmem_ctx_long_p(ctx, &words[0], value, next);
    shmem_ctx_long_iput(ctx, &words[1], &value, 1, 1, 1, next);
    shmem_ctx_fence(ctx);
    shmem_ctx_long_atomic_add(ctx, &words[2], value, next);
    shmem_ctx_long_put_signal(ctx, &words[3], &value, 1, signal, 1, SHMEM_SIGNAL_ADD, next);
    shmem_ctx_quiet(ctx);
    CHECK(shmem_team_sync(team) == 0);
    for (int i = 0; i < 4; ++i) CHECK(words[i] == previous);
    CHECK(*signal == 1 && shmem_ctx_long_g(ctx, words, next) == rank);

    long got[3] = {0};
    CHECK(shmem_long_fcollect(team, got, words, 1) == 0 && got[0] == pes - 1 && got[1] == 0);
    CHECK(shmem_long_broadcast(team, got, &value, 1, 0) == 0 && got[0] == 0);
    CHECK(shmem_long_sum_inscan(team, got, &value, 1) == 0 && got[0] == rank * (rank + 1) / 2);
    CHECK(shmemx_long_send(team, &value, 1, next) == 0);
    CHECK(shmemx_long_recv(team, got, 1, previous) == 0 && got[0] == previous);
    shmem_team_t first = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(team, 0, 1, 1, NULL, 0, &first) == 0);
    CHECK((first != SHMEM_TEAM_INVALID) == (rank == 0));
    CHECK(handled_anywhere == 0);

    shmem_team_translate_pe(team, 0, foreign);
    CHECK(handled() == SHMEMX_ERROR_MISUSE);
    SAYS("different worlds");
    shmem_ctx_int_p(ctx, foreign_word, 1, next);
    CHECK(handled() == SHMEMX_ERROR_MISUSE);
    shmem_long_p(words, 1, next);
    CHECK(handled() == SHMEMX_ERROR_MISUSE);
    SAYS("not symmetric");

    shmem_ctx_destroy(ctx);
    shmem_team_destroy(first);
    shmem_team_destroy(team);
    finalize_world(world);
    check_world_works(me, pes);
    CHECK(handled_anywhere == 3);
    shmem_finalize();
}

static void* current_world(void* unused) {
    (void)unused;
    return shmemx_world_get_current();
}

static shmemx_world_t world_of_a_new_thread(void) {
    return join(start_thread(current_world, NULL));
}

static void check_has_no_world(const char* reason) {
    CHECK(shmemx_world_get_current() == SHMEMX_WORLD_NONE);
    CHECK(shmem_malloc(8) == NULL && handled() == SHMEMX_ERROR_MISUSE);
    SAYS(reason);
}

SCENARIO(which_world) {
    become_pes(1);
    handle_errors();
    check_has_no_world("before shmem_init");
    shmemx_world_t first = create_world(0, 1);
    CHECK(shmemx_world_get_current() == first && world_of_a_new_thread() == first);
    check_world_works(0, 1);
    int initialized = -1;
    shmem_query_initialized(&initialized);
    CHECK(initialized == 0 && shmemx_world_get_choice() == SHMEMX_WORLD_NONE);
    shmem_finalize();
    CHECK(handled() == SHMEMX_ERROR_MISUSE && shmemx_init_status() == SHMEMX_STATUS_READY);
    SAYS("shmemx_world_finalize");

    shmemx_world_t second = create_world(0, 1);
    check_has_no_world("shmemx_world_set_current");
    shmem_init();
    shmemx_world_t of_init = shmemx_world_get_current();
    CHECK(of_init != SHMEMX_WORLD_NONE && of_init != first && of_init != second);
    choose(second);
    CHECK(shmemx_world_get_current() == second && world_of_a_new_thread() == of_init);

    // These count for the chosen world.
    shmem_init();
    shmem_finalize();
    CHECK(shmemx_world_get_current() == second);
    shmem_finalize();
    CHECK(shmemx_world_get_current() == of_init);
    shmem_finalize();
    check_has_no_world("shmemx_world_set_current");
    finalize_world(first);
    check_has_no_world("after shmem_finalize");
}

static struct {
    atomic_long count;
    char rest[8 << 20];  // so that a copy takes a while
} counted;

static void* count_until_told(void* total) {
    for (; !board->flag; ++*(long*)total) ++counted.count;
    return NULL;
}

SCENARIO(a_forked_child_with_threads_starts) {
    become_pes(2);
    if (me == 0) return;
    handle_errors();
    memset(counted.rest, 1, sizeof counted.rest);
    long total = 0;
    const pthread_t counter = start_thread(count_until_told, &total);
    AWAIT(counted.count != 0);
    shmem_init();
    board->flag = 1;
    join(counter);
    CHECK(counted.count == total);
    shmem_char_p(counted.rest, 0, 0);
    SAYS("had other threads");
    shmem_finalize();
}

static void check_is_refused(shmemx_world_t world, const char* reason) {
    CHECK(shmemx_world_finalize(world) == SHMEMX_ERROR_MISUSE);
    SAYS(reason);
    if (world == SHMEMX_WORLD_NONE) return;
    shmemx_world_t before = shmemx_world_get_current();
    CHECK(shmemx_world_set_current(world) == SHMEMX_ERROR_MISUSE);
    SAYS(reason);
    CHECK(shmemx_world_get_current() == before);
}

SCENARIO(stale_handles) {
    become_pes(1);
    handle_errors();
    shmemx_world_t old = create_world(0, 1);
    shmem_team_t team = team_of_all();
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    CHECK(shmem_ctx_create(0, &ctx) == 0);
    finalize_world(old);
    CHECK(shmem_team_sync(team) != 0 && handled() == SHMEMX_ERROR_MISUSE);
    SAYS("after shmem_finalize");

    // The new world's objects would like the old one's memory.
    shmemx_world_t world = create_world(0, 1);
    shmem_ctx_t new_ctx = SHMEM_CTX_INVALID;
    CHECK(team_of_all() != team && shmem_ctx_create(0, &new_ctx) == 0 && new_ctx != ctx);
    shmem_ctx_int_p(ctx, &static_word, 1, 0);
    CHECK(handled() == SHMEMX_ERROR_MISUSE && static_word == 0);
    SAYS("has been destroyed");
    CHECK(shmem_team_n_pes(team) == 0 && handled() == SHMEMX_ERROR_MISUSE);
    SAYS("has been destroyed");

    check_is_refused(old, "has been finalized");
    check_is_refused((shmemx_world_t)&static_word, "not that of a world");
    check_is_refused(SHMEMX_WORLD_NONE, "SHMEMX_WORLD_NONE");
    check_world_works(0, 1);
    finalize_world(world);
}

static void* finalize_given(void* world) {
    finalize_world(world);
    return NULL;
}

SCENARIO(finalized_by_another_thread) {
    become_pes(1);
    handle_errors();
    shmem_init();
    shmemx_world_t world = create_world(0, 1);
    choose(world);
    join(start_thread(finalize_given, world));
    check_has_no_world("another thread has finalized");
    CHECK(shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);
    shmem_finalize();  // which is not meant for the other world
    choose(SHMEMX_WORLD_NONE);
    check_world_works(0, 1);
    shmem_finalize();
}

SCENARIO(fork_with_several_worlds) {
    become_pes(2);
    handle_errors();
    init_all();
    shmemx_world_t world = create_world(1 - me, 2);
    choose(world);
    int* word = shmem_malloc(sizeof *word);
    *word = static_word = 1;
    const pid_t child = fork();
    if (child == 0) {
        CHECK(*word == 1 && static_word == 1);
        *word = static_word = 2;
        check_has_no_world("forked child");
        check_is_refused(world, "parent");
        // It can have a world of its own.
        shmemx_init_attr_t attr = default_attributes();
        attr.rank = 0;
        attr.size = 1;
        CHECK(shmemx_get_uniqueid(&attr.uniqueid) == SHMEMX_SUCCESS);
        shmemx_world_t own = create_with(&attr);
        check_world_works(0, 1);
        finalize_world(own);
        // Not exit: a leak checker would look for the threads that were not copied.
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(*word == 1 && static_word == 1);
    check_world_works(1 - me, 2);
    finalize_world(world);
    check_world_works(me, 2);
    CHECK(handled_anywhere == 0);
    shmem_finalize();
}

enum { THREADS = 3 };

struct thread_pe {
    void (*work)(int rank, shmemx_world_t world);
    shmemx_init_attr_t attr;
};

static void* run_thread_pe(void* argument) {
    const struct thread_pe* pe = argument;
    shmemx_world_t world = create_with(&pe->attr);
    choose(world);
    pe->work(pe->attr.rank, world);
    return NULL;
}

// The first argument is the number of processes.
static void run_thread_pes(void (*work)(int rank, shmemx_world_t world)) {
    become_pes((int)number(0));
    const shmemx_init_attr_t attr = attributes_of(me, pes * THREADS);
    struct thread_pe own[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        own[i] = (struct thread_pe){work, attr};
        own[i].attr.rank = i * pes + me;
        threads[i] = start_thread(run_thread_pe, &own[i]);
    }
    for (int i = 0; i < THREADS; ++i) join(threads[i]);
}

static void use_static_data(int rank, shmemx_world_t world) {
    handle_errors();
    for (int pe = 0; pe < pes * THREADS; ++pe) {
        CHECK(shmem_addr_accessible(&static_word, pe) == 0);
        shmem_int_p(&static_word, 1, pe);
        CHECK(handled() == SHMEMX_ERROR_MISUSE && static_word == 0);
        SAYS("the PEs are threads of one process");
    }
    check_world_works(rank, pes * THREADS);
    finalize_world(world);
}

SCENARIO(static_data_among_threads) { run_thread_pes(use_static_data); }

// PE 1 goes, by a failure or by finalizing too early, and the others still write to its heap.
static void outlive_a_thread(int rank, shmemx_world_t world) {
    handle_errors();
    long* word = shmem_calloc(1, sizeof *word);
    static atomic_int allocated;
    ++allocated;
    AWAIT(allocated == THREADS);
    if (rank == 1) {
        if (argument_is(1, "fails")) shmem_free(&static_word);
        CHECK(shmemx_world_finalize(world) != SHMEMX_SUCCESS);
        board->flag = 1;
        return;
    }
    shmem_barrier_all();
    CHECK(handled() != SHMEMX_SUCCESS && shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    AWAIT(board->flag == 1);
    for (int pe = 0; pe < pes * THREADS; ++pe) shmem_long_atomic_inc(word, pe);
    CHECK(world_of_a_new_thread() == SHMEMX_WORLD_NONE);  // however few PEs are left
    CHECK(shmemx_world_finalize(world) == SHMEMX_ERROR_BROKEN);
}

SCENARIO(a_thread_goes_first) { run_thread_pes(outlive_a_thread); }

static void end_the_job(int rank, shmemx_world_t world) {
    (void)world;
    long* word = shmem_calloc(1, sizeof *word);
    printf("buffered %d\n", rank);
    shmem_barrier_all();
    if (rank == 1 && argument_is(1, "exit")) shmem_global_exit(42);
    if (rank == 1) shmem_long_p(word, 1, -1);
    if (rank % 2 == 0) shmem_long_wait_until(word, SHMEM_CMP_NE, 0);
    for (;;) pause();
}

SCENARIO(a_thread_ends_the_job) { run_thread_pes(end_the_job); }

int main(int argc, char** argv) {
    shmemx_set_log_level(SHMEMX_LOG_FATAL);
    run_scenario(argc, argv);
    await_forks();
    return 0;
}
