// Contexts belong to teams, complete their operations when destroyed, and take hints.
#include "harness.h"

enum { ALL_OPTIONS = SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE };

static shmem_team_t team_of(shmem_ctx_t ctx) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    EXPECT_EQUAL(shmem_ctx_get_team(ctx, &team), 0);
    return team;
}

static void hundreds_of_contexts_with_any_options_complete_when_destroyed(void) {
    enum { CONTEXTS = 200 };
    int* words = STATIC_DATA(int, CONTEXTS);
    int values[CONTEXTS];
    shmem_ctx_t contexts[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        EXPECT_EQUAL(shmem_ctx_create(i & ALL_OPTIONS, &contexts[i]), 0);
        EXPECT(team_of(contexts[i]) == SHMEM_TEAM_WORLD);
        for (int j = 0; j < i; j++) EXPECT(contexts[j] != contexts[i]);
        values[i] = i * job.size + job.me + 1;
        shmem_ctx_int_put_nbi(contexts[i], &words[i], &values[i], 1, job.right);
    }
    for (int i = 0; i < CONTEXTS; i++) shmem_ctx_destroy(contexts[i * 7 % CONTEXTS]);
    shmem_sync_all();
    for (int i = 0; i < CONTEXTS; i++) EXPECT_EQUAL(words[i], i * job.size + job.left + 1);
}

static void one_pe_alone_makes_thousands_in_turn(void) {
    int* counter = STATIC_DATA(int, 1);
    for (int i = 0; job.me == 0 && i < 2000; i++) {
        shmem_ctx_t ctx = create_context(SHMEM_TEAM_WORLD, i & ALL_OPTIONS);
        shmem_ctx_int_atomic_inc(ctx, counter, job.right);
        shmem_ctx_destroy(ctx);
    }
    shmem_sync_all();
    EXPECT_EQUAL(*counter, job.left == 0 ? 2000 : 0);
}

static void a_context_numbers_pes_as_its_team_does(void) {
    int* word = STATIC_DATA(int, 1);
    *word = -1;
    shmem_barrier_all();
    const int size = (job.size + 1) / 2;
    shmem_team_t team = split(SHMEM_TEAM_WORLD, job.size - 1, -2, size);
    if (team == SHMEM_TEAM_INVALID) {
        shmem_sync_all();
        EXPECT_EQUAL(*word, -1);
        return;
    }
    const int me = shmem_team_my_pe(team);
    const int next = (me + 1) % size;
    shmem_ctx_t ctx = create_context(team, 0);
    EXPECT(team_of(ctx) == team);
    shmem_ctx_int_p(ctx, word, me, next);
    shmem_ctx_pe_quiet(ctx, &next, 1);
    shmem_sync_all();
    EXPECT_EQUAL(*word, (me + size - 1) % size);
    EXPECT_EQUAL(shmem_ctx_int_g(ctx, word, next), me);
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(team);
}

static void destroying_a_team_completes_its_contexts(void) {
    int* counter = STATIC_DATA(int, 1);
    for (int round = 1; round <= 20; round++) {
        shmem_team_t team = reversed_world();
        for (int i = 0; i < 3; i++) {
            shmem_ctx_int_atomic_inc(create_context(team, 0), counter, job.size - 1 - job.right);
        }
        shmem_team_destroy(team);
        shmem_sync_all();
        EXPECT(shmem_int_atomic_fetch(counter, job.me) >= 3 * round);
    }
}

static void predefined_and_invalid_handles_have_their_meanings(void) {
    EXPECT(team_of(SHMEM_CTX_DEFAULT) == SHMEM_TEAM_WORLD);
    shmem_ctx_t ctx = create_context(SHMEM_TEAM_SHARED, 0);
    EXPECT(team_of(ctx) == SHMEM_TEAM_SHARED);
    shmem_ctx_destroy(ctx);

    EXPECT(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0);
    EXPECT(ctx == SHMEM_CTX_INVALID);
    shmem_team_t team = SHMEM_TEAM_WORLD;
    EXPECT(shmem_ctx_get_team(ctx, &team) != 0);
    EXPECT(team == SHMEM_TEAM_INVALID);
    shmem_ctx_fence(ctx);
    shmem_ctx_quiet(ctx);
    shmem_ctx_pe_quiet(ctx, &job.right, 1);
    shmem_ctx_session_start(ctx, 0, NULL, 0);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_destroy(ctx);
}

static void sessions_change_no_result(void) {
    enum { UPDATES = 100 };
    long* counter = STATIC_DATA(long, 1);
    long total = 0;
    shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, create_context(SHMEM_TEAM_WORLD, 0)};
    const shmem_ctx_session_config_t too_few = {UPDATES / 2};
    for (size_t i = 0; i < LENGTH(contexts); i++) {
        shmem_ctx_t ctx = contexts[i];
        shmem_ctx_session_stop(ctx);
        shmem_ctx_session_start(ctx, 0, NULL, 0);
        shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &too_few,
                                SHMEM_CTX_SESSION_TOTAL_OPS);
        for (int n = 0; n < UPDATES; n++) shmem_ctx_long_atomic_inc(ctx, counter, job.right);
        shmem_ctx_quiet(ctx);
        EXPECT_EQUAL(shmem_ctx_long_atomic_fetch(ctx, counter, job.right), total + UPDATES);
        shmem_ctx_long_atomic_inc(ctx, counter, job.right);
        shmem_ctx_session_stop(ctx);
        shmem_ctx_quiet(ctx);
        total += UPDATES + 1;
        EXPECT_EQUAL(shmem_long_atomic_fetch(counter, job.right), total);
    }
    shmem_ctx_destroy(contexts[1]);
}

const struct test contexts_tests[] = {
    TEST(hundreds_of_contexts_with_any_options_complete_when_destroyed),
    TEST(one_pe_alone_makes_thousands_in_turn),
    TEST(a_context_numbers_pes_as_its_team_does),
    TEST(destroying_a_team_completes_its_contexts),
    TEST(predefined_and_invalid_handles_have_their_meanings),
    TEST(sessions_change_no_result),
    END_OF_GROUP,
};
