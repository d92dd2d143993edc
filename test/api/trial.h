// One call of a collective, compared with what a serial program computes.
#pragma once

#include "buffers.h"
#include "forms.h"

struct members {
    shmem_team_t team;      // SHMEM_TEAM_INVALID on the other PEs
    struct active_set set;  // the same PEs; without a pSync if they are no active set
};

// Collective over the world. The members have a pSync if the stride allows it.
struct members open_members(int start, int stride, int size);
void close_members(struct members members);
void expect_psync_restored(const long* psync);

enum placement {
    STANDARD,       // the same symmetric addresses on every member
    ONE_PRIVATE,    // the same, but for one buffer of one member
    ANY_SYMMETRIC,  // each member chooses, and offsets differ
    ANYWHERE,
    PLACEMENTS,
};

// All members give the same values. The seed decides the rest: data, root, strides, places,
// alignments, and whether the call is in place.
struct trial {
    const struct form* form;
    struct members members;
    size_t count;  // the routine's own; the largest, where members give different ones
    enum placement placement;
    uint64_t seed;
    bool skewed;  // some members arrive late
};

// It does nothing on other PEs. On a team it adds no synchronisation to the collective's own.
void run_trial(const struct trial* trial, struct arena arena);

// Whether the buffers hold `count` elements for each member.
bool has_block_per_member(enum routine routine);
