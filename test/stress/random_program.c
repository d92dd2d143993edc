// A random program, checked against a sequential model: random_program SEED OPERATIONS
//
// Time is cut into epochs by barriers. In an epoch each thread of each PE, an actor, owns one
// stripe of every block on every PE, and orders its own accesses with no more than the standard
// asks for. So every PE can work out what all memory must hold, by playing all actors in turn on
// its model.
#include <pthread.h>
#include <stdint.h>

#include "../programs/scenario.h"

enum { THREADS = 2, BLOCKS = 6, TEAMS = 3, MOST_PES = 16, STEPS = 250, LETTER = 300 };
enum { STATIC_WORDS = 4096, MOST_WORDS = 150000, COUNTERS = 4, MOST_READS = 16 };

typedef uint64_t word;

// When a word was last touched, by its actor's count of steps.
struct history {
    long written;
    long read;
};

struct block {
    word* words;
    size_t count;
    word* model[MOST_PES];
    struct history* history[MOST_PES];
};

struct read {
    word* got;
    word* wanted;
    size_t count;
};

struct actor {
    int number;
    bool is_real;
    word random;
    shmem_ctx_t context;
    long now, fenced, completed;
    int reads;
    struct read pending[MOST_READS];
};

static word seed;
static long epoch;
static struct block blocks[BLOCKS];
static shmem_team_t teams[TEAMS];
static word variables[STATIC_WORDS];
static word counters[COUNTERS], counters_model[MOST_PES][COUNTERS];
static word signals, signals_model[MOST_PES];
static word letters[THREADS][LETTER], letter_signals[THREADS];
static long lock, under_lock;

static word draw(word* state) {
    word mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

static size_t below(word* state, size_t limit) { return draw(state) % limit; }

// From 1 to `most`, and each order of magnitude is as likely as any other.
static size_t some(word* state, size_t most) {
    const size_t limit = (size_t)1 << below(state, 64 - (size_t)__builtin_clzl(most) + 1);
    return 1 + below(state, limit < most ? limit : most);
}

static void expect(const word* got, const word* wanted, size_t count, const char* what) {
    for (size_t at = 0; at < count; ++at) {
        if (got[at] == wanted[at]) continue;
        fprintf(stderr, "seed %lu, epoch %ld, PE %d: word %zu of %s is %lx and not %lx\n", seed,
                epoch, me, at, what, got[at], wanted[at]);
        _exit(1);
    }
}

static void complete(struct actor* actor) {
    actor->completed = actor->fenced = actor->now;
    shmem_ctx_quiet(actor->context);
    for (; actor->reads > 0; --actor->reads) {
        const struct read* read = &actor->pending[actor->reads - 1];
        expect(read->got, read->wanted, read->count, "a non-blocking read");
        free(read->got);
    }
}

// Room that lasts until the next quiet, and must then hold the values.
static word* room_for(struct actor* actor, const word* values, size_t count) {
    word* const room = malloc(2 * count * sizeof(word));
    memcpy(room + count, values, count * sizeof(word));
    actor->pending[actor->reads++] = (struct read){room, room + count, count};
    return room;
}

enum access { WRITE, READ, LATE_READ };

static void order(struct actor* actor, struct history* history, size_t count, enum access access) {
    bool needs_quiet = actor->reads == MOST_READS;
    bool needs_fence = false;
    for (size_t at = 0; at < count; ++at) {
        needs_quiet |=
            (access == WRITE ? history[at].read : history[at].written) > actor->completed;
        needs_fence |= access == WRITE && history[at].written > actor->fenced;
    }
    if (needs_quiet) {
        complete(actor);
    } else if (needs_fence) {
        actor->fenced = actor->now;
        shmem_ctx_fence(actor->context);
    }
    ++actor->now;
    for (size_t at = 0; at < count && access != READ; ++at)
        *(access == WRITE ? &history[at].written : &history[at].read) = actor->now;
}

struct target {
    int pe;
    word* words;
    word* model;
    struct history* history;
    size_t count;
};

static struct target choose_target(struct actor* actor) {
    const size_t actors = (size_t)pes * THREADS;
    const struct block* const block = &blocks[below(&actor->random, BLOCKS)];
    const int pe = (int)below(&actor->random, (size_t)pes);
    const size_t stripe = block->count / actors;
    const size_t count =
        some(&actor->random, below(&actor->random, 8) == 0 || stripe < 16 ? stripe : 16);
    const size_t at = (size_t)(actor->number + epoch) % actors * stripe +
                      some(&actor->random, stripe - count + 1) - 1;
    return (struct target){pe, block->words + at, block->model[pe] + at, block->history[pe] + at,
                           count};
}

static void put(struct actor* actor, struct target to) {
    const size_t form = below(&actor->random, 6);
    const size_t stride = form == 0 ? 1 + below(&actor->random, 3) : 1;
    const size_t count = form == 1 ? 1 : (to.count + stride - 1) / stride;
    const word first = draw(&actor->random);
    for (size_t at = 0; at < count; ++at) to.model[at * stride] = first + at;
    if (form >= 4) __atomic_fetch_add(&signals_model[to.pe], first, __ATOMIC_RELAXED);
    if (!actor->is_real) return;

    order(actor, to.history, to.count, WRITE);
    word* const source = malloc(count * sizeof(word));
    for (size_t at = 0; at < count; ++at) source[at] = first + at;
    const word* const kept = form == 3 || form == 5 ? memcpy(room_for(actor, source, count), source,
                                                             count * sizeof(word))
                                                    : NULL;
    shmem_ctx_t context = actor->context;
    const int add = SHMEM_SIGNAL_ADD;
    switch (form) {
        case 0: shmem_iput(context, to.words, source, (ptrdiff_t)stride, 1, count, to.pe); break;
        case 1: shmem_p(context, to.words, first, to.pe); break;
        case 2: shmem_put(context, to.words, source, count, to.pe); break;
        case 3: shmem_put_nbi(context, to.words, kept, count, to.pe); break;
        case 4:
            shmem_put_signal(context, to.words, source, count, &signals, first, add, to.pe);
            break;
        default: shmem_put_signal_nbi(context, to.words, kept, count, &signals, first, add, to.pe);
    }
    explicit_bzero(source, count * sizeof(word));
    free(source);
}

static void get(struct actor* actor, struct target from) {
    const size_t form = below(&actor->random, 5);
    if (!actor->is_real) return;
    order(actor, from.history, from.count, form == 0 ? LATE_READ : READ);
    shmem_ctx_t context = actor->context;
    if (form == 0) {
        shmem_get_nbi(context, room_for(actor, from.model, from.count), from.words, from.count,
                      from.pe);
        return;
    }
    word* const got =
        memcpy(malloc(from.count * sizeof(word)), from.model, from.count * sizeof(word));
    for (size_t at = 0; at < (form > 2 ? 1 : from.count); at += form) got[at] = ~got[at];
    switch (form) {
        case 1: shmem_get(context, got, from.words, from.count, from.pe); break;
        case 2: shmem_iget(context, got, from.words, 2, 2, (from.count + 1) / 2, from.pe); break;
        case 3: *got = shmem_g(context, from.words, from.pe); break;
        default: *got = shmem_atomic_fetch(context, from.words, from.pe);
    }
    expect(got, from.model, from.count, "a read");
    free(got);
}

static void update(struct actor* actor, struct target on) {
    const size_t form = below(&actor->random, 7);
    const word operand = draw(&actor->random);
    const word old = *on.model;
    const word guess = old + operand % 2;
    const word results[] = {operand,      old + operand, old ^ operand,
                            operand,      old + operand, guess == old ? operand : old,
                            old + operand};
    *on.model = results[form];
    if (!actor->is_real) return;
    order(actor, on.history, 1, WRITE);
    shmem_ctx_t context = actor->context;
    word got = old;
    switch (form) {
        case 0: shmem_atomic_set(context, on.words, operand, on.pe); break;
        case 1: shmem_atomic_add(context, on.words, operand, on.pe); break;
        case 2: shmem_atomic_xor(context, on.words, operand, on.pe); break;
        case 3: got = shmem_atomic_swap(context, on.words, operand, on.pe); break;
        case 4: got = shmem_atomic_fetch_add(context, on.words, operand, on.pe); break;
        case 5: got = shmem_atomic_compare_swap(context, on.words, guess, operand, on.pe); break;
        default:
            on.history->read = actor->now;
            shmem_atomic_fetch_add_nbi(context, room_for(actor, &old, 1), on.words, operand, on.pe);
    }
    expect(&got, &old, 1, "what an atomic fetched");
}

// All actors share these words.
static void contend(struct actor* actor, int pe) {
    const size_t at = below(&actor->random, COUNTERS);
    const word operand = draw(&actor->random);
    __atomic_fetch_add(&counters_model[pe][at], operand, __ATOMIC_RELAXED);
    if (actor->is_real) shmem_atomic_add(actor->context, &counters[at], operand, pe);
}

// The letter is read with no barrier, on its signal alone.
static void exchange_letters(const struct actor* actor) {
    const int thread = actor->number % THREADS;
    const word stamp = (word)epoch + 1;
    word text[LETTER];
    for (size_t at = 0; at < LETTER; ++at) text[at] = stamp * LETTER + at;
    shmem_put_signal(actor->context, letters[thread], text, LETTER, &letter_signals[thread], stamp,
                     SHMEM_SIGNAL_SET, next_pe());
    shmem_signal_wait_until(&letter_signals[thread], SHMEM_CMP_EQ, stamp);
    expect(letters[thread], text, LETTER, "a letter");
}

static void* play(void* given) {
    struct actor* const actor = given;
    actor->random = seed << 40 ^ (word)epoch << 8 ^ (word)actor->number;
    actor->now = actor->fenced = actor->completed = epoch * STEPS;
    actor->context = SHMEM_CTX_DEFAULT;
    const long options = (long)below(&actor->random, 3);
    if (actor->is_real && options != 2)
        CHECK(shmem_ctx_create(options * SHMEM_CTX_PRIVATE, &actor->context) == 0);
    for (int step = 0; step < STEPS; ++step) {
        const struct target target = choose_target(actor);
        const size_t kind = below(&actor->random, 8);
        if (kind == 7) {
            contend(actor, target.pe);
        } else {
            (kind < 3 ? put : kind < 5 ? get : update)(actor, target);
        }
    }
    if (!actor->is_real) return NULL;
    exchange_letters(actor);
    complete(actor);
    if (options != 2) shmem_ctx_destroy(actor->context);
    return NULL;
}

static void play_all(void) {
    struct actor own[THREADS];
    pthread_t threads[THREADS];
    for (int thread = 0; thread < THREADS; ++thread) {
        own[thread] = (struct actor){.number = me * THREADS + thread, .is_real = true};
        CHECK(pthread_create(&threads[thread], NULL, play, &own[thread]) == 0);
    }
    for (int number = 0; number < pes * THREADS; ++number) {
        if (number / THREADS != me) play(&(struct actor){.number = number});
    }
    shmem_set_lock(&lock);
    shmem_p(&under_lock, shmem_g(&under_lock, 0) + 1, 0);
    shmem_clear_lock(&lock);
    for (int thread = 0; thread < THREADS; ++thread) pthread_join(threads[thread], NULL);
}

static void resize(struct block* block, word* words, size_t count, size_t kept) {
    CHECK(words != NULL);
    block->words = words;
    block->count = count;
    for (int pe = 0; pe < pes; ++pe) {
        block->model[pe] = realloc(block->model[pe], count * sizeof(word));
        memset(block->model[pe] + kept, 0, (count - kept) * sizeof(word));
        free(block->history[pe]);
        block->history[pe] = calloc(count, sizeof(struct history));
    }
}

static void replace(struct block* block, word* random) {
    const size_t count = (size_t)pes * THREADS + some(random, MOST_WORDS);
    const size_t size = count * sizeof(word);
    const size_t way = below(random, 3);
    const size_t kept = way != 0 ? 0 : count < block->count ? count : block->count;
    if (way != 0) shmem_free(block->words);
    word* const words = way == 0   ? shmem_realloc(block->words, size)
                        : way == 1 ? shmem_calloc(count, sizeof(word))
                                   : shmem_align((size_t)8 << below(random, 14), size);
    resize(block, words, count, kept);
    if (way != 1) memset(words + kept, 0, size - kept * sizeof(word));
}

static void combine_in_a_team(word* random) {
    shmem_team_t* const team = &teams[below(random, TEAMS)];
    const int first = (int)below(random, (size_t)pes);
    const int stride = 1 + (int)below(random, 2);
    const int size = 1 + (int)below(random, (size_t)(pes - 1 - first) / (size_t)stride + 1);
    shmem_team_destroy(*team);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, first, stride, size, NULL, 0, team) == 0);

    const struct block* const from = &blocks[below(random, BLOCKS)];
    const size_t count = some(random, from->count);
    const size_t form = below(random, 3);
    const int root = (int)below(random, (size_t)size);
    const size_t all = form == 0 ? count * (size_t)size : count;
    word* const dest = shmem_malloc(all * sizeof(word));
    word* const wanted = calloc(all, sizeof(word));
    for (int member = 0; member < size; ++member) {
        const word* const given = from->model[first + member * stride];
        for (size_t at = 0; at < count && (form != 1 || member == root); ++at)
            wanted[form == 0 ? (size_t)member * count + at : at] += given[at];
    }
    if (*team != SHMEM_TEAM_INVALID) {
        CHECK((form == 0   ? shmem_fcollect(*team, dest, from->words, count)
               : form == 1 ? shmem_broadcast(*team, dest, from->words, count, root)
                           : shmem_sum_reduce(*team, dest, from->words, count)) == 0);
        expect(dest, wanted, all, "a collective's result");
    }
    free(wanted);
    shmem_free(dest);
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    arguments = argv + 1;
    start();
    CHECK(pes <= MOST_PES);
    word random = seed = number(0);
    const long per_epoch = (long)pes * THREADS * STEPS;
    for (int team = 0; team < TEAMS; ++team) teams[team] = SHMEM_TEAM_INVALID;
    resize(&blocks[0], variables, STATIC_WORDS, 0);
    for (int block = 1; block < BLOCKS; ++block) replace(&blocks[block], &random);

    for (; epoch * per_epoch < (long)number(1); ++epoch) {
        shmem_barrier_all();
        play_all();
        shmem_barrier_all();
        for (const struct block* block = blocks; block < blocks + BLOCKS; ++block)
            expect(block->words, block->model[me], block->count, "a block");
        expect(counters, counters_model[me], COUNTERS, "the counters");
        expect(&signals, &signals_model[me], 1, "the signal");
        CHECK(me != 0 || under_lock == (epoch + 1) * pes);
        combine_in_a_team(&random);
        replace(&blocks[1 + below(&random, BLOCKS - 1)], &random);
    }
    if (me == 0) printf("%ld operations match the model\n", epoch * per_epoch);
    shmem_finalize();
    return 0;
}
