// What fences, quiets and signals promise about the order in which data arrives.
#include <string.h>

#include "harness.h"
#include "routes.h"

enum { ROUNDS = 24, MOST_BYTES = 128 << 10 };

struct mailbox {
    uint64_t sent;
    uint64_t taken;
    unsigned char data[MOST_BYTES];
};

// Private in use: no other PE touches it.
static _Thread_local unsigned char letter[MOST_BYTES];

static void write_letter(size_t bytes, int author, uint64_t round) {
    fill_with_noise(letter, bytes, derive(round, (uint64_t)author));
}

static shmem_ctx_t context_of(const struct route* route) {
    return route->ctx == SHMEM_CTX_INVALID ? SHMEM_CTX_DEFAULT : route->ctx;
}

// A delivery sends the letter to the right neighbour, and then raises `sent` there to `round`.
typedef void delivery(const struct route*, struct mailbox*, size_t bytes, uint64_t round);

static void pass_letters(const struct route* route, delivery* deliver) {
    struct mailbox* box = (struct mailbox*)route->memory;
    box->sent = box->taken = 0;
    shmem_barrier_all();
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        const size_t bytes = MOST_BYTES >> (round * 5 % 18);
        write_letter(bytes, job.me, round);
        deliver(route, box, bytes, round);
        EXPECT_EQUAL(shmem_signal_wait_until(&box->sent, SHMEM_CMP_GE, round), round);
        // Copied at once, since late data would have arrived by the end of the quiet.
        unsigned char arrived[MOST_BYTES];
        memcpy(arrived, box->data, bytes);
        quiet_route(route);
        write_letter(bytes, job.left, round);
        EXPECT_BYTES(arrived, letter, bytes);
        shmem_uint64_atomic_set(&box->taken, round, job.left);
        shmem_uint64_wait_until(&box->taken, SHMEM_CMP_EQ, round);
    }
}

static void deliver_with_fence(const struct route* route, struct mailbox* box, size_t bytes,
                               uint64_t round) {
    shmem_ctx_t ctx = context_of(route);
    shmem_ctx_putmem_nbi(ctx, box->data, letter, bytes, route->right);
    fence_route(route);
    switch (round % 3) {
        case 0: put_flag(ctx, &box->sent, round, route->right); break;
        case 1: shmem_ctx_uint64_atomic_inc(ctx, &box->sent, route->right); break;
        default: shmem_signal_set(ctx, &box->sent, round, route->right);
    }
}

static void deliver_with_signal(const struct route* route, struct mailbox* box, size_t bytes,
                                uint64_t round) {
    const bool adding = round % 3 == 0;
    (round % 2 ? shmem_ctx_putmem_signal : shmem_ctx_putmem_signal_nbi)(
        context_of(route), box->data, letter, bytes, &box->sent, adding ? 1 : round,
        adding ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET, route->right);
}

// The flag goes on the default context, which only completion orders with the route's.
static void deliver_with_quiet(const struct route* route, struct mailbox* box, size_t bytes,
                               uint64_t round) {
    shmem_ctx_putmem_nbi(context_of(route), box->data, letter, bytes, route->right);
    if (round % 2) {
        quiet_route(route);
    } else if (route->ctx == SHMEM_CTX_INVALID) {
        shmem_pe_quiet(&route->right, 1);
    } else {
        const int targets[] = {0, route->right, route->right};
        shmem_ctx_pe_quiet(route->ctx, targets, LENGTH(targets));
    }
    memset(letter, 0, bytes);
    shmem_signal_add(&box->sent, 1, job.right);
}

static void deliver_with_stores(const struct route* route, struct mailbox* box, size_t bytes,
                                uint64_t round) {
    void* direct = shmem_ptr(box->data, job.right);
    if (direct != NULL) {
        memcpy(direct, letter, bytes);
    } else {
        shmem_ctx_putmem(context_of(route), box->data, letter, bytes, route->right);
    }
    (round % 2 ? fence_route : quiet_route)(route);
    put_flag(context_of(route), &box->sent, round, route->right);
}

static void pass_with_fence(const struct route* route) { pass_letters(route, deliver_with_fence); }
static void pass_with_signal(const struct route* route) {
    pass_letters(route, deliver_with_signal);
}
static void pass_with_quiet(const struct route* route) { pass_letters(route, deliver_with_quiet); }
static void pass_with_stores(const struct route* route) {
    pass_letters(route, deliver_with_stores);
}

static void a_fence_keeps_the_flag_behind_the_data(void) { for_each_route(pass_with_fence); }
static void a_signal_follows_its_data(void) { for_each_route(pass_with_signal); }
static void a_quiet_completes_the_data(void) { for_each_route(pass_with_quiet); }
static void fence_and_quiet_cover_plain_stores(void) { for_each_route(pass_with_stores); }

static void overwrite_between_fences(const struct route* route) {
    enum { WORDS = 2000 };
    long* words = (long*)route->memory;
    long values[WORDS];
    for (long round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < WORDS; i++) values[i] = round;
        shmem_ctx_long_put(context_of(route), words, values, WORDS, route->right);
        fence_route(route);
        shmem_ctx_long_p(context_of(route), &words[WORDS - 1], -round, route->right);
        fence_route(route);
    }
    quiet_route(route);
    shmem_sync_all();
    for (int i = 0; i < WORDS; i++) EXPECT_EQUAL(words[i], i < WORDS - 1 ? ROUNDS : -ROUNDS);
}

static void the_last_fenced_put_wins(void) { for_each_route(overwrite_between_fences); }

static void a_third_pe_sees_what_a_quiet_completed(void) {
    long* word = STATIC_DATA(long, 1);
    long* announced = STATIC_DATA(long, 1);
    const int writer = 0;
    const int holder = 1 % job.size;
    const int reader = 2 % job.size;
    for (long round = 1; round <= 200; round++) {
        if (job.me == writer) {
            shmem_long_atomic_set(word, round, holder);
            shmem_quiet();
            shmem_long_atomic_set(announced, round, reader);
        }
        if (job.me == reader) {
            shmem_long_wait_until(announced, SHMEM_CMP_GE, round);
            EXPECT(shmem_long_atomic_fetch(word, holder) >= round);
        }
    }
}

static void one_quiet_completes_many_gets(void) {
    enum { WORDS = 1000 };
    int* words = STATIC_DATA(int, WORDS);
    int copies[WORDS] = {0};
    for (int i = 0; i < WORDS; i++) words[i] = i * job.size + job.me + 1;
    shmem_sync_all();
    for (int i = 0; i < WORDS; i++) shmem_int_get_nbi(&copies[i], &words[i], 1, i % job.size);
    shmem_pe_quiet(NULL, 0);
    shmem_pe_quiet(&job.right, 1);
    for (int i = job.right; i < WORDS; i += job.size) {
        EXPECT_EQUAL(copies[i], i * job.size + job.right + 1);
    }
    shmem_quiet();
    for (int i = 0; i < WORDS; i++) EXPECT_EQUAL(copies[i], i * job.size + i % job.size + 1);
}

static void signals_from_all_pes_add_up(void) {
    enum { SIGNALS = 100 };
    uint64_t* signal = STATIC_DATA(uint64_t, 1);
    int* counts = allocate_symmetric((size_t)job.size * sizeof *counts);
    for (int i = 1; i <= SIGNALS; i++) {
        shmem_int_put_signal(&counts[job.me], &i, 1, signal, 1, SHMEM_SIGNAL_ADD, 0);
        shmemx_signal_add(SHMEM_CTX_DEFAULT, signal, 2, 0);
        shmem_fence();
    }
    if (job.me == 0) {
        const uint64_t total = (uint64_t)job.size * 3 * SIGNALS;
        EXPECT_EQUAL(shmem_signal_wait_until(signal, SHMEM_CMP_GE, total), total);
        for (int pe = 0; pe < job.size; pe++) EXPECT_EQUAL(counts[pe], SIGNALS);
        EXPECT_EQUAL(shmem_signal_fetch(signal), total);
    }
    shmem_free(counts);
}

static void a_narrow_signal_wraps_round_and_keeps_to_its_word(void) {
    uint32_t* words = STATIC_DATA(uint32_t, 4);
    for (int i = 0; i < 4; i++) words[i] = UINT32_MAX;
    shmem_barrier_all();
    shmemx_signal32_add(&words[0], 3, job.right);
    shmemx_putmem_signal32(NULL, NULL, 0, &words[2], 2, SHMEM_SIGNAL_ADD, job.right);
    shmem_fence();
    shmemx_signal32_set(SHMEM_CTX_DEFAULT, &words[3], 1U << 31U, job.right);
    EXPECT_EQUAL(shmemx_signal32_wait_until(&words[3], SHMEM_CMP_LT, UINT32_MAX), 1U << 31U);
    const uint32_t expected[] = {2, UINT32_MAX, 1};
    for (int i = 0; i < 3; i++) EXPECT_EQUAL(shmemx_signal32_fetch(&words[i]), expected[i]);
}

static void operations_complete_while_the_target_makes_no_call(void) {
    long* word = STATIC_DATA(long, 1);
    long* released = STATIC_DATA(long, 1);
    long* lock = STATIC_DATA(long, 1);
    for (int pe = 0; job.me == 0 && pe < job.size; pe++) {
        shmem_set_lock(lock);
        shmem_long_p(word, 40, pe);
        shmem_quiet();
        EXPECT_EQUAL(shmem_long_atomic_fetch_add(word, 2, pe), 40);
        EXPECT_EQUAL(shmem_long_g(word, pe), 42);
        shmem_clear_lock(lock);
    }
    // No quiet follows: a put must not stay in a buffer for ever.
    for (int pe = 0; job.me == 0 && pe < job.size; pe++)
        put_flag(SHMEM_CTX_DEFAULT, released, 1, pe);
    poll_until_equal(released, 1);
    EXPECT_EQUAL(*word, 42);
}

const struct test ordering_tests[] = {
    TEST(a_fence_keeps_the_flag_behind_the_data),
    TEST(a_signal_follows_its_data),
    TEST(a_quiet_completes_the_data),
    TEST(fence_and_quiet_cover_plain_stores),
    TEST(the_last_fenced_put_wins),
    TEST(a_third_pe_sees_what_a_quiet_completed),
    TEST(one_quiet_completes_many_gets),
    TEST(signals_from_all_pes_add_up),
    TEST(a_narrow_signal_wraps_round_and_keeps_to_its_word),
    TEST(operations_complete_while_the_target_makes_no_call),
    END_OF_GROUP,
};
