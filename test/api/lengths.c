// Every collective at each length where an algorithm may give way to another.
#include "harness.h"
#include "sampler.h"

static void sweep_powers_of_two(bool standard) {
    const struct sampler sampler = open_sampler();
    const struct members world = open_members(0, 1, job.size);
    uint64_t random = derive(job.seed, standard);
    for (unsigned power = 0; power <= LARGEST_POWER; power++) {
        for (size_t variant = 0; variant < LENGTHS_PER_POWER; variant++) {
            for (size_t nth = 0; nth < COLLECTIVES; nth++) {
                struct trial trial = draw_trial(&sampler, nth, world, draw(&random));
                trial.count = count_near_power(&trial, power, variant);
                trial.placement =
                    standard ? STANDARD : (enum placement)(1 + draw_int(&random, PLACEMENTS - 1));
                run_trial(&trial, job.arena);
            }
        }
    }
    close_members(world);
    close_sampler(sampler);
}

static void around_powers_of_two_in_symmetric_buffers(void) { sweep_powers_of_two(true); }

static void around_powers_of_two_in_any_memory(void) { sweep_powers_of_two(false); }

static void megabytes(void) {
    const struct sampler sampler = open_sampler();
    const struct members world = open_members(0, 1, job.size);
    uint64_t random = job.seed;
    for (size_t i = 0; i < (size_t)2 * COLLECTIVES; i++) {
        struct trial trial = draw_trial(&sampler, i / 2, world, draw(&random));
        trial.count = ((2U << 20U) + draw_below(&random, 2U << 20U)) / trial.form->element->size;
        if (has_block_per_member(trial.form->routine)) trial.count /= (size_t)job.size;
        trial.placement = i % 2 ? ANYWHERE : STANDARD;
        run_trial(&trial, job.arena);
    }
    close_members(world);
    close_sampler(sampler);
}

const struct test lengths_tests[] = {
    TEST(around_powers_of_two_in_symmetric_buffers),
    TEST(around_powers_of_two_in_any_memory),
    TEST(megabytes),
    END_OF_GROUP,
};
