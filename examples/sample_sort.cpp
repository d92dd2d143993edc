// Sorts keys that are spread over the PEs: samples give each PE a range of keys, and every PE puts
// its keys straight into the owners' memory. The result must equal a serial sort's.
//
// usage: oshrun -n PES sample_sort
#include <shmem.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using Key = std::uint64_t;
constexpr std::size_t keys_per_pe = 50000;
constexpr std::size_t samples_per_pe = 64;

// Symmetric, as every global is.
Key my_samples[samples_per_pe];
std::size_t received, most_received, received_by_lower_pes, wrong;

Key* allocate(std::size_t count) {
    auto* keys = static_cast<Key*>(shmem_malloc(count * sizeof(Key)));
    if (keys == nullptr) shmem_global_exit(1);
    return keys;
}

// Skewed and with repeats, so that equal ranges would not be equal shares.
std::vector<Key> keys_of(int pe) {
    std::mt19937_64 random(pe);
    std::vector<Key> keys(keys_per_pe);
    for (Key& key : keys) {
        const auto shift = random() % 56;
        key = random() >> shift;
    }
    return keys;
}

// PE k is to get the sorted keys from cuts[k] up to cuts[k + 1].
std::vector<std::size_t> choose_cuts(const std::vector<Key>& sorted, int pes) {
    for (std::size_t i = 0; i < samples_per_pe; i++) {
        my_samples[i] = sorted[i * keys_per_pe / samples_per_pe];
    }
    Key* samples = allocate(samples_per_pe * pes);
    shmem_fcollect(SHMEM_TEAM_WORLD, samples, my_samples, samples_per_pe);
    std::sort(samples, samples + samples_per_pe * pes);

    std::vector<std::size_t> cuts(pes + 1, sorted.size());
    for (int pe = 0; pe < pes; pe++) {
        const Key lowest = samples[pe * samples_per_pe];
        cuts[pe] = std::lower_bound(sorted.begin(), sorted.end(), lowest) - sorted.begin();
    }
    shmem_free(samples);
    return cuts;
}

// Returns this PE's `received` keys, in order.
Key* sort(std::vector<Key> keys, int pes) {
    std::sort(keys.begin(), keys.end());
    const std::vector<std::size_t> cuts = choose_cuts(keys, pes);

    // Each sender reserves its room first, so the inboxes can be as large as they need to be.
    std::vector<std::size_t> offsets(pes);
    for (int pe = 0; pe < pes; pe++) {
        offsets[pe] = shmem_atomic_fetch_add(&received, cuts[pe + 1] - cuts[pe], pe);
    }
    shmem_barrier_all();
    shmem_max_reduce(SHMEM_TEAM_WORLD, &most_received, &received, 1);

    Key* inbox = allocate(most_received);
    for (int pe = 0; pe < pes; pe++) {
        shmem_put_nbi(inbox + offsets[pe], keys.data() + cuts[pe], cuts[pe + 1] - cuts[pe], pe);
    }
    shmem_barrier_all();
    std::sort(inbox, inbox + received);
    return inbox;
}

bool matches_serial_sort(const Key* mine, int me, int pes) {
    shmem_sum_exscan(SHMEM_TEAM_WORLD, &received_by_lower_pes, &received, 1);
    std::vector<Key> all;
    for (int pe = 0; pe < pes; pe++) {
        const std::vector<Key> keys = keys_of(pe);
        all.insert(all.end(), keys.begin(), keys.end());
    }
    std::sort(all.begin(), all.end());
    const std::size_t end = received_by_lower_pes + received;
    const bool fits = me == pes - 1 ? end == all.size() : end <= all.size();
    return fits && std::equal(mine, mine + received, all.data() + received_by_lower_pes);
}

}  // namespace

int main() {
    shmem_init();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();

    const Key* mine = sort(keys_of(me), pes);

    wrong = matches_serial_sort(mine, me, pes) ? 0 : 1;
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    if (me == 0) {
        std::printf("%zu keys on %d PEs, at most %zu on one: %zu PEs differ from a serial sort\n",
                    keys_per_pe * pes, pes, most_received, wrong);
    }
    shmem_finalize();
    return wrong == 0 ? 0 : 1;
}
