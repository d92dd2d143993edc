// The launcher, barriers in kernels, and how the host completes a kernel's work.
#pragma once

#include <vector>

#include "trial.hpp"

static ISOMEM_KERNEL void pass_within_block(Trial trial, unsigned* visits) {
    auto* const shared = static_cast<unsigned*>(shared_memory());
    const unsigned own = thread_index();
    CHECK(thread_count() == 3 * warp_size && own == warp_index() * warp_size + lane_index());
    ++visits[grid_thread_index()];
    if (warp_index() == 2) return;  // and the others must not wait for it
    const unsigned next_lane = warp_index() * warp_size + (lane_index() + 1) % warp_size;
    const unsigned other_warp = (own + warp_size) % (2 * warp_size);
    for (unsigned round = 1; round < 4; ++round) {
        shared[own] = block_index() + round * own;
        sync_warp();
        CHECK(shared[next_lane] == block_index() + round * next_lane);
        sync_block();
        CHECK(shared[other_warp] == block_index() + round * other_warp);
        sync_block();
    }
}

inline void every_thread_runs_once_and_meets_its_groups(const Trial& trial) {
    const Grid grid{11, 3, 2 * warp_size * sizeof(unsigned)};
    std::vector<unsigned> seen(grid.blocks * grid.warps * warp_size);
    auto* const visits = zeros<unsigned>(seen.size());
    launch<pass_within_block>(grid, nullptr, trial, visits);
    shmemx_stream_synchronize(nullptr);
    shmem_uint_get(seen.data(), visits, seen.size(), trial.me);
    for (const unsigned count : seen) REQUIRE(count == 1);
}

/// The first block can end only after the last.
static ISOMEM_KERNEL void take_turns_backwards(Trial trial, unsigned* turn) {
    if (thread_index() != 0) return;
    CHECK(wait_until(trial.world, turn, SHMEM_CMP_EQ, block_count() - 1 - block_index()));
    atomic_inc(trial.world, turn, trial.me);
}

template <typename Launch>
std::string refusal_of(Launch launch) {
    try {
        launch();
    } catch (const LaunchError& error) {
        return error.what();
    }
    return "";
}

inline void cooperative_blocks_run_together_or_are_refused(const Trial& trial) {
    auto* const turn = zeros<unsigned>(1);
    const auto refusal = [&](const Grid& grid) {
        return refusal_of(
            [&] { launch_cooperative<take_turns_backwards>(grid, nullptr, trial, turn); });
    };
    REQUIRE(contains(refusal({max_cooperative_blocks<take_turns_backwards>(1) + 1}),
                     "can run at once"));
    REQUIRE(contains(refusal({0}), "0 blocks"));
    REQUIRE(contains(refusal({1, 33}), "33 warps"));
    REQUIRE(contains(refusal({1, 1, Size{1} << 30}), "shared memory"));
    REQUIRE(refusal({12}).empty());
    shmemx_stream_synchronize(nullptr);
    REQUIRE(shmem_uint_g(turn, trial.me) == 12);
}

static ISOMEM_KERNEL void tell_everyone(Trial trial, int* words) {
    const Handle& world = trial.world;
    for (int round = 1; round <= 5; ++round) {
        for (int pe = lane_index(); pe < n_pes(world); pe += warp_size)
            p(world, words + trial.me, round, pe);
        barrier_all_warp(world);
        for (int pe = 0; pe < n_pes(world); ++pe) CHECK(words[pe] == round);
        sync_all_warp(world);
    }
}

inline void a_barrier_completes_the_puts_of_every_pe(const Trial& trial) {
    launch<tell_everyone>({}, nullptr, trial, zeros<int>(shmem_n_pes()));
}

constexpr Size unfinished_words = 250000;

static ISOMEM_KERNEL void leave_unfinished(Trial trial, int* words, int round) {
    if (thread_index() != 0) return;
    put_nbi(trial.world, words + 1, words + 1 + unfinished_words, unfinished_words, trial.right);
    p(trial.world, words, round, trial.right);
}

inline void the_host_and_streams_complete_a_kernels_puts(const Trial& trial) {
    using Ending = void (*)(shmemx_stream_t);
    const Ending endings[] = {[](shmemx_stream_t stream) {
                                  shmemx_stream_synchronize(stream);
                                  shmem_quiet();
                                  shmem_sync_all();
                              },
                              [](shmemx_stream_t stream) {
                                  shmemx_stream_synchronize(stream);
                                  const int right = (shmem_my_pe() + 1) % shmem_n_pes();
                                  shmem_pe_quiet(&right, 1);
                                  shmem_sync_all();
                              },
                              [](shmemx_stream_t stream) {
                                  shmemx_stream_synchronize(stream);
                                  shmem_barrier_all();
                              },
                              [](shmemx_stream_t stream) {
                                  shmemx_quiet_on_stream(stream);
                                  shmemx_stream_synchronize(stream);
                                  shmem_sync_all();
                              },
                              [](shmemx_stream_t stream) {
                                  shmemx_barrier_all_on_stream(stream);
                                  shmemx_stream_synchronize(stream);
                              }};
    auto* const words = zeros<int>(1 + 2 * unfinished_words);
    auto* const signal = zeros<uint64_t>(1);
    shmemx_stream_t stream = nullptr;
    shmemx_stream_create(&stream);
    int round = 0;
    for (const Ending ending : endings) {
        launch<leave_unfinished>({}, stream, trial, words, ++round);
        ending(stream);
        REQUIRE(shmem_int_g(words, trial.me) == round);
        shmem_sync_all();
    }
    launch<leave_unfinished>({}, stream, trial, words, ++round);
    shmemx_signal_set_on_stream(signal, 1, trial.right, stream);
    shmem_signal_wait_until(signal, SHMEM_CMP_EQ, 1);
    REQUIRE(shmem_int_g(words, trial.me) == round);
    shmemx_stream_destroy(stream);
}
