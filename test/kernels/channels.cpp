// What kernels do with channels. `channels` runs the tests that the way to the peer allows, and
// `channels --threads` runs them on two PEs that are threads. `channels NUMBER` makes that mistake,
// which must end the job, unless a second argument gives it a handler that returns.
#include <cstdlib>

#include "channel_mistakes.hpp"
#include "memory_channels.hpp"
#include "proxy_channels.hpp"

namespace {

struct Test {
    const char* name;
    void (*run)(const Rig&);
    bool needs_mapping;
};

#define MAPPED(test) \
    Test { #test, test, true }
#define ANYWHERE(test) \
    Test { #test, test, false }

const Test tests[] = {
    MAPPED(each_signal_ends_one_wait_and_a_deadline_takes_none),
    MAPPED(elements_are_read_and_written_by_index),
    MAPPED(a_grid_shares_copies_of_any_size_and_alignment<false>),
    MAPPED(a_grid_shares_copies_of_any_size_and_alignment<true>),
    MAPPED(a_grid_shares_packets_of_any_number<Packet8>),
    MAPPED(a_grid_shares_packets_of_any_number<Packet16>),
    MAPPED(a_flag_serves_again_after_another<Packet8>),
    MAPPED(a_flag_serves_again_after_another<Packet16>),
    MAPPED(half_a_packet_is_not_taken),
    MAPPED(a_signal_follows_the_puts_of_a_block),
    ANYWHERE(a_proxy_channel_puts_in_every_form),
    ANYWHERE(a_bound_channel_puts_in_every_form),
    ANYWHERE(a_pitch_of_zero_is_the_semaphores_or_the_width),
    ANYWHERE(a_full_queue_loses_nothing<true>),
    ANYWHERE(a_full_queue_loses_nothing<false>),
    ANYWHERE(an_array_holds_256_channels),
    ANYWHERE(a_host_and_a_kernel_signal_each_other),
};

void run_tests() {
    const Trial trial = begin_trials();
    const bool is_mapped = shmem_ptr(trial.failed_line, trial.right) != nullptr;
    for (const Test& test : tests) {
        if (test.needs_mapping && !is_mapped) continue;
        const Rig rig(trial);
        test.run(rig);
        shmemx_proxy_stop(rig.proxy);
        require_no_failed_check(trial);
        shmem_barrier_all();
        if (trial.me == 0) std::printf("ok %s\n", test.name);
    }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test
    if (argc > 1 && contains(argv[1], "--threads")) {
        on_thread_pes(2, run_tests);
        return 0;
    }
    shmem_init();
    if (argc > 1) {
        go_wrong(begin_trials(), std::atoi(argv[1]), argc > 2);
        return 0;
    }
    run_tests();
    shmem_finalize();
    return 0;
}
