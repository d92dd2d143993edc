// What surrounds the manual's kernels, on 2 PEs. With an argument, it makes a mistake that is
// quoted.
#include <isomem/channel.hpp>
#include <isomem/launch.hpp>
#include <isomem/tensor.hpp>
#include <string_view>

using namespace isomem::device;

namespace {

ISOMEM_KERNEL void swap(MemoryChannel channel, U64 size) {
    channel.put(0, 0, size, thread_index(), thread_count());
    sync_block();
    if (thread_index() == 0) {
        channel.signal();
        channel.wait();
    }
}

void start_swap(shmemx_memory_channel_t channel, U64 size, shmemx_stream_t stream) {
    launch<swap>({1, 4}, stream, handle_of(channel), size);
}

ISOMEM_KERNEL void add_tiles(Tensor tensor, const float* packed_tiles, int rank) {
    const Tensor tile = tensor.tile(block_index());
    const float* own = packed_tiles + block_index() * tile.shape(0) * tile.shape(1);
    tile.store(own, rank, SHMEMX_TENSOR_ADD, thread_index(), thread_count());
    sync_block();
    if (thread_index() == 0) tile.signal(/*row*/ 0, 1, SHMEMX_TENSOR_ADD, rank);
}

ISOMEM_KERNEL void put_to_nobody(Handle world, float* word) {
    if (thread_index() == 0) put(world, word, word + 1, 1, 2);
}

ISOMEM_KERNEL void put_past_the_end(MemoryChannel channel) {
    if (thread_index() == 0) channel.put(4096, 0, 64, 0, 1);
}

constexpr int count = 1024;
constexpr U64 bytes = count * sizeof(float);

float* filled(float value) {
    auto* block = static_cast<float*>(shmemx_malloc_in(SHMEMX_MEM_DEVICE, bytes));
    for (int at = 0; at < count; ++at) block[at] = value;
    shmem_barrier_all();
    return block;
}

shmemx_memory_channel_t channel_to(int peer, float* inbox, float* outbox) {
    shmemx_memory_t own;
    shmemx_memory_t local;
    shmemx_memory_t remote;
    shmemx_memory_id_t id;
    shmemx_memory_register(inbox, bytes, &own);
    shmemx_memory_register(outbox, bytes, &local);
    shmemx_memory_export(own, &id);
    shmemx_send(SHMEM_TEAM_WORLD, &id, sizeof id, peer, SHMEMX_TYPE_UINT8);
    shmemx_recv(SHMEM_TEAM_WORLD, &id, sizeof id, peer, SHMEMX_TYPE_UINT8);
    shmemx_memory_import(&id, &remote);

    shmemx_semaphore_t semaphore;
    shmemx_memory_channel_t channel;
    shmemx_semaphore_create(peer, 0, SHMEMX_MEM_DEVICE, &semaphore);
    shmemx_memory_channel_create(semaphore, remote, local, nullptr, &channel);
    return channel;
}

}  // namespace

int main(int argc, char** argv) try {
    shmem_init();
    const int me = shmem_my_pe();
    const int peer = me ^ 1;
    float* inbox = filled(-1);
    float* outbox = filled(static_cast<float>(me + 1));
    shmemx_memory_channel_t channel = channel_to(peer, inbox, outbox);

    const std::string_view mistake = argc > 1 ? argv[1] : "";
    if (mistake == "pe" && me == 1) launch<put_to_nobody>({1, 1}, nullptr, handle(), inbox);
    if (mistake == "offset" && me == 0)
        launch<put_past_the_end>({1, 1}, nullptr, handle_of(channel));
    shmemx_stream_synchronize(nullptr);
    shmem_barrier_all();

    const size_t shape[] = {32, 32};
    const size_t tile[] = {16, 16};
    shmemx_tensor_t sums;
    shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, SHMEMX_TYPE_FLOAT, 2, shape, tile,
                         &sums);
    start_swap(channel, bytes, nullptr);
    launch<add_tiles>({4, 1}, nullptr, handle_of(sums), inbox, peer);
    shmemx_stream_synchronize(nullptr);
    shmemx_tensor_consume(&sums, 0, 1, nullptr);

    // Its own numbers have gone to the peer and come back.
    const bool is_right = static_cast<float*>(sums.data)[count - 1] == outbox[0];
    shmem_finalize();
    return is_right ? 0 : 1;
} catch (const LaunchError&) {
    return 1;
}
