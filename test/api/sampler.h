// Draws the forms and lengths of random trials.
#pragma once

#include "trial.h"

enum { COLLECTIVES = EXSCAN - BROADCAST + 1, LARGEST_POWER = 18, LENGTHS_PER_POWER = 6 };

struct sampler {
    struct forms forms[COLLECTIVES];
};

struct sampler open_sampler(void);
void close_sampler(struct sampler sampler);

// A trial of the nth collective, with a count near a power of two. What it is depends on the
// seed and the number of members alone.
struct trial draw_trial(const struct sampler* sampler, size_t nth, struct members members,
                        uint64_t seed);

// The counts at and beside 2^power bytes, for one member's block and for the blocks of all.
size_t count_near_power(const struct trial* trial, unsigned power, size_t variant);
