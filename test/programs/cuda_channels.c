// The C API of channels between two PEs, on memory that the CPU cannot touch.
#include <cuda.h>
#include <shmemx.h>

#include "scenario.h"

#define CU(call) CHECK((call) == CUDA_SUCCESS)

// A buffer has a pattern to send, and then an inbox. It lies some way into its allocation.
enum { half = 300000, size = 2 * half, skew = 1000 };
enum kind { allocated, mappable, managed, on_host, kinds };

struct buffer {
    enum kind kind;
    unsigned char* block;
    shmemx_memory_t local;
    shmemx_memory_t remote;
};

static shmemx_semaphore_t semaphore;
static CUstream stream;
static unsigned char* seen;  // pinned

static unsigned char pattern(int pe, size_t at) { return (at + at / 251 + pe) % 255 + 1; }

static void copy(const struct buffer* buffer, void* dest, const void* source) {
    if (buffer->kind == on_host) {
        memcpy(dest, source, size);
        return;
    }
    CU(cuMemcpyAsync((CUdeviceptr)dest, (CUdeviceptr)source, size, stream));
    CU(cuStreamSynchronize(stream));
}

static void refill(const struct buffer* buffer) {
    for (size_t at = 0; at < size; ++at) seen[at] = at < half ? pattern(me, at) : 0;
    copy(buffer, buffer->block + skew, seen);
    shmem_barrier_all();
}

// The inbox has those rows of the peer's pattern, from its second byte on, and nothing else.
static void expect_rows(const struct buffer* buffer, size_t width, size_t height, size_t dest_pitch,
                        size_t source_pitch) {
    copy(buffer, seen, buffer->block + skew);
    for (size_t row = 0; row < height; ++row) {
        for (size_t at = 0; at < width; ++at)
            seen[half + row * dest_pitch + at] ^= pattern(next_pe(), 1 + row * source_pitch + at);
    }
    static const unsigned char zeros[half];
    CHECK(memcmp(seen + half, zeros, half) == 0);
}

static shmemx_memory_t import_peers(shmemx_memory_t own) {
    static shmemx_memory_id_t id;
    shmemx_memory_export(own, &id);
    shmem_barrier_all();
    shmemx_memory_id_t theirs;
    shmem_getmem(&theirs, &id, sizeof id, next_pe());
    shmemx_memory_t remote = NULL;
    shmemx_memory_import(&theirs, &remote);
    shmem_barrier_all();
    return remote;
}

static struct buffer new_buffer(enum kind kind) {
    static unsigned char host_block[skew + size];
    struct buffer buffer = {kind, host_block, NULL, NULL};
    CUdeviceptr address = 0;
    if (kind == allocated) CU(cuMemAlloc(&address, skew + size));
    if (kind == managed) CU(cuMemAllocManaged(&address, skew + size, CU_MEM_ATTACH_GLOBAL));
    if (address != 0) buffer.block = (unsigned char*)address;
    if (kind == mappable) buffer.block = shmemx_mappable_malloc(SHMEMX_MEM_DEVICE, skew + size);
    shmemx_memory_register(buffer.block + skew, size, &buffer.local);
    buffer.remote = import_peers(buffer.local);
    refill(&buffer);
    return buffer;
}

static void begin(void) {
    start();
    shmemx_semaphore_create(next_pe(), 0, SHMEMX_MEM_DEVICE, &semaphore);
    CU(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
    CU(cuMemHostAlloc((void**)&seen, size, 0));
}

static void finish(void) {
    shmem_finalize();
    say("done");
}

SCENARIO(proxy_puts) {
    begin();
    shmemx_proxy_t proxy = NULL;
    int way = 0;
    shmemx_proxy_create(&proxy);
    shmemx_proxy_add_semaphore(proxy, semaphore, &way);
    shmemx_proxy_start(proxy);
    struct buffer buffers[kinds];
    int dests[kinds];
    int sources[kinds];
    for (int kind = 0; kind < kinds; ++kind) {
        buffers[kind] = new_buffer(kind);
        shmemx_proxy_add_memory(proxy, buffers[kind].remote, &dests[kind]);
        shmemx_proxy_add_memory(proxy, buffers[kind].local, &sources[kind]);
    }
    for (int pair = 0; pair < kinds * kinds; ++pair) {
        const struct buffer* buffer = &buffers[pair / kinds];
        const int dest = dests[pair / kinds];
        const int source = sources[pair % kinds];
        const int then = SHMEMX_PROXY_THEN_SIGNAL | SHMEMX_PROXY_THEN_FLUSH;
        shmemx_proxy_put_2d(proxy, way, dest, half, source, 1, 333, 99, 401, 350, then);
        shmemx_semaphore_wait(semaphore);
        expect_rows(buffer, 333, 99, 401, 350);
        shmem_barrier_all();
        shmemx_proxy_put(proxy, way, dest, half, source, 1, half - 7, then);
        shmemx_semaphore_wait(semaphore);
        expect_rows(buffer, half - 7, 1, 0, 0);
        shmem_barrier_all();
        refill(buffer);
    }
    CHECK(shmemx_semaphore_poll(semaphore) == 0);
    CHECK(shmemx_semaphore_wait_for(semaphore, 0.001) == SHMEMX_ERROR_TIMEOUT);
    shmem_barrier_all();
    shmemx_semaphore_signal(semaphore);
    shmemx_semaphore_wait(semaphore);
    finish();
}

static void use_memory_channel(const struct buffer* buffer) {
    shmemx_memory_channel_t channel = NULL;
    shmemx_memory_channel_create(semaphore, buffer->remote, buffer->local, NULL, &channel);
    for (int rank = 0; rank < 3; ++rank) shmemx_memory_channel_put(channel, half, 1, 9999, rank, 3);
    shmemx_semaphore_signal(semaphore);
    shmemx_semaphore_wait(semaphore);
    expect_rows(buffer, 9999, 1, 0, 0);
    shmemx_memory_channel_get(channel, half, 1, 20001, 0, 1);
    expect_rows(buffer, 20001, 1, 0, 0);
    shmem_barrier_all();

    const int word = 77 + me;
    int echo = 0;
    shmemx_memory_channel_write(channel, half, &word, sizeof word);
    shmemx_memory_channel_read(channel, &echo, half, sizeof echo);
    CHECK(echo == word);
    shmem_barrier_all();
    refill(buffer);
}

// The stand-in ends a process that frees what a peer still has open.
SCENARIO(memory_channels) {
    begin();
    const struct buffer block = new_buffer(mappable);
    if (shmemx_memory_ptr(block.remote) == NULL) {
        CHECK(shmemx_memory_ptr(new_buffer(allocated).remote) == NULL);
        say("unmapped");
        finish();
        return;
    }
    use_memory_channel(&block);
    CHECK(shmemx_memory_ptr(new_buffer(managed).remote) == NULL);

    // One import of an allocation outlives another.
    struct buffer buffer = new_buffer(allocated);
    shmemx_memory_t first = buffer.remote;
    use_memory_channel(&buffer);
    buffer.remote = import_peers(buffer.local);
    shmemx_memory_deregister(first);
    use_memory_channel(&buffer);
    shmemx_memory_deregister(buffer.local);
    CU(cuMemFree((CUdeviceptr)buffer.block));

    buffer = new_buffer(allocated);
    use_memory_channel(&buffer);
    finish();
    CU(cuMemFree((CUdeviceptr)buffer.block));
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    return 0;
}
