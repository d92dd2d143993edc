// Teams have the members that their splits name, and can be made and destroyed freely.
#include <limits.h>
#include <stdlib.h>

#include "harness.h"

// In world numbers.
struct triplet {
    int start;
    int stride;
    int size;
};

static int number_in(struct triplet triplet, int pe) {
    for (int i = 0; i < triplet.size; i++) {
        if (triplet.start + i * triplet.stride == pe) return i;
    }
    return -1;
}

static void expect_members(shmem_team_t team, struct triplet triplet) {
    describe("start %d, stride %d, size %d", triplet.start, triplet.stride, triplet.size);
    const int me = number_in(triplet, job.me);
    EXPECT_EQUAL(team == SHMEM_TEAM_INVALID, me < 0);
    EXPECT_EQUAL(shmem_team_my_pe(team), me);
    EXPECT_EQUAL(shmem_team_n_pes(team), me < 0 ? -1 : triplet.size);
    if (me < 0) return;

    int* members = allocate((size_t)triplet.size * sizeof *members);
    EXPECT_EQUAL(shmem_int_fcollect(team, members, &job.me, 1), 0);
    for (int i = 0; i < triplet.size; i++) {
        EXPECT_EQUAL(members[i], triplet.start + i * triplet.stride);
        EXPECT_EQUAL(shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD), members[i]);
    }
    for (int pe = -1; pe <= job.size; pe++) {
        EXPECT_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team), number_in(triplet, pe));
    }
    EXPECT_EQUAL(shmem_team_translate_pe(team, -1, SHMEM_TEAM_WORLD), -1);
    EXPECT_EQUAL(shmem_team_translate_pe(team, triplet.size, SHMEM_TEAM_WORLD), -1);
    free(members);
}

static shmem_team_t split_world(struct triplet triplet) {
    return split(SHMEM_TEAM_WORLD, triplet.start, triplet.stride, triplet.size);
}

static struct triplet draw_triplet(uint64_t* random, int parent_size) {
    for (;;) {
        struct triplet triplet;
        triplet.start = draw_int(random, parent_size);
        triplet.stride = draw_int(random, 7) - 3;
        triplet.size = 1 + draw_int(random, parent_size);
        const int last = triplet.start + (triplet.size - 1) * triplet.stride;
        if (triplet.stride != 0 && last >= 0 && last < parent_size) return triplet;
    }
}

static void the_predefined_teams_hold_the_caller(void) {
    expect_members(SHMEM_TEAM_WORLD, (struct triplet){0, 1, job.size});
    const int me = shmem_team_my_pe(SHMEM_TEAM_SHARED);
    EXPECT_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_SHARED, me, SHMEM_TEAM_WORLD), job.me);
    int members = 1;
    EXPECT_EQUAL(shmem_int_sum_reduce(SHMEM_TEAM_SHARED, &members, &members, 1), 0);
    EXPECT_EQUAL(members, shmem_team_n_pes(SHMEM_TEAM_SHARED));

    shmem_team_t alone = split(SHMEM_TEAM_SHARED, 0, 1, 1);
    EXPECT_EQUAL(shmem_team_translate_pe(alone, 0, SHMEM_TEAM_WORLD), me == 0 ? job.me : -1);
    shmem_team_destroy(alone);
}

static void expect_refused(shmem_team_t parent, int start, int stride, int size) {
    describe("start %d, stride %d, size %d", start, stride, size);
    shmem_team_t team = SHMEM_TEAM_WORLD;
    EXPECT(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team) != 0);
    EXPECT(team == SHMEM_TEAM_INVALID);
}

static void every_triplet_gives_its_team_or_is_refused(void) {
    for (int start = 0; start < job.size; start++) {
        for (int stride = -job.size; stride <= job.size; stride++) {
            struct triplet triplet = {start, stride, 1};
            for (int last = start; last >= 0 && last < job.size; last += stride) {
                shmem_team_t team = split_world(triplet);
                expect_members(team, triplet);
                shmem_team_destroy(team);
                triplet.size++;
                if (stride == 0) break;
            }
            expect_refused(SHMEM_TEAM_WORLD, start, stride, triplet.size);
        }
    }
}

static void arguments_that_describe_no_team_are_refused(void) {
    const struct triplet triplets[] = {
        {-1, 1, 1},      {job.size, -1, 1}, {0, 1, 0},       {0, 1, -1},
        {0, INT_MAX, 3}, {0, INT_MIN, 3},   {0, 1, INT_MAX}, {0, 1 << 16, (1 << 16) + 1},
    };
    for (size_t i = 0; i < LENGTH(triplets); i++) {
        expect_refused(SHMEM_TEAM_WORLD, triplets[i].start, triplets[i].stride, triplets[i].size);
    }
    expect_refused(SHMEM_TEAM_INVALID, 0, 1, 1);
    for (int xrange = -1; xrange <= 1; xrange++) {
        shmem_team_t parent = xrange == 1 ? SHMEM_TEAM_INVALID : SHMEM_TEAM_WORLD;
        shmem_team_t row = SHMEM_TEAM_WORLD;
        shmem_team_t column = SHMEM_TEAM_WORLD;
        EXPECT(shmem_team_split_2d(parent, xrange, NULL, 0, &row, NULL, 0, &column) != 0);
        EXPECT(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    }
    EXPECT_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
    EXPECT_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID), -1);
}

static struct triplet within(struct triplet parent, struct triplet child) {
    return (struct triplet){parent.start + child.start * parent.stride,
                            parent.stride * child.stride, child.size};
}

static void nested_splits_count_in_the_parent_and_outlive_it(void) {
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t random = derive(job.seed, round);
        struct triplet members = {job.size - 1, -1, job.size};
        shmem_team_t team = split_world(members);
        for (int depth = 0; depth < 4 && team != SHMEM_TEAM_INVALID; depth++) {
            const struct triplet part = draw_triplet(&random, members.size);
            shmem_team_t parent = team;
            team = split(parent, part.start, part.stride, part.size);
            EXPECT_EQUAL(shmem_team_translate_pe(team, 0, parent),
                         team == SHMEM_TEAM_INVALID ? -1 : part.start);
            shmem_team_destroy(parent);
            members = within(members, part);
            expect_members(team, members);
        }
        shmem_team_destroy(team);
    }
}

static void expect_rows_and_columns(shmem_team_t parent, struct triplet members, int xrange) {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    EXPECT_EQUAL(shmem_team_split_2d(parent, xrange, NULL, 0, &row, NULL, 0, &column), 0);
    const int width = xrange < members.size ? xrange : members.size;
    const int me = shmem_team_my_pe(parent);
    const int x = me % width;
    const int rest = members.size - (me - x);
    const int height = (members.size - x + width - 1) / width;
    expect_members(row, within(members, (struct triplet){me - x, 1, rest < width ? rest : width}));
    expect_members(column, within(members, (struct triplet){x, width, height}));
    for (int i = 0; i < shmem_team_n_pes(row); i++) {
        EXPECT_EQUAL(shmem_team_translate_pe(row, i, column), i == x ? me / width : -1);
    }
    shmem_team_destroy(row);
    shmem_team_destroy(column);
}

static void a_2d_split_gives_rows_and_columns(void) {
    const struct triplet parents[] = {{0, 1, job.size}, {job.size - 1, -2, (job.size + 1) / 2}};
    for (size_t i = 0; i < LENGTH(parents); i++) {
        shmem_team_t parent = split_world(parents[i]);
        if (parent == SHMEM_TEAM_INVALID) continue;
        for (int xrange = 1; xrange <= parents[i].size + 1; xrange++) {
            expect_rows_and_columns(parent, parents[i], xrange);
        }
        expect_rows_and_columns(parent, parents[i], INT_MAX);
        shmem_team_destroy(parent);
    }
}

static int configured_contexts(shmem_team_t team, long mask) {
    shmem_team_config_t config = {-1};
    EXPECT_EQUAL(shmem_team_get_config(team, mask, &config), 0);
    return config.num_contexts;
}

static void a_team_remembers_the_masked_part_of_its_configuration(void) {
    const long mask = SHMEM_TEAM_NUM_CONTEXTS;
    shmem_team_config_t three = {3};
    const shmem_team_config_t five = {5};
    shmem_team_t teams[4];
    shmem_team_t world = SHMEM_TEAM_WORLD;
    EXPECT_EQUAL(shmem_team_split_strided(world, 0, 1, job.size, &three, mask, &teams[0]), 0);
    EXPECT_EQUAL(shmem_team_split_strided(world, 0, 1, job.size, &three, 0, &teams[1]), 0);
    EXPECT_EQUAL(shmem_team_split_2d(world, 2, &three, mask, &teams[2], &five, mask, &teams[3]), 0);
    const int expected[] = {3, 0, 3, 5};
    for (size_t i = 0; i < LENGTH(teams); i++) {
        EXPECT_EQUAL(configured_contexts(teams[i], mask), expected[i]);
        EXPECT_EQUAL(configured_contexts(teams[i], 0), -1);
        EXPECT_EQUAL(shmem_team_get_config(teams[i], 0, NULL), 0);
        shmem_team_destroy(teams[i]);
    }
    EXPECT(configured_contexts(world, mask) >= 0);
    EXPECT(shmem_team_get_config(SHMEM_TEAM_INVALID, mask, &three) != 0);
    EXPECT_EQUAL(three.num_contexts, 3);
}

// Each PE is in different teams, so whatever the library hands out to them fragments.
static void dozens_of_teams_come_and_go_in_any_order(void) {
    struct triplet triplets[60];
    shmem_team_t teams[LENGTH(triplets)];
    uint64_t random = job.seed;
    for (size_t step = 0; step < 5 * LENGTH(teams); step++) {
        const size_t i = step < LENGTH(teams) ? step : draw_below(&random, LENGTH(teams));
        if (step >= LENGTH(teams)) {
            expect_members(teams[i], triplets[i]);
            shmem_team_destroy(teams[i]);
        }
        triplets[i] = draw_triplet(&random, job.size);
        teams[i] = split_world(triplets[i]);
    }
    for (size_t i = 0; i < LENGTH(teams); i++) {
        expect_members(teams[i], triplets[i]);
        shmem_team_destroy(teams[i]);
    }
}

// After a broadcast, the root can destroy the team while the others are still reading.
static void thousands_of_teams_in_turn_leave_nothing_behind(void) {
    uint64_t random = job.seed;
    for (int cycle = 0; cycle < 2000; cycle++) {
        const struct triplet triplet = draw_triplet(&random, job.size);
        shmem_team_t team = split_world(triplet);
        if (team == SHMEM_TEAM_INVALID) continue;
        int value = job.me == triplet.start ? cycle : -1;
        EXPECT_EQUAL(shmem_int_broadcast(team, &value, &value, 1, 0), 0);
        EXPECT_EQUAL(value, cycle);
        shmem_team_destroy(team);
    }
}

static void teams_of_some_pes_leave_the_heap_symmetric(void) {
    shmem_team_t first = split(SHMEM_TEAM_WORLD, 0, 1, 1);
    shmem_team_t second = first == SHMEM_TEAM_INVALID ? first : split(first, 0, 1, 1);
    int* word = allocate_symmetric(sizeof *word);
    shmem_int_p(word, job.me + 1, job.right);
    shmem_barrier_all();
    EXPECT_EQUAL(*word, job.left + 1);
    shmem_team_destroy(first);
    shmem_team_destroy(second);
    shmem_free(word);
}

const struct test teams_tests[] = {
    TEST(the_predefined_teams_hold_the_caller),
    TEST(every_triplet_gives_its_team_or_is_refused),
    TEST(arguments_that_describe_no_team_are_refused),
    TEST(nested_splits_count_in_the_parent_and_outlive_it),
    TEST(a_2d_split_gives_rows_and_columns),
    TEST(a_team_remembers_the_masked_part_of_its_configuration),
    TEST(dozens_of_teams_come_and_go_in_any_order),
    TEST(thousands_of_teams_in_turn_leave_nothing_behind),
    TEST(teams_of_some_pes_leave_the_heap_symmetric),
    END_OF_GROUP,
};
