// Every form of every collective works, and barriers hold everyone back.
#include <stdlib.h>

#include "harness.h"
#include "trial.h"

static void every_form_agrees_with_a_serial_result(void) {
    const struct forms forms = find_forms(BROADCAST, EXSCAN);
    const struct members world = open_members(0, 1, job.size);
    uint64_t random = job.seed;
    for (size_t i = 0; i < forms.count; i++) {
        struct trial trial = {.form = forms.at[i], .members = world, .placement = STANDARD};
        // Long enough for a vector loop and its tail.
        trial.count = 65 + draw_below(&random, 30);
        trial.seed = draw(&random);
        run_trial(&trial, job.arena);
    }
    close_members(world);
    free(forms.at);
}

static void no_elements_need_no_buffers(void) {
    const struct forms forms = find_forms(BROADCAST, EXSCAN);
    const struct members world = open_members(0, 1, job.size);
    for (size_t i = 0; i < forms.count; i++) {
        const struct trial trial = {.form = forms.at[i], .members = world, .seed = i};
        if (trial.form->element->size == sizeof(int)) run_trial(&trial, job.arena);
    }
    close_members(world);
    free(forms.at);
}

static void synchronise_world(int way) {
    switch (way % 4) {
        case 0: shmem_barrier_all(); break;
        case 1: shmem_sync_all(); break;
        case 2: EXPECT_EQUAL(shmem_team_sync(SHMEM_TEAM_WORLD), 0); break;
        default: EXPECT_EQUAL(shmem_sync(SHMEM_TEAM_WORLD), 0);
    }
}

static void the_barriers_of_the_world_match_each_other_and_wait_for_all(void) {
    int* arrivals = STATIC_DATA(int, 1);
    for (int round = 1; round <= 200; round++) {
        if (round % 10 == 0 && round / 10 % job.size == job.me) sleep_microseconds(2000);
        shmem_int_atomic_fetch_inc(arrivals, 0);
        synchronise_world(round + job.me * (round / 100));
        const int seen = shmem_int_atomic_fetch(arrivals, 0);
        EXPECT(seen >= round * job.size && seen < (round + 1) * job.size);
    }
}

static void a_team_sync_waits_for_its_members_alone(void) {
    int* arrivals = STATIC_DATA(int, 1);
    long* released = STATIC_DATA(long, 1);
    const int size = (job.size + 1) / 2;
    shmem_team_t evens = split(SHMEM_TEAM_WORLD, 0, 2, size);
    for (int round = 1; evens != SHMEM_TEAM_INVALID && round <= 100; round++) {
        shmem_int_atomic_fetch_inc(arrivals, 0);
        EXPECT_EQUAL(shmem_team_sync(evens), 0);
        EXPECT(shmem_int_atomic_fetch(arrivals, 0) >= round * size);
    }
    for (int pe = 0; job.me == 0 && pe < job.size; pe++)
        put_flag(SHMEM_CTX_DEFAULT, released, 1, pe);
    shmem_long_wait_until(released, SHMEM_CMP_EQ, 1);
    shmem_team_destroy(evens);
}

// A root need not wait for the others, so it can run far ahead of one that is asleep.
static void a_run_of_broadcasts_reaches_a_late_member_in_order(void) {
    long* value = STATIC_DATA(long, 1);
    if (job.me == job.size - 1) sleep_microseconds(20000);
    for (long i = 0; i < 2000; i++) {
        *value = job.me == 0 ? i : -1;
        EXPECT_EQUAL(shmem_long_broadcast(SHMEM_TEAM_WORLD, value, value, 1, 0), 0);
        EXPECT_EQUAL(*value, i);
    }
}

static void sandias_names_for_the_scans_work(void) {
    const int mine = job.me + 1;
    int sum = -1;
    EXPECT_EQUAL(shmemx_int_sum_inscan(SHMEM_TEAM_WORLD, &sum, &mine, 1), 0);
    EXPECT_EQUAL(sum, mine * (mine + 1) / 2);
    EXPECT_EQUAL(shmemx_sum_exscan(SHMEM_TEAM_WORLD, &sum, &mine, 1), 0);
    EXPECT_EQUAL(sum, mine * (mine - 1) / 2);
}

const struct test collectives_tests[] = {
    TEST(every_form_agrees_with_a_serial_result),
    TEST(no_elements_need_no_buffers),
    TEST(the_barriers_of_the_world_match_each_other_and_wait_for_all),
    TEST(a_team_sync_waits_for_its_members_alone),
    TEST(a_run_of_broadcasts_reaches_a_late_member_in_order),
    TEST(sandias_names_for_the_scans_work),
    END_OF_GROUP,
};
