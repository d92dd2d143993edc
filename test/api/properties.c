// Random collectives on random teams agree with a serial result. A round tries each collective.
#include "harness.h"
#include "sampler.h"

static struct members open_random_members(uint64_t* random) {
    const int step = 1 + draw_int(random, 3);
    const int most = (job.size + step - 1) / step;
    const int size = most - draw_int(random, (most + 1) / 2);
    const int lowest = draw_int(random, job.size - (size - 1) * step);
    return draw_int(random, 3) == 0 ? open_members(lowest + (size - 1) * step, -step, size)
                                    : open_members(lowest, step, size);
}

static void run_round(const struct sampler* sampler, struct members members, uint64_t random) {
    for (size_t nth = 0; nth < COLLECTIVES; nth++) {
        const struct trial trial = draw_trial(sampler, nth, members, draw(&random));
        run_trial(&trial, job.arena);
    }
}

static void on_the_predefined_teams(void) {
    const struct sampler sampler = open_sampler();
    for (int round = 0; round < job.rounds; round++) {
        shmem_team_t team = round % 4 == 3 ? SHMEM_TEAM_SHARED : SHMEM_TEAM_WORLD;
        const struct members members = {team, {.size = shmem_team_n_pes(team)}};
        run_round(&sampler, members, derive(job.seed, (uint64_t)round));
    }
    close_sampler(sampler);
}

static void on_teams_of_any_shape(void) {
    const struct sampler sampler = open_sampler();
    uint64_t random = job.seed;
    for (int round = 0; round < job.rounds; round++) {
        const struct members members = open_random_members(&random);
        run_round(&sampler, members, draw(&random));
        close_members(members);
    }
    close_sampler(sampler);
}

static void back_to_back_on_overlapping_teams_with_late_members(void) {
    const struct sampler sampler = open_sampler();
    uint64_t random = derive(job.seed, 1);
    struct members teams[5] = {open_members(0, 1, job.size)};
    for (size_t i = 1; i < LENGTH(teams); i++) teams[i] = open_random_members(&random);
    for (int i = 0; i < job.rounds * COLLECTIVES; i++) {
        const struct members members = teams[draw_below(&random, LENGTH(teams))];
        const size_t nth = draw_below(&random, COLLECTIVES);
        struct trial trial = draw_trial(&sampler, nth, members, draw(&random));
        trial.skewed = true;
        run_trial(&trial, job.arena);
    }
    for (size_t i = 0; i < LENGTH(teams); i++) close_members(teams[i]);
    close_sampler(sampler);
}

const struct test properties_tests[] = {
    TEST(on_the_predefined_teams),
    TEST(on_teams_of_any_shape),
    TEST(back_to_back_on_overlapping_teams_with_late_members),
    END_OF_GROUP,
};
