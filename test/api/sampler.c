// Random trials.
#include "sampler.h"

#include <stdlib.h>

#include "harness.h"

// It keeps large teams quick.
enum { LARGEST_BUFFER = 2 << 20 };

struct sampler open_sampler(void) {
    struct sampler sampler;
    for (int i = 0; i < COLLECTIVES; i++) {
        const enum routine routine = (enum routine)(BROADCAST + i);
        sampler.forms[i] = find_forms(routine, routine);
    }
    return sampler;
}

void close_sampler(struct sampler sampler) {
    for (int i = 0; i < COLLECTIVES; i++) free(sampler.forms[i].at);
}

size_t count_near_power(const struct trial* trial, unsigned power, size_t variant) {
    const size_t members = (size_t)trial->members.set.size;
    size_t bytes = (size_t)1 << power;
    if (variant >= LENGTHS_PER_POWER / 2 ||
        (has_block_per_member(trial->form->routine) && bytes * members > LARGEST_BUFFER)) {
        bytes /= members;
    }
    const size_t above = bytes / trial->form->element->size + 1;
    const size_t back = variant % (LENGTHS_PER_POWER / 2);
    return above > back ? above - back : 0;
}

struct trial draw_trial(const struct sampler* sampler, size_t nth, struct members members,
                        uint64_t seed) {
    const struct forms forms = sampler->forms[nth];
    struct trial trial = {.members = members};
    // Active sets have few forms, so they get several chances.
    for (int chance = 0; chance < 8; chance++) {
        trial.form = forms.at[draw_below(&seed, forms.count)];
        if (has(trial.form, ON_ACTIVE_SET)) break;
    }
    while (has(trial.form, ON_ACTIVE_SET) && members.set.psync == NULL) {
        trial.form = forms.at[draw_below(&seed, forms.count)];
    }
    const unsigned power = (unsigned)draw_int(&seed, LARGEST_POWER + 1);
    trial.count = count_near_power(&trial, power, draw_below(&seed, LENGTHS_PER_POWER));
    if (draw_int(&seed, 3) == 0) trial.count -= draw_below(&seed, trial.count / 2 + 1);
    trial.placement = (enum placement)draw_int(&seed, PLACEMENTS);
    trial.seed = draw(&seed);
    return trial;
}
