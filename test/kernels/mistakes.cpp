// `mistakes NUMBER` makes that mistake in a kernel of the last PE, which must end the job while
// the others wait. Without a number, a handler returns, and every wait of every kernel must end.
// `mistakes idle` only prints its process id and sleeps.
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "trial.hpp"

namespace {

constexpr Size words_in_block = 512;

/// `words` is the heap's last block.
ISOMEM_KERNEL void make_mistake(Trial trial, long* words, long* elsewhere, int number) {
    const Handle& world = trial.world;
    const int pe = trial.right;
    long own[2] = {0, 0};
    auto* const askew = reinterpret_cast<long*>(reinterpret_cast<Byte*>(words) + 4);
    switch (number) {
        case 0: return p(world, words, 1, n_pes(world));
        case 1: return static_cast<void>(g(world, words, -1));
        case 2: return put_block(world, words + 1, words, words_in_block, pe);
        case 3: return get(world, own, words, (Size{1} << 61) + 1, pe);
        case 4: return atomic_inc(world, elsewhere, pe);
        case 5: return atomic_inc(world, askew, pe);
        case 6: return put(world, words, nullptr, 1, pe);
        case 7: return get_warp(world, words + words_in_block - 1, words, 2, pe);
        case 8: return static_cast<void>(wait_until(world, words, 7, 0));
        case 9: return signal_op(world, words, 1, 2, pe);
        case 10: return p(world, reinterpret_cast<long*>(world.heap), 1, pe);
        case 11: return static_cast<void>(ptr(world, words, 99));
        default: return p(world, askew, 1, pe);
    }
}

ISOMEM_KERNEL void wait_in_vain(Trial trial, long* words) {
    const Handle& world = trial.world;
    if (thread_index() != 0) return;
    if (block_index() == 0) CHECK(!wait_until(world, words, SHMEM_CMP_EQ, 1));
    if (block_index() == 1 && trial.me != 0) barrier_all(world);
    if (block_index() == 2 && trial.me == 0) {
        const long ones[2] = {1, 1};
        put_signal(world, words + words_in_block - 1, ones, 2, words, 1, SHMEM_SIGNAL_SET, 0);
        CHECK(words[0] == 0 && words[words_in_block - 1] == 0);
    }
    CHECK(signal_wait_until(world, words, SHMEM_CMP_NE, 0) == 0 && is_halted(world));
    // Nothing empties the queue any more.
    for (Size count = 0; count < detail::queue_slots; ++count) p(world, words + 1, 1, trial.right);
    g(world, words, trial.right);
    quiet(world);
}

std::atomic<int> mistakes_heard{0};

void hear(shmemx_world_t /*world*/, int code, const char* sentence, void* /*context*/) {
    if (code == SHMEMX_ERROR_MISUSE &&
        contains(sentence, "PE 0: a put in a kernel: the range of 16"))
        ++mistakes_heard;
}

void break_the_world(const Trial& trial, long* words) {
    shmemx_set_error_handler(hear, nullptr);
    // PE 0 goes last, since a broken world would refuse the others' launches.
    if (trial.me == 0) shmem_sync_all();
    launch_cooperative<wait_in_vain>({3}, nullptr, trial, words);
    if (trial.me != 0) shmem_sync_all();
    REQUIRE(shmemx_stream_synchronize(nullptr) != SHMEMX_SUCCESS);
    REQUIRE(shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    require_no_failed_check(trial);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test
    shmem_init();
    const Trial trial = begin_trials();
    long* const words = zeros<long>(words_in_block);
    if (argc == 1) {
        break_the_world(trial, words);
        shmem_finalize();
        return mistakes_heard == (trial.me == 0 ? 1 : 0) ? 0 : 1;
    }
    if (contains(argv[1], "idle")) {
        std::printf("%d\n", getpid());
        std::fflush(stdout);
        sleep(100);
    }
    Trial given = trial;
    if (contains(argv[1], "stale")) ++given.world.version;
    long elsewhere = 0;
    if (trial.right == 0)
        launch<make_mistake>({}, nullptr, given, words, &elsewhere, std::atoi(argv[1]));
    // Either the library is not called again, or it is at once.
    if (argc > 2) sleep(100);
    shmem_finalize();
    return 0;
}
