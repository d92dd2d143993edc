// Puts and gets in kernels.
#pragma once

#include "trial.hpp"

struct Triple {
    int first;
    int second;
    int third;
};

struct Values {
    char letters[2];
    short small;
    float real;
    long large;
    Triple triple;
};

static ISOMEM_KERNEL void exchange_values(Trial trial, Values* values) {
    if (thread_index() != 0) return;
    const Handle& world = trial.world;
    const int me = my_pe(world);
    CHECK(me == trial.me && (me + 1) % n_pes(world) == trial.right);
    p(world, &values->letters[0], static_cast<char>('a' + me), trial.right);
    p(world, &values->small, static_cast<short>(-300 - me), trial.right);
    p(world, &values->real, 0.5F + static_cast<float>(me), trial.right);
    p(world, &values->large, -(1L << 40) - me, trial.right);
    p(world, &values->triple, {me, 2, 3}, trial.right);
    barrier_all(world);
    CHECK(values->letters[0] == 'a' + trial.left && values->letters[1] == 0);
    CHECK(values->small == -300 - trial.left && values->large == -(1L << 40) - trial.left);
    CHECK(g(world, &values->letters[0], trial.right) == 'a' + me);
    CHECK(g(world, &values->small, trial.right) == -300 - me);
    CHECK(g(world, &values->real, trial.right) == 0.5F + static_cast<float>(me));
    CHECK(g(world, &values->large, trial.right) == -(1L << 40) - me);
    const Triple triple = g(world, &values->triple, trial.right);
    CHECK(triple.first == me && triple.third == 3);
}

static ISOMEM_KERNEL void compare_pointers(Trial trial, Values* values, const Values* on_right) {
    CHECK(ptr(trial.world, values, trial.me) == values);
    CHECK(ptr(trial.world, values, trial.right) == on_right);
}

inline void values_of_every_size_arrive(const Trial& trial) {
    auto* const values = zeros<Values>(1);
    launch<exchange_values>({}, nullptr, trial, values);
    launch<compare_pointers>({}, nullptr, trial, values,
                             static_cast<Values*>(shmem_ptr(values, trial.right)));
}

ISOMEM_IN_KERNEL Byte pattern(int pe, Size at) {
    return static_cast<Byte>((at * 7 + at / 251 + pe * 31) % 255 + 1);
}

/// The bytes round a transfer, which must stay zero.
constexpr Size margin = 32;
constexpr Size longest = 20000;
constexpr Size room = longest + 2 * margin;
constexpr unsigned transfer_cases = 10;

struct Case {
    Size size;
    Size remote_start;
    Size local_start;
};

/// Each side of the limits of a slot, a parcel and a staged message.
ISOMEM_IN_KERNEL Case case_of(unsigned index) {
    const Case cases[transfer_cases] = {
        {0, 0, 0},    {1, 3, 5},    {8, 8, 1},    {32, 1, 1},      {33, 0, 8},
        {1024, 0, 0}, {1025, 7, 2}, {4099, 4, 4}, {longest, 0, 0}, {longest, 13, 6}};
    return cases[index];
}

template <Scope scope>
ISOMEM_IN_KERNEL void check_bytes(const Trial& trial, const Byte* buffer, Size start, Size size,
                                  int pe) {
    using Group = detail::Group<scope>;
    for (Size at = Group::rank(); at < size + 2 * margin; at += Group::size())
        CHECK(buffer[at] == (at >= start && at < start + size ? pattern(pe, at - start) : 0));
}

/// The last thread, the last warp or the block does it all.
template <Scope scope>
static ISOMEM_KERNEL void put_and_get(Trial trial, Byte* remote, Byte* global) {
    using Group = detail::Group<scope>;
    if (thread_index() < thread_count() - Group::size()) return;
    const Handle& world = trial.world;
    Byte* const local = global != nullptr ? global : static_cast<Byte*>(shared_memory());
    const auto fill = [&](Case each, bool is_blank) {
        for (Size at = Group::rank(); at < each.size + 2 * margin; at += Group::size())
            local[at] = is_blank ? 0 : pattern(trial.me, at - each.local_start);
    };
    for (unsigned index = 0; index < transfer_cases; ++index) {
        const Case each = case_of(index);
        fill(each, false);
        put<scope>(world, remote + index * room + each.remote_start, local + each.local_start,
                   each.size, trial.right);
        fill(each, true);  // the source is free
    }
    barrier_all<scope>(world);
    for (unsigned index = 0; index < transfer_cases; ++index) {
        const Case each = case_of(index);
        check_bytes<scope>(trial, remote + index * room, each.remote_start, each.size, trial.left);
        fill(each, true);
        get<scope>(world, local + each.local_start, remote + index * room + each.remote_start,
                   each.size, trial.right);
        check_bytes<scope>(trial, local, each.local_start, each.size, trial.me);
    }
}

template <Scope scope>
void transfers_take_any_size_and_alignment(const Trial& trial) {
    // All is allocated first, since a GPU's heap may not grow while a kernel waits.
    constexpr Size all_cases = transfer_cases * room;
    Byte* const remote = zeros<Byte>(2 * all_cases);
    launch<put_and_get<scope>>({1, 2, room}, nullptr, trial, remote, zeros<Byte>(room));
    launch<put_and_get<scope>>({1, 2, room}, nullptr, trial, remote + all_cases, nullptr);
}

static ISOMEM_KERNEL void transfer_without_waiting(Trial trial, int* remote, int* local,
                                                   Size count) {
    const Handle& world = trial.world;
    for (Size at = thread_index(); at < count; at += thread_count())
        local[at] = trial.me + static_cast<int>(at);
    put(world, static_cast<int*>(nullptr), nullptr, 0, trial.right);
    put_nbi_block(world, remote, local, count, trial.right);
    barrier_all_block(world);
    get_nbi_block(world, static_cast<void*>(local + count), remote, count * sizeof(int),
                  trial.right);
    quiet(world);
    for (Size at = thread_index(); at < count; at += thread_count())
        CHECK(remote[at] == trial.left + static_cast<int>(at) && local[count + at] == local[at]);

    int own[3] = {0, 0, 0};
    get(world, own, remote + thread_index(), 2, trial.right);
    CHECK(own[1] == local[thread_index() + 1] && own[2] == 0);
}

inline void a_quiet_completes_long_transfers(const Trial& trial) {
    constexpr Size count = 150000;
    auto* const remote = zeros<int>(count);
    launch<transfer_without_waiting>({}, nullptr, trial, remote, zeros<int>(2 * count), count);
}

/// One warp, which is the whole block. Each row goes to the right by one form, and comes back.
static ISOMEM_KERNEL void transfer_by_nvshmems_names(Trial trial, int* remote, int* local,
                                                     U64* arrived, Size count) {
    const Handle& world = trial.world;
    const auto row = [count](int* first, Size number) { return first + number * count; };
    const int pe = trial.right;
    for (Size at = thread_index(); at < count; at += thread_count())
        local[at] = trial.me + static_cast<int>(at);
    put_warp(world, row(remote, 0), local, count, pe);
    put_nbi_warp(world, row(remote, 1), local, count, pe);
    put_signal_warp(world, row(remote, 2), local, count, arrived, 1, SHMEM_SIGNAL_ADD, pe);
    put_signal_nbi_warp(world, row(remote, 3), local, count, arrived, 1, SHMEM_SIGNAL_ADD, pe);
    put_signal_nbi_block(world, row(remote, 4), local, count, arrived, 1, SHMEM_SIGNAL_ADD, pe);
    barrier_all_block(world);
    get_block(world, row(local, 1), remote, 2 * count, pe);
    get_nbi_warp(world, row(local, 3), row(remote, 2), 3 * count, pe);
    quiet(world);
    sync_block();
    CHECK(signal_fetch(world, arrived) == 3);
    for (Size at = thread_index(); at < 5 * count; at += thread_count())
        CHECK(row(local, 1)[at] == trial.me + static_cast<int>(at % count));
}

inline void nvshmems_names_move_data(const Trial& trial) {
    constexpr Size count = 37;
    auto* const remote = zeros<int>(5 * count);
    auto* const local = zeros<int>(6 * count);
    launch<transfer_by_nvshmems_names>({1, 1}, nullptr, trial, remote, local, zeros<U64>(1), count);
}

/// The CPU has a copy of its own, so the GPU's is called by name.
static ISOMEM_KERNEL void copy_with_every_skew(Trial trial, Byte* all) {
    constexpr Size most = 250;
    Byte* const source = all + 1024 * thread_index();
    Byte* const dest = source + 512;
    for (Size skews = thread_index(); skews < 256; skews += thread_count()) {
        for (Size size = 0; size < most; size += size < 50 ? 1 : 33) {
            for (Size at = 0; at < size + 2 * margin; ++at) {
                source[at] = pattern(0, at - skews / 16);
                dest[at] = 0;
            }
            for (Size rank = 0; rank < 3; ++rank)
                detail::copy_interleaved(dest + skews % 16, source + skews / 16, size, rank, 3);
            check_bytes<Scope::thread>(trial, dest, skews % 16, size, 0);
        }
    }
}

inline void the_gpus_copy_takes_every_pair_of_alignments(const Trial& trial) {
    auto* const all = zeros<Byte>(1024 * warp_size);
    if (trial.me == 0) launch<copy_with_every_skew>({}, nullptr, trial, all);
}

static ISOMEM_KERNEL void reach_far(Trial trial, long* near, long* far) {
    const Handle& world = trial.world;
    constexpr Size count = 200;
    for (Size at = thread_index(); at < count + 2; at += thread_count()) {
        near[at] = 7;
        far[at] = at < 2 ? 7 : 0;
    }
    barrier_all_block(world);
    put_block(world, far + 2, near + 2, count, trial.right);
    if (thread_index() == 0) {
        p(world, far, 100 + trial.me, trial.right);
        CHECK(atomic_fetch_add(world, far + 1, 5, trial.right) == 7);
        CHECK(g(world, far, trial.right) == 100 + trial.me);
    }
    barrier_all_block(world);
    CHECK(far[0] == 100 + trial.left && far[1] == 12 && near[0] == 7 && near[1] == 7 &&
          far[count + 1] == 7);
}

/// An offset cut to 32 bits would land on `near`. The handle is older than the block.
inline void offsets_pass_4_gib(const Trial& trial) {
    constexpr Size distance = Size{1} << 32;
    auto* const near = static_cast<long*>(shmemx_malloc_in(SHMEMX_MEM_DEVICE, distance + 4096));
    if (near == nullptr) {
        std::puts("skipped: the device has no room for 4 GiB");
        return;
    }
    launch<reach_far>({}, nullptr, trial, near, near + distance / sizeof(long));
}
