// A sum over the PEs of one node in a single step, for short arrays. Each PE sends its array to
// all as packets, which need no signal, and adds up what it receives.
//
//   oshc++ allreduce_packets.cpp                                         # for the CPU
//   nvcc -x cu -std=c++17 -arch=native allreduce_packets.cpp -lisomem    # for a GPU
#include <shmemx.h>

#include <cstdio>
#include <cstring>
#include <isomem/channel.hpp>
#include <isomem/launch.hpp>
#include <vector>

using namespace isomem::device;

namespace {

constexpr Size count = 500;  // of doubles, each of which fills a Packet16
constexpr unsigned rounds = 10;
constexpr Size total = rounds * count;

// The packet buffer has two halves, each with a row for every sender. Nobody is two rounds ahead of
// a peer, whose packets it needs, so the half that it overwrites has been read.
ISOMEM_KERNEL void all_reduce(const MemoryChannel* channels, int me, int pes, double* sums,
                              unsigned round) {
    const U32 flag = round + 1;
    const auto row_of = [&](int sender) { return (round % 2 * pes + sender) * count; };
    for (int pe = 0; pe < pes; ++pe) {
        channels[pe].put_packets(row_of(me) * sizeof(Packet16), round * count * sizeof(double),
                                 count * sizeof(double), flag, thread_index(), thread_count());
    }
    for (Size at = thread_index(); at < count; at += thread_count()) {
        double sum = 0;
        for (int pe = 0; pe < pes; ++pe) {  // in rank order, so that all PEs round alike
            const U64 payload = channels[pe].unpack_packet(row_of(pe) + at, flag);
            double term = 0;
            memcpy(&term, &payload, sizeof term);
            sum += term;
        }
        sums[round * count + at] = sum;
    }
}

template <typename T>
T* checked(void* block) {
    if (block == nullptr) shmem_global_exit(1);
    return static_cast<T*>(block);
}

template <typename T>
T* on_device(Size elements) {
    return checked<T>(shmemx_calloc_in(SHMEMX_MEM_DEVICE, elements, sizeof(T)));
}

/// A channel from the terms to each PE's packet buffer, this one's included.
const MemoryChannel* connect_all(double* terms, int me, int pes) {
    const Size size = 2 * count * pes * sizeof(Packet16);
    shmemx_memory_t local = nullptr;
    shmemx_memory_t packets = nullptr;
    shmemx_memory_register(terms, total * sizeof(double), &local);
    shmemx_memory_register(checked<Packet16>(shmemx_mappable_malloc(SHMEMX_MEM_DEVICE, size)), size,
                           &packets);
    auto* const ids = checked<shmemx_memory_id_t>(shmem_malloc(pes * sizeof(shmemx_memory_id_t)));
    shmemx_memory_export(packets, &ids[me]);

    std::vector<shmemx_semaphore_t> semaphores(pes);
    for (int pe = 0; pe < pes; ++pe)
        shmemx_semaphore_create(pe, 0, SHMEMX_MEM_DEVICE, &semaphores[pe]);
    auto* const channels = on_device<MemoryChannel>(pes);
    shmem_barrier_all();
    for (int pe = 0; pe < pes; ++pe) {
        shmemx_memory_id_t id;
        shmemx_memory_t remote = nullptr;
        shmemx_memory_channel_t channel = nullptr;
        shmem_getmem(&id, &ids[pe], sizeof id, pe);
        shmemx_memory_import(&id, &remote);
        shmemx_memory_channel_create(semaphores[pe], remote, local, packets, &channel);
        const MemoryChannel handle = handle_of(channel);
        shmem_putmem(&channels[pe], &handle, sizeof handle, me);
    }
    return channels;
}

int reduce_and_compare() {
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    auto* const terms = on_device<double>(total);
    auto* const sums = on_device<double>(total);
    auto* const expected = checked<double>(shmem_malloc(total * sizeof(double)));
    // Quarters add up exactly in any order.
    for (Size at = 0; at < total; ++at) expected[at] = static_cast<double>(at * (me + 3) % 997) / 4;
    shmem_double_put(terms, expected, total, me);
    const MemoryChannel* const channels = connect_all(terms, me, pes);
    shmem_barrier_all();

    for (unsigned round = 0; round < rounds; ++round)
        launch<all_reduce>({1, 1}, nullptr, channels, me, pes, sums, round);
    shmemx_stream_synchronize(nullptr);

    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, expected, expected, total);
    std::vector<double> found(total);
    shmem_double_get(found.data(), sums, total, me);
    int differences = 0;
    for (Size at = 0; at < total; ++at) differences += found[at] != expected[at] ? 1 : 0;
    std::printf("PE %d: %d of %zu sums differ from the library's\n", me, differences, total);
    return differences == 0 ? 0 : 1;
}

}  // namespace

int main() try {
    shmem_init();
    const int status = reduce_and_compare();
    shmem_finalize();
    return status;
} catch (const LaunchError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    shmem_global_exit(1);
}
