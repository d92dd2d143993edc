// The collectives of old: any triplet, no call from other PEs, and no state outside pSync.
#include <stdlib.h>

#include "harness.h"
#include "trial.h"

static void barrier_on(struct active_set set) {
    shmem_barrier(set.start, set.log_stride, set.size, set.psync);
}

static void sync_on(struct active_set set) {
    shmem_sync(set.start, set.log_stride, set.size, set.psync);
}

static void for_each_active_set(void (*visit)(struct members, uint64_t seed)) {
    uint64_t random = job.seed;
    for (int stride = 1; stride <= job.size; stride *= 2) {
        for (int start = 0; start < job.size; start++) {
            for (int size = 1; start + (size - 1) * stride < job.size; size++) {
                describe("start %d, stride %d, size %d", start, stride, size);
                const struct members members = open_members(start, stride, size);
                const uint64_t seed = draw(&random);
                if (members.team != SHMEM_TEAM_INVALID) visit(members, seed);
                shmem_barrier_all();
                expect_psync_restored(members.set.psync);
                close_members(members);
            }
        }
    }
}

// Barriers and syncs may use one pSync again at once.
static void count_between_barriers(struct members members, uint64_t seed) {
    long* arrivals = STATIC_DATA(long, 1);
    const struct active_set set = members.set;
    const long base = (long)(seed % 1000);
    *arrivals = base;
    sync_on(set);
    shmem_team_sync(members.team);
    for (long round = 1; round <= 10; round++) {
        shmem_long_atomic_inc(arrivals, set.start);
        barrier_on(set);
        EXPECT(shmem_long_atomic_fetch(arrivals, set.start) >= base + round * set.size);
    }
    shmem_team_sync(members.team);
    for (long round = 11; round <= 20; round++) {
        shmem_long_atomic_fetch_inc(arrivals, set.start);
        sync_on(set);
        EXPECT(shmem_long_atomic_fetch(arrivals, set.start) >= base + round * set.size);
    }
    expect_psync_restored(set.psync);
}

static void barriers_work_on_every_triplet(void) { for_each_active_set(count_between_barriers); }

static void try_some_forms(struct members members, uint64_t seed) {
    const struct forms forms = find_forms(BROADCAST, REDUCE);
    for (size_t i = 0; i < forms.count; i++) {
        struct trial trial = {.form = forms.at[i], .members = members};
        if (!has(trial.form, ON_ACTIVE_SET)) continue;
        if (draw_int(&seed, trial.form->routine == REDUCE ? 16 : 2) != 0) continue;
        trial.count = (size_t)1 << draw_below(&seed, 13);
        trial.count = draw_below(&seed, trial.count + 1);
        trial.seed = draw(&seed);
        run_trial(&trial, job.arena);
    }
    free(forms.at);
}

static void data_collectives_work_on_every_triplet(void) { for_each_active_set(try_some_forms); }

static long sum_over_world(long value, long* psync) {
    long* source = STATIC_DATA(long, 1);
    long* dest = STATIC_DATA(long, 1);
    long* work = STATIC_DATA(long, SHMEM_REDUCE_MIN_WRKDATA_SIZE);
    *source = value;
    shmem_long_sum_to_all(dest, source, 1, 0, 0, job.size, work, psync);
    return *dest;
}

static void two_psyncs_in_turn_need_no_barrier(void) {
    long(*psyncs)[SHMEM_REDUCE_SYNC_SIZE] = STATIC_DATA(long[SHMEM_REDUCE_SYNC_SIZE], 2);
    for (long i = 0; i < 500; i++) EXPECT_EQUAL(sum_over_world(i, psyncs[i % 2]), i * job.size);
}

// The root of the broadcasts can be many arrays ahead of the others.
static void hundreds_of_psyncs_are_independent(void) {
    enum { ARRAYS = 400 };
    long(*psyncs)[SHMEM_SYNC_SIZE] = allocate_symmetric(ARRAYS * sizeof *psyncs);
    long* sources = STATIC_DATA(long, ARRAYS);
    long* dests = STATIC_DATA(long, ARRAYS);
    for (long i = 0; i < ARRAYS; i++) EXPECT_EQUAL(sum_over_world(i, psyncs[i]), i * job.size);
    shmem_barrier_all();
    for (long i = 0; i < ARRAYS; i++) {
        sources[i] = i + 1 + job.me;
        shmem_broadcast64(&dests[i], &sources[i], 1, 0, 0, 0, job.size, psyncs[i]);
        EXPECT_EQUAL(dests[i], job.me == 0 ? 0 : i + 1);
        expect_psync_restored(psyncs[i]);
    }
    shmem_free(psyncs);
}

static void disjoint_sets_share_a_psync_that_other_sets_had_before(void) {
    long* psync = STATIC_DATA(long, SHMEM_BARRIER_SYNC_SIZE);
    long* word = STATIC_DATA(long, 1);
    for (long round = 0; round < 30; round++) {
        const int log_stride = (int)(round % 3);
        const int stride = 1 << log_stride;
        const int start = job.me % stride;
        const int size = (job.size - start + stride - 1) / stride;
        shmem_long_p(word, round, job.me + stride < job.size ? job.me + stride : start);
        barrier_on((struct active_set){start, log_stride, size, psync});
        EXPECT_EQUAL(*word, round);
        expect_psync_restored(psync);
        shmem_barrier_all();
    }
}

const struct test active_sets_tests[] = {
    TEST(barriers_work_on_every_triplet),
    TEST(data_collectives_work_on_every_triplet),
    TEST(two_psyncs_in_turn_need_no_barrier),
    TEST(hundreds_of_psyncs_are_independent),
    TEST(disjoint_sets_share_a_psync_that_other_sets_had_before),
    END_OF_GROUP,
};
