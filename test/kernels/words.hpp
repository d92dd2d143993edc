// Atomics, signals and waits in kernels.
#pragma once

#include "trial.hpp"

template <typename T>
ISOMEM_IN_KERNEL void try_each_atomic(const Trial& trial, T* word) {
    const Handle& world = trial.world;
    const int pe = trial.right;
    const T high = T{1} << (8 * sizeof(T) - 2);
    atomic_set(world, word, high, pe);
    fence(world);
    CHECK(atomic_swap(world, word, high + 5, pe) == high);
    CHECK(atomic_compare_swap(world, word, 5, 9, pe) == high + 5);
    CHECK(atomic_compare_swap(world, word, high + 5, 12, pe) == high + 5);
    CHECK(atomic_fetch_inc(world, word, pe) == 12);
    CHECK(atomic_fetch_add(world, word, static_cast<T>(-3), pe) == 13);
    CHECK(atomic_fetch_or(world, word, 6, pe) == 10);
    CHECK(atomic_fetch_and(world, word, 7, pe) == 14);
    CHECK(atomic_fetch_xor(world, word, 3, pe) == 6);
    atomic_inc(world, word, pe);
    atomic_add(world, word, 6, pe);
    atomic_or(world, word, 21, pe);
    atomic_and(world, word, 27, pe);
    atomic_xor(world, word, 10, pe);
    CHECK(atomic_fetch(world, word, pe) == 19 && g(world, word + 1, pe) == 0);
}

static ISOMEM_KERNEL void try_atomics(Trial trial, int* narrow, unsigned long* wide, double* real) {
    if (thread_index() == 0) try_each_atomic(trial, narrow);
    if (thread_index() == 1) try_each_atomic(trial, wide);
    if (thread_index() != 2) return;
    atomic_set(trial.world, real, 1.5, trial.right);
    CHECK(atomic_swap(trial.world, real, -0.25, trial.right) == 1.5);
    CHECK(atomic_fetch(trial.world, real, trial.right) == -0.25);
}

inline void each_atomic_does_its_operation(const Trial& trial) {
    auto* const narrow = zeros<int>(2);
    auto* const wide = zeros<unsigned long>(2);
    launch<try_atomics>({}, nullptr, trial, narrow, wide, zeros<double>(1));
}

/// Many times the queue's length, with answers among the requests that must not be overwritten.
constexpr Size flood_size = 16 * detail::queue_slots;
constexpr Size flood_per_answer = 256;

static ISOMEM_KERNEL void flood(Trial trial, Size* words, unsigned* counter, unsigned* drawn) {
    const Size share = flood_size / grid_thread_count();
    for (Size at = grid_thread_index() * share; at < (grid_thread_index() + 1) * share; ++at) {
        p(trial.world, words + at, 1, trial.right);
        fence(trial.world);
        p(trial.world, words + at, at + trial.me, trial.right);
        if (at % flood_per_answer == 0)
            atomic_inc(trial.world, drawn + atomic_fetch_inc(trial.world, counter, 0), 0);
    }
}

static ISOMEM_KERNEL void check_flood(Trial trial, const Size* words, const unsigned* drawn,
                                      Size draws) {
    for (Size at = thread_index(); at < flood_size; at += thread_count()) {
        CHECK(words[at] == at + trial.left);
        CHECK(trial.me != 0 || at >= draws || drawn[at] == 1);
    }
}

inline void a_flood_loses_nothing_and_keeps_its_order(const Trial& trial) {
    const Size draws = flood_size / flood_per_answer * shmem_n_pes();
    auto* const words = zeros<Size>(flood_size);
    auto* const drawn = zeros<unsigned>(draws);
    launch<flood>({2, 2}, nullptr, trial, words, zeros<unsigned>(1), drawn);
    shmemx_barrier_all_on_stream(nullptr);
    launch<check_flood>({}, nullptr, trial, words, drawn, draws);
}

constexpr Size signalled_words = 3000;

/// Each round is answered, so that the next may use the buffer again.
template <Scope scope, typename Signal>
static ISOMEM_KERNEL void pass_round(Trial trial, int* inbox, int* outbox, Signal* signals) {
    using Group = detail::Group<scope>;
    if (thread_index() >= Group::size()) return;
    const Handle& world = trial.world;
    const Signal high = Signal{1} << (8 * sizeof(Signal) - 1);
    for (int round = 1; round <= 4; ++round) {
        const Size count = round < 3 ? signalled_words : 10;
        for (Size at = Group::rank(); at < count; at += Group::size())
            outbox[at] = 100 * round + trial.me;
        if (round % 2 != 0) {
            put_signal<scope>(world, inbox, outbox, count, signals, high + round, SHMEM_SIGNAL_SET,
                              trial.right);
        } else {
            put_signal_nbi<scope>(world, inbox, outbox, count, signals, 1, SHMEM_SIGNAL_ADD,
                                  trial.right);
        }
        CHECK(signal_wait_until(world, signals, SHMEM_CMP_GE, high + round) == high + round);
        for (Size at = Group::rank(); at < count; at += Group::size())
            CHECK(inbox[at] == 100 * round + trial.left);
        CHECK(signal_fetch(world, signals) == high + round);
        Group::sync();
        if (Group::leads()) signal_op(world, signals + 1, 1, SHMEM_SIGNAL_ADD, trial.left);
        CHECK(wait_until(world, signals + 1, SHMEM_CMP_GE, round));
    }
}

template <Scope scope, typename Signal>
void a_signal_follows_its_data(const Trial& trial) {
    auto* const data = zeros<int>(2 * signalled_words);
    launch<pass_round<scope, Signal>>({1, 2}, nullptr, trial, data, data + signalled_words,
                                      zeros<Signal>(2));
}

static ISOMEM_KERNEL void compare_in_every_way(Trial trial, int* words) {
    struct Row {
        int comparison;
        bool holds[3];  ///< for a word below, at and above the value
    };
    const Row rows[] = {{SHMEM_CMP_EQ, {false, true, false}}, {SHMEM_CMP_NE, {true, false, true}},
                        {SHMEM_CMP_GT, {false, false, true}}, {SHMEM_CMP_GE, {false, true, true}},
                        {SHMEM_CMP_LT, {true, false, false}}, {SHMEM_CMP_LE, {true, true, false}}};
    const Handle& world = trial.world;
    for (const Row& row : rows) {
        int* const word = words + row.comparison;
        int ending = 0;
        int waiting = 0;
        for (int value = -1; value <= 1; ++value) {
            (row.holds[value + 1] ? ending : waiting) = value;
            if (thread_index() != 0) continue;
            *word = value;
            CHECK(test(world, word, row.comparison, 0) == row.holds[value + 1]);
        }
        if (thread_index() == 0) *word = waiting;
        sync_all_block(world);
        if (thread_index() == 0) p(world, word, ending, trial.right);
        CHECK(signal_wait_until(world, word, row.comparison, 0) == ending);
    }
}

inline void waits_make_all_six_comparisons(const Trial& trial) {
    launch<compare_in_every_way>({}, nullptr, trial, zeros<int>(SHMEM_CMP_LE + 1));
}
