// Locks exclude, complete the holder's puts, serve in order, and end as they began.
#include <sched.h>

#include "harness.h"

enum { TURNS = 150 };

static void expect_zero_when_all_are_done(const long* lock) {
    shmem_barrier_all();
    EXPECT_EQUAL(*lock, 0);
}

// No quiet follows the put: clearing the lock implies one.
static void increment_unatomically(long* counter, int pe, int turn) {
    const long value = shmem_long_g(counter, pe);
    if (turn % 16 == 0) sched_yield();
    shmem_long_p(counter, value + 1, pe);
}

static void count_under(long* lock, long* counter) {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % 3 != 0 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
        increment_unatomically(counter, job.size - 1, turn);
        shmem_clear_lock(lock);
    }
    expect_zero_when_all_are_done(lock);
    EXPECT_EQUAL(shmem_long_g(counter, job.size - 1), TURNS * job.size);
}

static void a_static_lock_excludes(void) {
    long* lock = STATIC_DATA(long, 1);
    long* counter = STATIC_DATA(long, 1);
    count_under(lock, counter);
}

static void a_lock_in_the_heap_excludes_and_keeps_to_its_word(void) {
    long* words = allocate_symmetric(4 * sizeof *words);
    words[0] = words[2] = -1;
    shmem_barrier_all();
    count_under(&words[1], &words[3]);
    EXPECT(words[0] == -1 && words[2] == -1);
    shmem_free(words);
}

static void a_test_takes_only_a_free_lock(void) {
    long* lock = STATIC_DATA(long, 1);
    for (int holder = 0; holder < job.size; holder++) {
        if (job.me == holder) EXPECT_EQUAL(shmem_test_lock(lock), 0);
        shmem_barrier_all();
        EXPECT_EQUAL(shmem_test_lock(lock), 1);
        shmem_barrier_all();
        if (job.me == holder) shmem_clear_lock(lock);
        expect_zero_when_all_are_done(lock);
        shmem_barrier_all();
    }
}

static void many_locks_are_held_at_once(void) {
    enum { LOCKS = 100, ROUNDS = 5 };
    long* locks = STATIC_DATA(long, LOCKS);
    long* counters = STATIC_DATA(long, LOCKS);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < LOCKS; i++) shmem_set_lock(&locks[i]);
        for (int i = 0; i < LOCKS; i++) {
            increment_unatomically(&counters[i], i % job.size, i);
            shmem_clear_lock(&locks[i]);
        }
    }
    shmem_barrier_all();
    for (int i = 0; i < LOCKS; i++) {
        EXPECT_EQUAL(locks[i], 0);
        EXPECT_EQUAL(counters[i], i % job.size == job.me ? ROUNDS * job.size : 0);
    }
}

// The first PE holds the lock while the others ask for it, one after another round the ring.
static bool served_in_order(int first, int step, long pause_microseconds) {
    long* lock = STATIC_DATA(long, 1);
    long* go = STATIC_DATA(long, 1);
    long* served = STATIC_DATA(long, 1);
    const int place = ((job.me - first) * step + job.size) % job.size;
    *go = *served = 0;
    if (place == 0) shmem_set_lock(lock);
    shmem_barrier_all();
    if (place == 0) {
        for (int i = 1; i < job.size; i++) {
            shmem_long_atomic_set(go, 1, (first + i * step + job.size) % job.size);
            shmem_long_wait_until(go, SHMEM_CMP_EQ, i);
            sleep_microseconds(pause_microseconds);
        }
    } else {
        shmem_long_wait_until(go, SHMEM_CMP_EQ, 1);
        shmem_long_atomic_fetch_inc(go, first);
        shmem_set_lock(lock);
    }
    int in_order = shmem_long_atomic_fetch_inc(served, 0) == place;
    shmem_clear_lock(lock);
    shmem_int_and_reduce(SHMEM_TEAM_WORLD, &in_order, &in_order, 1);
    shmem_barrier_all();
    return in_order;
}

// Nothing shows when a PE has joined the queue, so a busy machine gets longer pauses.
static void the_first_to_ask_is_the_first_served(void) {
    bool fair = false;
    for (long pause = 2000; !fair && pause < 1000000; pause *= 4) {
        fair = true;
        for (int order = 0; fair && order < 4; order++) {
            fair = served_in_order(order % job.size, order % 2 ? -1 : 1, pause);
        }
    }
    EXPECT(fair);
}

const struct test locks_tests[] = {
    TEST(a_static_lock_excludes),
    TEST(a_lock_in_the_heap_excludes_and_keeps_to_its_word),
    TEST(a_test_takes_only_a_free_lock),
    TEST(many_locks_are_held_at_once),
    TEST(the_first_to_ask_is_the_first_served),
    END_OF_GROUP,
};
