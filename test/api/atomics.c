// Atomic operations compute the right value, touch one word, and exclude each other.
#include <stdlib.h>

#include "forms.h"
#include "harness.h"
#include "routes.h"

enum { UPDATES = 500 };

// The word in the middle is the operand, and the rest is guard.
struct cell {
    _Alignas(uint64_t) unsigned char bytes[3 * sizeof(uint64_t)];
};

struct operands {
    size_t offset;
    struct cell word;
    struct cell value;
    struct cell condition;
    struct cell fetched;
};

// Of the operation that targets `pe`.
static struct operands plan_operands(const struct form* form, uint64_t random, int pe) {
    struct operands operands;
    const size_t size = form->element->size;
    random = derive(random, (uint64_t)pe);
    fill_with_noise(&operands, sizeof operands, draw(&random));
    operands.offset = sizeof(uint64_t) + draw_below(&random, 2) * (sizeof(uint64_t) - size);
    if (form->routine == INCREMENT && draw_int(&random, 2)) {
        // The carry must cross the whole word and stop there.
        store_integer(form->element, operands.word.bytes + operands.offset, -1);
    }
    operands.condition = operands.word;
    if (draw_int(&random, 2)) {
        operands.condition.bytes[operands.offset + draw_below(&random, size)]++;
    }
    return operands;
}

static wide_t updated(const struct form* form, const struct operands* operands) {
    const wide_t word = load_integer(form->element, operands->word.bytes + operands->offset);
    const wide_t value = load_integer(form->element, operands->value.bytes + operands->offset);
    const wide_t condition =
        load_integer(form->element, operands->condition.bytes + operands->offset);
    switch (form->routine) {
        case SET: return value;
        case COMPARE_SWAP: return word == condition ? value : word;
        case INCREMENT: return word + 1;
        case ADD: return word + value;
        case AND: return word & value;
        case OR: return word | value;
        case XOR: return word ^ value;
        default: return word;
    }
}

static void issue(const struct form* form, const struct route* route, struct cell* cell,
                  struct operands operands) {
    const size_t offset = operands.offset;
    struct cell expected = operands.fetched;
    struct call call = {.ctx = route->ctx,
                        .pe = has(form, HAS_CONTEXT) ? route->right : job.right,
                        .dest = cell->bytes + offset,
                        .source = operands.value.bytes + offset,
                        .condition = operands.condition.bytes + offset,
                        .fetched = operands.fetched.bytes + offset};
    form->invoke(&call);
    if (has(form, NONBLOCKING)) quiet_route(route);
    if (has(form, FETCHES)) {
        store_integer(form->element, expected.bytes + offset,
                      load_integer(form->element, operands.word.bytes + offset));
    }
    EXPECT_BYTES(&operands.fetched, &expected, sizeof expected);
}

static void update_with_every_form(const struct route* route) {
    const struct forms forms = find_forms(FETCH, XOR);
    struct cell* cells = (struct cell*)route->memory;
    for (size_t i = 0; i < forms.count; i++) {
        cells[i] = plan_operands(forms.at[i], derive(route->seed, i), job.me).word;
    }
    shmem_barrier_all();
    for (size_t i = 0; i < forms.count; i++) {
        describe("%s, %s", forms.at[i]->name, route->name);
        issue(forms.at[i], route, &cells[i],
              plan_operands(forms.at[i], derive(route->seed, i), job.right));
    }
    quiet_route(route);
    shmem_barrier_all();
    for (size_t i = 0; i < forms.count; i++) {
        const struct form* form = forms.at[i];
        describe("%s, %s", form->name, route->name);
        struct operands operands = plan_operands(form, derive(route->seed, i), job.me);
        store_integer(form->element, operands.word.bytes + operands.offset,
                      updated(form, &operands));
        EXPECT_BYTES(&cells[i], &operands.word, sizeof *cells);
    }
    free(forms.at);
}

static void every_form_updates_its_word(void) { for_each_route(update_with_every_form); }

static int take_ticket(shmem_ctx_t ctx, int* counter, int way) {
    int ticket = 0;
    switch (way) {
        case 0: return shmem_int_atomic_fetch_inc(counter, 0);
        case 1: return shmem_ctx_int_atomic_fetch_add(ctx, counter, 1, 0);
        case 2:
            shmem_ctx_int_atomic_fetch_inc_nbi(ctx, &ticket, counter, 0);
            shmem_ctx_quiet(ctx);
            return ticket;
        default:
            for (int guess = -1; ticket != guess;) {
                guess = ticket;
                ticket = shmem_ctx_int_atomic_compare_swap(ctx, counter, guess, guess + 1, 0);
            }
            return ticket;
    }
}

static void tickets_are_unique_across_operations_and_contexts(void) {
    int* counter = STATIC_DATA(int, 1);
    int* holders = allocate_symmetric(UPDATES * sizeof *holders);
    shmem_ctx_t ctx = create_context(SHMEM_TEAM_WORLD, 0);
    for (int i = 0; i < UPDATES; i++) {
        const int ticket = take_ticket(ctx, counter, (i + job.me) % 4);
        EXPECT(ticket >= 0 && ticket < UPDATES * job.size);
        shmem_int_atomic_inc(&holders[ticket % UPDATES], ticket / UPDATES);
    }
    shmem_ctx_destroy(ctx);
    shmem_barrier_all();
    for (int i = 0; i < UPDATES; i++) EXPECT_EQUAL(holders[i], 1);
    shmem_free(holders);
}

static void swaps_lose_no_value(void) {
    long* word = STATIC_DATA(long, 1);
    long balance = 0;
    for (long i = 1; i <= UPDATES; i++) {
        const long value = i * job.size + job.me;
        balance += value - shmem_long_atomic_swap(word, value, 0);
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &balance, &balance, 1);
    EXPECT_EQUAL(balance, shmem_long_atomic_fetch(word, 0));
}

static void bitwise_updates_keep_the_bits_of_others(void) {
    uint64_t* word = STATIC_DATA(uint64_t, 1);
    if (job.me >= 64) return;
    const uint64_t mine = UINT64_C(1) << (63 - job.me);
    for (int i = 0; i < UPDATES; i++) {
        EXPECT_EQUAL(shmem_uint64_atomic_fetch_or(word, mine, 0) & mine, 0);
        EXPECT_EQUAL(shmem_uint64_atomic_fetch_and(word, ~mine, 0) & mine, mine);
        EXPECT_EQUAL(shmem_uint64_atomic_fetch_xor(word, mine, 0) & mine, 0);
        EXPECT_EQUAL(shmem_uint64_atomic_fetch_xor(word, mine, 0) & mine, mine);
    }
}

static void many_nonblocking_fetches_complete_in_one_quiet(void) {
    long* counter = STATIC_DATA(long, 1);
    long tickets[UPDATES];
    bool seen[UPDATES] = {false};
    for (int i = 0; i < UPDATES; i++) {
        tickets[i] = -1;
        shmem_long_atomic_fetch_inc_nbi(&tickets[i], counter, job.right);
    }
    shmem_quiet();
    for (int i = 0; i < UPDATES; i++) {
        EXPECT(tickets[i] >= 0 && tickets[i] < UPDATES && !seen[tickets[i]]);
        seen[tickets[i]] = true;
    }
}

const struct test atomics_tests[] = {
    TEST(every_form_updates_its_word),
    TEST(tickets_are_unique_across_operations_and_contexts),
    TEST(swaps_lose_no_value),
    TEST(bitwise_updates_keep_the_bits_of_others),
    TEST(many_nonblocking_fetches_complete_in_one_quiet),
    END_OF_GROUP,
};
