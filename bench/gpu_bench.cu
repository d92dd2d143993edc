// Puts to the next PE's device heap, from the host, on a stream and from a kernel, against
// cudaMemcpyAsync to the same address. Only PE 0 works. `make check-gpu` runs it.
#include <cuda_runtime.h>
#include <shmemx.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <isomem/launch.hpp>
#include <vector>

namespace device = isomem::device;

namespace {

constexpr std::size_t largest = std::size_t{256} << 20;
constexpr std::size_t share = 64 << 10;  // of a put, for each block of the kernel

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "gpu_bench: %s\n", what);
    shmem_global_exit(1);
}

void check(cudaError_t result) { require(result == cudaSuccess, cudaGetErrorString(result)); }

ISOMEM_KERNEL void put_by_blocks(device::Handle world, char* dest, const char* source,
                                 std::size_t bytes, int pe) {
    const std::size_t start = blockIdx.x * share;
    const std::size_t size = bytes - start < share ? bytes - start : share;
    device::put_nbi<device::Scope::block>(world, dest + start, source + start, size, pe);
    if (threadIdx.x == 0) device::quiet(world);
}

struct Bench {
    char* dest;
    char* source;
    cudaStream_t stream;
    int peer;

    /// The median of the seconds that one put takes, in bursts that end with their completion.
    template <typename Put>
    double time(std::size_t bytes, int burst, Put put) const {
        using Clock = std::chrono::steady_clock;
        const std::vector<char> zeros(bytes);
        shmem_putmem(dest, zeros.data(), bytes, peer);
        shmem_quiet();
        std::vector<double> seconds;
        const Clock::time_point end = Clock::now() + std::chrono::milliseconds(100);
        while (seconds.size() < 5 || Clock::now() < end) {
            const Clock::time_point start = Clock::now();
            for (int i = 0; i < burst; ++i) put();
            check(cudaStreamSynchronize(stream));
            shmem_quiet();
            seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count() / burst);
        }
        std::vector<char> seen(bytes);
        shmem_getmem(seen.data(), dest, bytes, peer);
        require(std::count(seen.begin(), seen.end(), 7) == static_cast<long>(bytes),
                "the data did not arrive");
        std::sort(seconds.begin(), seconds.end());
        return seconds[seconds.size() / 2];
    }

    void print_row(const device::Handle& world, std::size_t bytes) const {
        const bool is_latency = bytes <= 4096;
        const int burst = is_latency ? 1 : 8;
        void* const mapped = shmem_ptr(dest, peer);
        const auto blocks = static_cast<unsigned>((bytes + share - 1) / share);
        const double seconds[] = {
            mapped == nullptr
                ? 0
                : time(bytes, burst,
                       [&] {
                           check(cudaMemcpyAsync(mapped, source, bytes, cudaMemcpyDefault, stream));
                       }),
            time(bytes, burst, [&] { shmem_putmem(dest, source, bytes, peer); }),
            time(bytes, burst, [&] { shmemx_putmem_on_stream(dest, source, bytes, peer, stream); }),
            time(bytes, burst, [&] {
                device::launch<put_by_blocks>({blocks, 16}, stream, world, dest, source, bytes,
                                              peer);
            })};
        std::printf("%10zu %5s", bytes, is_latency ? "us" : "GB/s");
        for (const double each : seconds) {
            if (each == 0) {
                std::printf(" %16s", "-");
            } else {
                std::printf(" %16.2f", is_latency ? each * 1e6 : bytes / each * 1e-9);
            }
        }
        if (mapped != nullptr) std::printf(" %12.0f%%", 100 * seconds[0] / seconds[3]);
        std::printf("\n");
    }
};

}  // namespace

int main() try {
    shmem_init();
    const device::Handle world = device::handle();
    Bench bench{static_cast<char*>(shmemx_malloc_in(SHMEMX_MEM_DEVICE, largest)),
                static_cast<char*>(shmemx_malloc_in(SHMEMX_MEM_DEVICE, largest)), nullptr,
                1 % shmem_n_pes()};
    require(bench.dest != nullptr && bench.source != nullptr, "the GPU has no 512 MiB free");
    if (shmem_my_pe() == 0) {
        check(cudaStreamCreateWithFlags(&bench.stream, cudaStreamNonBlocking));
        check(cudaMemsetAsync(bench.source, 7, largest, bench.stream));
        check(cudaStreamSynchronize(bench.stream));
        const bool is_mapped = shmem_ptr(bench.dest, bench.peer) != nullptr;
        std::printf("PE 0 to PE %d, which is %s; the aim for large puts from a kernel is 90%%\n",
                    bench.peer, is_mapped ? "mapped" : "reached through the host");
        std::printf("%10s %5s %16s %16s %16s %16s %13s\n", "bytes", "unit", "cudaMemcpyAsync",
                    "from the host", "on a stream", "from a kernel", "kernel/memcpy");
        for (const std::size_t bytes :
             {std::size_t{8}, std::size_t{4096}, largest / 256, largest / 16})
            bench.print_row(world, bytes);
        if (is_mapped) bench.print_row(world, largest);
    }
    shmem_finalize();
    return 0;
} catch (const std::exception& error) {
    require(false, error.what());
}
