// Runs a trial: lays out the buffers, predicts the result, makes the call and compares.
#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "reference.h"

// Sources repeat after this many elements, which keeps long ones cheap. It is prime, so a block
// that lands in the wrong place shows.
enum { PERIOD = 127, STACK_BYTES = 128 << 10 };

struct plan {
    const struct trial* trial;
    const struct element* element;
    enum routine routine;
    int me;
    int size;
    int root;
    size_t dest_stride;
    size_t source_stride;
    bool in_place;
    bool packed_dest;  // ALLTOALL_COUNTS gets no offsets
    bool packed_source;
    unsigned char* periods;  // one for each member
};

// Where the elements that one member gives to another lie.
struct piece {
    size_t count;
    size_t source_offset;
};

struct members open_members(int start, int stride, int size) {
    struct members members = {split(SHMEM_TEAM_WORLD, start, stride, size), {start, 0, size, NULL}};
    if (stride <= 0 || __builtin_popcount((unsigned)stride) != 1) return members;
    members.set.log_stride = __builtin_ctz((unsigned)stride);
    members.set.psync = allocate_symmetric(SHMEM_SYNC_SIZE * sizeof(long));
    return members;
}

void close_members(struct members members) {
    shmem_team_destroy(members.team);
    shmem_free(members.set.psync);
}

void expect_psync_restored(const long* psync) {
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) EXPECT_EQUAL(psync[i], SHMEM_SYNC_VALUE);
}

bool has_block_per_member(enum routine routine) {
    return (routine >= COLLECT && routine <= ALLTOALL_COUNTS) || routine == REDUCE_SCATTER;
}

static size_t period_bytes(const struct plan* plan) { return PERIOD * plan->element->size; }

static struct plan make_plan(const struct trial* trial, uint64_t* random) {
    const enum routine routine = trial->form->routine;
    struct plan plan = {.trial = trial, .element = trial->form->element, .routine = routine};
    plan.me = shmem_team_my_pe(trial->members.team);
    plan.size = shmem_team_n_pes(trial->members.team);
    plan.root = draw_int(random, plan.size);
    plan.dest_stride = routine == ALLTOALLS ? 1 + draw_below(random, 3) : 1;
    plan.source_stride = routine == ALLTOALLS ? 1 + draw_below(random, 3) : 1;
    plan.in_place = (routine == BROADCAST || routine == REDUCE || routine >= INSCAN) &&
                    draw_int(random, 3) == 0;
    plan.packed_dest = routine != ALLTOALL_COUNTS || draw_int(random, 2);
    plan.packed_source = routine != ALLTOALL_COUNTS || draw_int(random, 2);

    plan.periods = allocate((size_t)plan.size * period_bytes(&plan));
    if (routine < REDUCE) {
        fill_with_noise(plan.periods, (size_t)plan.size * period_bytes(&plan), draw(random));
        return plan;
    }
    const size_t used = trial->count * (routine == REDUCE_SCATTER ? (size_t)plan.size : 1);
    for (int member = 0; member < plan.size; member++) {
        unsigned char* period = plan.periods + (size_t)member * period_bytes(&plan);
        for (size_t i = 0; i < PERIOD && i < used; i++) {
            draw_operand(plan.element, trial->form->op, member, random,
                         period + i * plan.element->size);
        }
    }
    return plan;
}

// Messages go both ways between the members of a pair. A member may be left over.
static int partner(const struct plan* plan) {
    return (plan->root + plan->size - plan->me) % plan->size;
}

static size_t uneven_count(const struct plan* plan, int from, int to) {
    uint64_t random = derive(derive(plan->trial->seed, (uint64_t)from), (uint64_t)to);
    const size_t counts[] = {0, plan->trial->count, plan->trial->count,
                             draw_below(&random, plan->trial->count + 1)};
    return counts[draw_below(&random, LENGTH(counts))];
}

// Blocks with offsets lie in reverse order, with gaps.
static size_t scattered_offset(const struct plan* plan, int member) {
    return (size_t)(plan->size - 1 - member) * (plan->trial->count + 1);
}

static struct piece piece_between(const struct plan* plan, int from, int to) {
    const size_t count = plan->trial->count;
    struct piece piece = {count, 0};
    switch (plan->routine) {
        case BROADCAST: return (struct piece){from == plan->root ? count : 0, 0};
        case COLLECT: return (struct piece){uneven_count(plan, from, 0), 0};
        case GATHER: return (struct piece){to == plan->root ? count : 0, 0};
        case SCATTER: return (struct piece){from == plan->root ? count : 0, (size_t)to * count};
        case MESSAGE:
            return (struct piece){from != to && (from + to) % plan->size == plan->root ? count : 0,
                                  0};
        case ALLTOALL:
        case ALLTOALLS:
        case REDUCE_SCATTER: return (struct piece){count, (size_t)to * count};
        case ALLTOALL_COUNTS:
            piece.count = uneven_count(plan, from, to);
            for (int i = 0; i < to; i++) piece.source_offset += uneven_count(plan, from, i);
            if (!plan->packed_source) piece.source_offset = scattered_offset(plan, to);
            return piece;
        default: return piece;
    }
}

// This member's side of the exchange, in elements. The arrays have an entry for each member.
struct layout {
    size_t* dest_counts;
    size_t* dest_offsets;
    size_t* source_counts;
    size_t* source_offsets;
    size_t dest_length;
    size_t source_length;
};

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static struct layout make_layout(const struct plan* plan) {
    const size_t size = (size_t)plan->size;
    size_t* arrays = allocate(4 * size * sizeof *arrays);
    struct layout layout = {arrays, arrays + size, arrays + 2 * size, arrays + 3 * size, 0, 0};
    for (int peer = 0; peer < plan->size; peer++) {
        const struct piece out = piece_between(plan, plan->me, peer);
        layout.source_counts[peer] = out.count;
        layout.source_offsets[peer] = out.source_offset;
        if (out.count > 0) {
            layout.source_length = larger(layout.source_length, out.source_offset + out.count);
        }
        layout.dest_counts[peer] = piece_between(plan, peer, plan->me).count;
        if (plan->routine < REDUCE) {
            layout.dest_offsets[peer] =
                plan->packed_dest ? layout.dest_length : scattered_offset(plan, peer);
        }
        layout.dest_length =
            larger(layout.dest_length, layout.dest_offsets[peer] + layout.dest_counts[peer]);
    }
    if (plan->routine == BROADCAST) layout.source_length = plan->trial->count;
    return layout;
}

// Writes the elements of a repeating sequence that the piece names.
static void write_sequence(const struct plan* plan, unsigned char* to, size_t stride,
                           const unsigned char* period, struct piece piece) {
    const size_t size = plan->element->size;
    size_t phase = piece.source_offset % PERIOD;
    for (size_t done = 0; done < piece.count;) {
        size_t run = stride == 1 ? PERIOD - phase : 1;
        if (run > piece.count - done) run = piece.count - done;
        memcpy(to + done * stride * size, period + phase * size, run * size);
        done += run;
        phase = (phase + run) % PERIOD;
    }
}

static void predict_reduction(const struct plan* plan, unsigned char* dest) {
    const struct piece piece = piece_between(plan, plan->me, plan->me);
    int operands = plan->size;
    if (plan->routine >= INSCAN) operands = plan->me + (plan->routine == INSCAN);
    unsigned char results[PERIOD * LARGEST_ELEMENT];
    for (size_t i = 0; i < PERIOD && i < piece.count; i++) {
        const size_t at = (piece.source_offset + i) % PERIOD * plan->element->size;
        reduce_serially(plan->element, plan->trial->form->op, results + at, plan->periods + at,
                        period_bytes(plan), operands);
    }
    write_sequence(plan, dest, 1, results, piece);
    normalise(plan->element, dest, piece.count);
}

// Turns what dest holds before the call into what it must hold afterwards.
static void predict(const struct plan* plan, const struct layout* layout, unsigned char* dest) {
    if (plan->routine >= REDUCE) {
        predict_reduction(plan, dest);
        return;
    }
    if (plan->routine == BROADCAST && has(plan->trial->form, ON_ACTIVE_SET) &&
        plan->me == plan->root) {
        return;
    }
    for (int from = 0; from < plan->size; from++) {
        const size_t offset = layout->dest_offsets[from] * plan->dest_stride * plan->element->size;
        write_sequence(plan, dest + offset, plan->dest_stride,
                       plan->periods + (size_t)from * period_bytes(plan),
                       piece_between(plan, from, plan->me));
    }
}

enum role { DEST_ROLE, SOURCE_ROLE };

static struct buffer place_buffer(const struct plan* plan, struct arena arena, enum role role,
                                  size_t length) {
    const enum placement placement = plan->trial->placement;
    uint64_t shared = derive(plan->trial->seed, PLACEMENTS);
    const bool odd_one = draw_int(&shared, 2 * plan->size) == 2 * plan->me + (int)role;
    uint64_t random = derive(shared, role);
    if (placement >= ANY_SYMMETRIC) random = derive(random, (uint64_t)plan->me);
    int place = draw_int(&random, placement == ANYWHERE ? PLACES : SYMMETRIC_PLACES);
    if (placement == ONE_PRIVATE && odd_one) place += SYMMETRIC_PLACES;
    const size_t offset =
        draw_int(&random, 3) == 0 ? 0 : draw_below(&random, 64) * alignment_of(plan->element);
    return open_buffer(arena_part(arena, role, 2), (enum place)place, length * plan->element->size,
                       offset);
}

static void exchange_messages(const struct plan* plan, struct call* call) {
    call->pe = partner(plan);
    if (call->pe == plan->me) return;
    for (int turn = 0; turn < 2; turn++) {
        call->sending = (turn == 0) == (plan->me < call->pe);
        plan->trial->form->invoke(call);
        EXPECT_EQUAL(call->result, 0);
    }
}

static void make_call(const struct plan* plan, const struct layout* layout, struct buffer dest,
                      struct buffer source) {
    const struct trial* trial = plan->trial;
    // Isomem documents that it leaves pWrk alone, so the least length serves every count.
    long double* work = STATIC_DATA(long double, SHMEM_REDUCE_MIN_WRKDATA_SIZE);
    struct call call = {
        .team = trial->members.team,
        .set = trial->members.set,
        .dest = dest.bytes > 0 ? dest.data : NULL,
        .source = source.bytes > 0 ? source.data : NULL,
        .work = work,
        .count = plan->routine == COLLECT ? layout->source_length : trial->count,
        .dest_stride = (ptrdiff_t)plan->dest_stride,
        .source_stride = (ptrdiff_t)plan->source_stride,
        .pe = plan->root,
        .dest_counts = layout->dest_counts,
        .dest_offsets = plan->packed_dest ? NULL : layout->dest_offsets,
        .source_counts = layout->source_counts,
        .source_offsets = plan->packed_source ? NULL : layout->source_offsets,
    };
    if (plan->routine == MESSAGE) {
        exchange_messages(plan, &call);
    } else {
        trial->form->invoke(&call);
        EXPECT_EQUAL(call.result, 0);
    }
}

static unsigned char* copy_of(struct buffer buffer) {
    return memcpy(allocate(buffer.bytes), buffer.data, buffer.bytes);
}

static void describe_trial(const struct plan* plan, struct buffer dest, struct buffer source) {
    describe("%s, member %d of %d, count %zu, root %d, placement %d, %s to %s%s",
             plan->trial->form->name, plan->me, plan->size, plan->trial->count, plan->root,
             plan->trial->placement, place_names[source.place], place_names[dest.place],
             plan->in_place ? " in place" : "");
}

static void run_plan(const struct plan* plan, struct arena arena, uint64_t own_random) {
    const struct layout layout = make_layout(plan);
    const struct buffer dest =
        place_buffer(plan, arena, DEST_ROLE, layout.dest_length * plan->dest_stride);
    const struct buffer source =
        plan->in_place
            ? dest
            : place_buffer(plan, arena, SOURCE_ROLE, layout.source_length * plan->source_stride);
    describe_trial(plan, dest, source);

    // A late member shows whether the others read its source or write its dest too early.
    if (plan->trial->skewed && draw_int(&own_random, plan->size + 1) == 0) {
        sleep_microseconds(draw_int(&own_random, 1000));
    }
    memset(dest.data, UNTOUCHED, dest.bytes);
    write_sequence(plan, source.data, plan->source_stride,
                   plan->periods + (size_t)plan->me * period_bytes(plan),
                   (struct piece){layout.source_length, 0});
    unsigned char* expected = copy_of(dest);
    predict(plan, &layout, expected);
    const bool overwrite = !plan->in_place && draw_int(&own_random, 2);
    unsigned char* source_before = overwrite || plan->in_place ? NULL : copy_of(source);

    make_call(plan, &layout, dest, source);
    if (overwrite) memset(source.data, 0, source.bytes);
    if (plan->routine >= REDUCE) normalise(plan->element, dest.data, layout.dest_length);
    EXPECT_BYTES(dest.data, expected, dest.bytes);
    memset(dest.data, 0, dest.bytes);  // nobody may still be reading the result either
    if (source_before != NULL) EXPECT_BYTES(source.data, source_before, source.bytes);

    if (!plan->in_place) close_buffer(source);
    close_buffer(dest);
    free(source_before);
    free(expected);
    free(layout.dest_counts);
}

void run_trial(const struct trial* trial, struct arena arena) {
    if (trial->members.team == SHMEM_TEAM_INVALID) return;
    _Alignas(GUARD_BYTES) unsigned char stack[STACK_BYTES];
    arena.spaces[ON_STACK] = (struct space){stack, sizeof stack};
    uint64_t random = trial->seed;
    const struct plan plan = make_plan(trial, &random);
    run_plan(&plan, arena, derive(random, (uint64_t)plan.me));
    free(plan.periods);
    if (has(trial->form, ON_ACTIVE_SET)) {
        expect_psync_restored(trial->members.set.psync);
        // The standard allows no new use of a pSync while any member is in the last.
        shmem_team_sync(trial->members.team);
    }
}
