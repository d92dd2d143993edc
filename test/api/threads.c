// With SHMEM_THREAD_MULTIPLE, threads call the library at once and hold each other up nowhere.
#include <sched.h>

#include "crew.h"
#include "harness.h"
#include "sampler.h"

enum { TURNS = 60 };

typedef void work_of(int thread);

static void call(int thread, void* work) { (*(work_of**)work)(thread); }

// A barrier follows.
static void run_threads(work_of* work) {
    run_crew(call, (void*)&work);
    shmem_barrier_all();
}

// What the threads of a PE have in common.
struct shared {
    long counter;
    long lock;
    long protected_counter;
    shmem_ctx_t context;
    struct members members_of[THREADS];
};

static struct shared* shared(void) { return STATIC_DATA(struct shared, 1); }

static void count_on_three_contexts(int thread) {
    long* words = STATIC_DATA(long, THREADS);
    for (long turn = 1; turn <= TURNS; turn++) {
        shmem_ctx_t own = create_context(SHMEM_TEAM_WORLD, SHMEM_CTX_PRIVATE);
        shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, shared()->context, own};
        shmem_ctx_t ctx = contexts[(turn + thread) % 3];
        for (int i = 0; i < TURNS; i++)
            shmem_ctx_long_atomic_inc(contexts[i % 3], &shared()->counter, 0);

        long copy = 0;
        shmem_ctx_long_put_nbi(ctx, &words[thread], &turn, 1, job.right);
        shmem_ctx_quiet(ctx);
        shmem_ctx_long_get_nbi(ctx, &copy, &words[thread], 1, job.right);
        shmem_ctx_quiet(ctx);
        EXPECT_EQUAL(copy, turn);
        shmem_ctx_destroy(own);
    }
    shmem_ctx_quiet(shared()->context);
}

static void threads_share_contexts_and_make_their_own(void) {
    shared()->context = create_context(SHMEM_TEAM_WORLD, 0);
    run_threads(count_on_three_contexts);
    shmem_ctx_destroy(shared()->context);
    EXPECT_EQUAL(shmem_long_g(&shared()->counter, 0), job.size * THREADS * TURNS * TURNS);
}

static void count_under_the_lock(int thread) {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % THREADS != thread || shmem_test_lock(&shared()->lock) != 0)
            shmem_set_lock(&shared()->lock);
        const long value = shmem_long_g(&shared()->protected_counter, 0);
        if (turn % 8 == 0) sched_yield();
        shmem_long_p(&shared()->protected_counter, value + 1, 0);
        shmem_clear_lock(&shared()->lock);
    }
}

static void a_lock_excludes_the_threads_of_one_pe_too(void) {
    run_threads(count_under_the_lock);
    EXPECT_EQUAL(shared()->lock, 0);
    EXPECT_EQUAL(shmem_long_g(&shared()->protected_counter, 0), job.size * THREADS * TURNS);
}

// On PE 0, one thread is stuck in a barrier and one in a wait until the third has finished.
static void block_or_release(int thread) {
    long* released = STATIC_DATA(long, 1);
    long* word = STATIC_DATA(long, 1);
    if (thread == 0) {
        if (job.me != 0) shmem_long_wait_until(released, SHMEM_CMP_EQ, 1);
        shmem_barrier_all();
    } else if (thread == 1) {
        shmem_long_wait_until(released, SHMEM_CMP_EQ, 1);
        EXPECT_EQUAL(*word, 1);
    } else if (job.me == 0) {
        sleep_microseconds(10000);
        shmem_ctx_t ctx = create_context(SHMEM_TEAM_WORLD, 0);
        shmem_set_lock(&shared()->lock);
        for (int pe = 0; pe < job.size; pe++) shmem_long_atomic_inc(word, pe);
        shmem_clear_lock(&shared()->lock);
        for (int pe = 0; pe < job.size; pe++) put_flag(ctx, released, 1, pe);
        shmem_ctx_destroy(ctx);
    }
}

static void a_blocked_thread_stalls_no_other(void) { run_threads(block_or_release); }

static void run_threads_on_own_teams(void (*work)(int thread)) {
    for (int i = 0; i < THREADS; i++) shared()->members_of[i] = open_members(0, 1, job.size);
    run_threads(work);
    for (int i = 0; i < THREADS; i++) close_members(shared()->members_of[i]);
}

static void run_collectives(int thread, bool on_active_set) {
    const struct sampler sampler = open_sampler();
    uint64_t random = derive(job.seed, (uint64_t)thread);
    for (int done = 0; done < TURNS;) {
        const size_t nth = draw_below(&random, COLLECTIVES);
        const struct trial trial =
            draw_trial(&sampler, nth, shared()->members_of[thread], draw(&random));
        if (has(trial.form, ON_ACTIVE_SET) != on_active_set) continue;
        run_trial(&trial, arena_part(job.arena, (size_t)thread, THREADS));
        done++;
    }
    close_sampler(sampler);
}

static void run_team_collectives(int thread) { run_collectives(thread, false); }

static void run_active_set_collectives(int thread) { run_collectives(thread, true); }

static void collectives_run_on_different_teams_at_once(void) {
    run_threads_on_own_teams(run_team_collectives);
}

static void collectives_run_on_one_active_set_with_different_psyncs_at_once(void) {
    run_threads_on_own_teams(run_active_set_collectives);
}

static void split_and_use(int thread) {
    for (int turn = 0; turn < TURNS; turn++) {
        shmem_team_t team = split(shared()->members_of[thread].team, job.size - 1, -1, job.size);
        int sum = thread * TURNS + turn;
        EXPECT_EQUAL(shmem_int_sum_reduce(team, &sum, &sum, 1), 0);
        EXPECT_EQUAL(sum, (thread * TURNS + turn) * job.size);
        shmem_team_destroy(team);
    }
}

static void different_teams_are_split_at_once(void) { run_threads_on_own_teams(split_and_use); }

static void allocate_or_communicate(int thread) {
    long* words = (long*)job.arena.spaces[IN_HEAP].start;
    for (long turn = 0; turn < TURNS; turn++) {
        if (thread == 0) {
            shmem_free(allocate_symmetric((size_t)1 << (turn % 23)));
            continue;
        }
        shmem_long_p(&words[thread], turn, job.right);
        shmem_team_sync(shared()->members_of[thread].team);
        shmem_quiet();
        EXPECT_EQUAL(shmem_long_g(&words[thread], job.right), turn);
    }
}

static void one_thread_allocates_while_others_communicate(void) {
    run_threads_on_own_teams(allocate_or_communicate);
}

const struct test threads_tests[] = {
    TEST(threads_share_contexts_and_make_their_own),
    TEST(a_lock_excludes_the_threads_of_one_pe_too),
    TEST(a_blocked_thread_stalls_no_other),
    TEST(collectives_run_on_different_teams_at_once),
    TEST(collectives_run_on_one_active_set_with_different_psyncs_at_once),
    TEST(different_teams_are_split_at_once),
    TEST(one_thread_allocates_while_others_communicate),
    END_OF_GROUP,
};
