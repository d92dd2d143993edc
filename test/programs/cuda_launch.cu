// What isomem/launch.hpp asks of the CUDA runtime, whose calls the linker brings here. It runs on
// the stand-in driver.
#include <atomic>

#include "../kernels/trial.hpp"

namespace {

thread_local const void* loaded;
thread_local const void* launched;
thread_local shmemx_stream_t launched_on;

template <int number>
ISOMEM_KERNEL void do_nothing() {}

/// Kernels of two PEs that shared a stream could not wait for each other.
void launch_on_a_default_stream_of_its_own() {
    handle();
    launch<do_nothing<1>>({}, nullptr);
    shmemx_stream_t own = nullptr;
    shmemx_stream_get_default(&own);
    REQUIRE(launched != nullptr && launched == loaded && launched_on == own);
    static std::atomic<shmemx_stream_t> earlier{nullptr};
    REQUIRE(own != nullptr && earlier.exchange(own) != own);
}

}  // namespace

extern "C" {

cudaError_t __wrap_cudaSetDevice(int index) {
    return index == shmemx_device_index() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t __wrap_cudaFuncGetAttributes(cudaFuncAttributes*, const void* kernel) {
    loaded = kernel;
    return cudaSuccess;
}

cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3, dim3, void**, size_t,
                                    cudaStream_t stream) {
    launched = kernel;
    launched_on = stream;
    return cudaSuccess;
}
}

int main() { on_thread_pes(2, launch_on_a_default_stream_of_its_own); }
