// The proxy on the stand-in driver, which runs no kernels. So the main thread plays one: it is
// given the library's own memory as a GPU sees it, and never touches the program's.
#include <cstdio>
#include <isomem/launch.hpp>
#include <numeric>

#include "../kernels/trial.hpp"
#include "../model/cuda/model.hpp"

namespace {

template <typename T>
T* as_on_gpu(T* address) {
    const int gpu = shmemx_device_index();
    const std::lock_guard lock(model::everything);
    return reinterpret_cast<T*>(
        model::reach(gpu, reinterpret_cast<CUdeviceptr>(address), sizeof(T)));
}

Handle handle_for_this_thread() {
    shmemx_device_handle_t bytes;
    REQUIRE(shmemx_device_handle(&bytes) == SHMEMX_SUCCESS && bytes.kind == SHMEMX_DEVICE_CUDA);
    auto world = detail::bit_cast<Handle>(bytes);
    world.kind = SHMEMX_DEVICE_HOST;
    world.state = as_on_gpu(world.state);
    world.notices = as_on_gpu(world.notices);
    world.queue = as_on_gpu(world.queue);
    return world;
}

void exchange(const Handle& world) {
    constexpr Size count = 100000;
    const int me = world.pe;
    const int other = 1 - me;
    long* const own = zeros<long>(3 * count);
    long* const inbox = own + count;
    long* const echo = inbox + count;
    auto* const signal = zeros<unsigned>(1);
    std::vector<long> sent(count);
    std::iota(sent.begin(), sent.end(), me);
    shmem_long_put(own, sent.data(), count, me);

    put_signal_nbi(world, inbox, own, count, signal, 5, SHMEM_SIGNAL_ADD, other);
    shmem_barrier_all();
    REQUIRE(shmem_uint_g(signal, me) == 5);
    REQUIRE(shmem_long_g(inbox + count - 1, me) == static_cast<long>(count) - 1 + other);
    shmem_barrier_all();

    get(world, echo, inbox, count, other);
    std::vector<long> back(count);
    shmem_long_get(back.data(), echo, count, me);
    REQUIRE(back == sent);
    p(world, inbox, -7, other);
    REQUIRE(g(world, inbox, other) == -7 && atomic_fetch_inc(world, signal, other) == 5);
}

}  // namespace

int main() {
    shmem_init();
    try {
        handle();
    } catch (const LaunchError& error) {
        std::puts(error.what());
    }
    exchange(handle_for_this_thread());
    shmem_finalize();
    return 0;
}
