// A sum over all PEs in two steps, for long arrays. Each PE collects and adds up one shard, and
// then sends it to all. A memory channel leads to a mapped peer, and a proxy channel to any other.
//
//   oshc++ allreduce_large.cpp                                         # for the CPU
//   nvcc -x cu -std=c++17 -arch=native allreduce_large.cpp -lisomem    # for a GPU
#include <shmemx.h>

#include <cstdio>
#include <isomem/channel.hpp>
#include <isomem/launch.hpp>
#include <vector>

using namespace isomem::device;

namespace {

// A PE's buffer has a shard of the array for each PE, and then a shard of scratch for each.
constexpr Size shard = 100003;
constexpr Size shard_size = shard * sizeof(unsigned);

struct Link {
    bool is_mapped;
    MemoryChannel direct;
    SimpleProxyChannel proxied;
};

/// A whole block sends one shard, and waits for the peer's.
ISOMEM_IN_KERNEL void trade(const Link& link, Size to, Size from) {
    if (link.is_mapped) {
        link.direct.put(to * shard_size, from * shard_size, shard_size, thread_index(),
                        thread_count());
        sync_block();
        if (thread_index() != 0) return;
        link.direct.signal();
        link.direct.wait();
    } else if (thread_index() == 0) {
        link.proxied.put_with_signal_and_flush(to * shard_size, from * shard_size, shard_size);
        link.proxied.wait();
    }
}

ISOMEM_KERNEL void scatter(const Link* links, unsigned me) {
    trade(links[block_index()], block_count() + me, block_index());
}

ISOMEM_KERNEL void add_up(unsigned* sums, const unsigned* scratch, int pes) {
    for (Size at = grid_thread_index(); at < shard; at += grid_thread_count()) {
        unsigned sum = 0;
        for (int pe = 0; pe < pes; ++pe) sum += scratch[pe * shard + at];
        sums[at] = sum;
    }
}

// It overwrites the shard that the peer has sent us, so the peer is done with that.
ISOMEM_KERNEL void gather(const Link* links, unsigned me) {
    if (block_index() != me) trade(links[block_index()], me, me);
}

template <typename T>
T* allocate(int kind, Size count) {
    void* const block = shmemx_calloc_in(kind, count, sizeof(T));
    if (block == nullptr) shmem_global_exit(1);
    return static_cast<T*>(block);
}

Link link_to(shmemx_memory_t remote, shmemx_memory_t local, shmemx_semaphore_t semaphore,
             shmemx_proxy_t proxy) {
    if (shmemx_memory_ptr(remote) != nullptr) {
        shmemx_memory_channel_t channel = nullptr;
        shmemx_memory_channel_create(semaphore, remote, local, nullptr, &channel);
        return {true, handle_of(channel), {}};
    }
    int semaphore_id = 0;
    int dest_id = 0;
    int source_id = 0;
    shmemx_proxy_channel_t channel = nullptr;
    shmemx_proxy_add_semaphore(proxy, semaphore, &semaphore_id);
    shmemx_proxy_add_memory(proxy, remote, &dest_id);
    shmemx_proxy_add_memory(proxy, local, &source_id);
    shmemx_proxy_channel_create(proxy, semaphore_id, dest_id, source_id, &channel);
    shmemx_proxy_start(proxy);
    return {false, {}, handle_of(channel)};
}

/// A link from the buffer to that of each PE, this one included.
const Link* connect_all(unsigned* buffer, int me, int pes) {
    shmemx_proxy_t proxy = nullptr;
    shmemx_memory_t local = nullptr;
    shmemx_proxy_create(&proxy);
    shmemx_memory_register(buffer, 2 * shard_size * pes, &local);
    auto* const own_id = allocate<shmemx_memory_id_t>(SHMEMX_MEM_HOST, 1);
    shmemx_memory_export(local, own_id);

    std::vector<shmemx_semaphore_t> semaphores(pes);
    for (int pe = 0; pe < pes; ++pe)
        shmemx_semaphore_create(pe, 0, SHMEMX_MEM_DEVICE, &semaphores[pe]);
    auto* const links = allocate<Link>(SHMEMX_MEM_DEVICE, pes);
    shmem_barrier_all();
    for (int pe = 0; pe < pes; ++pe) {
        shmemx_memory_id_t id;
        shmemx_memory_t remote = nullptr;
        shmem_getmem(&id, own_id, sizeof id, pe);
        shmemx_memory_import(&id, &remote);
        const Link link = link_to(remote, local, semaphores[pe], proxy);
        shmem_putmem(&links[pe], &link, sizeof link, me);
    }
    return links;
}

int reduce_and_compare() {
    handle();  // loads the kernels, which CUDA must not do while one waits
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    const Size count = shard * pes;
    auto* const buffer = allocate<unsigned>(SHMEMX_MEM_DEVICE, 2 * count);
    auto* const expected = allocate<unsigned>(SHMEMX_MEM_HOST, count);
    for (unsigned at = 0; at < count; ++at) expected[at] = (at + me) * (at ^ me) * 2654435761U;
    shmem_uint_put(buffer, expected, count, me);
    const Link* const links = connect_all(buffer, me, pes);
    shmem_barrier_all();

    const Grid block_for_each_pe{static_cast<unsigned>(pes), 1};
    launch_cooperative<scatter>(block_for_each_pe, nullptr, links, me);
    launch<add_up>({4, 1}, nullptr, buffer + me * shard, buffer + count, pes);
    launch_cooperative<gather>(block_for_each_pe, nullptr, links, me);
    shmemx_stream_synchronize(nullptr);

    std::vector<unsigned> found(count);
    shmem_uint_get(found.data(), buffer, count, me);
    shmem_uint_sum_reduce(SHMEM_TEAM_WORLD, expected, expected, count);
    int differences = 0;
    for (Size at = 0; at < count; ++at) differences += found[at] != expected[at] ? 1 : 0;
    std::printf("PE %d: %d of %zu sums differ from the library's\n", me, differences, count);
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
