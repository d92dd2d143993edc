// All that a correct kernel does. `operations WORD` runs the tests with that word in their names.
// `operations --threads` runs all on two PEs that are threads.
#include "order.hpp"
#include "transfers.hpp"
#include "words.hpp"

namespace {

struct Test {
    const char* name;
    void (*run)(const Trial&);
};

#define TEST(...) \
    Test { #__VA_ARGS__, __VA_ARGS__ }

const Test tests[] = {
    TEST(every_thread_runs_once_and_meets_its_groups),
    TEST(cooperative_blocks_run_together_or_are_refused),
    TEST(values_of_every_size_arrive),
    TEST(a_barrier_completes_the_puts_of_every_pe),
    TEST(transfers_take_any_size_and_alignment<Scope::thread>),
    TEST(transfers_take_any_size_and_alignment<Scope::warp>),
    TEST(transfers_take_any_size_and_alignment<Scope::block>),
    TEST(the_gpus_copy_takes_every_pair_of_alignments),
    TEST(a_quiet_completes_long_transfers),
    TEST(nvshmems_names_move_data),
    TEST(each_atomic_does_its_operation),
    TEST(a_flood_loses_nothing_and_keeps_its_order),
    TEST(a_signal_follows_its_data<Scope::thread, uint32_t>),
    TEST(a_signal_follows_its_data<Scope::warp, uint64_t>),
    TEST(a_signal_follows_its_data<Scope::block, uint32_t>),
    TEST(waits_make_all_six_comparisons),
    TEST(the_host_and_streams_complete_a_kernels_puts),
    TEST(offsets_pass_4_gib),
};

void run_tests(const char* word) {
    const Trial trial = begin_trials();
    for (const Test& test : tests) {
        if (!contains(test.name, word)) continue;
        test.run(trial);
        shmemx_stream_synchronize(nullptr);
        require_no_failed_check(trial);
        shmem_barrier_all();
        if (trial.me == 0) std::printf("ok %s\n", test.name);
    }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test
    const char* const word = argc > 1 ? argv[1] : "";
    if (contains(word, "--threads")) {
        on_thread_pes(2, [] { run_tests(""); });
        return 0;
    }
    shmem_init();
    run_tests(word);
    shmem_finalize();
    return 0;
}
