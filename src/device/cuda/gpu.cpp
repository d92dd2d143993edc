#include "device/cuda/gpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "device/cuda/kernel_arguments.hpp"
#include "device/cuda/survey.hpp"

// make writes these from kernels.cu.
extern "C" {
extern const unsigned char isomem_kernels_fatbin[];
extern const unsigned char isomem_kernels_ptx[];
}

namespace isomem::cuda {
namespace {

/// The driver compiles the PTX for other GPUs, and if it is too old for our toolkit's binaries.
CUmodule load_module() {
    CUmodule module = nullptr;
    if (driver().cuModuleLoadData(&module, isomem_kernels_fatbin) != CUDA_SUCCESS)
        ISOMEM_CUDA(cuModuleLoadData, &module, isomem_kernels_ptx);
    return module;
}

template <typename Arguments>
void launch(CUfunction kernel, CUstream stream, Arguments arguments, unsigned blocks = 1,
            unsigned threads = 1) {
    void* parameters[] = {&arguments};
    ISOMEM_CUDA(cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters,
                nullptr);
}

template <typename Arguments>
void launch_for(std::size_t items, CUfunction kernel, CUstream stream, Arguments arguments) {
    constexpr unsigned threads = 256;
    constexpr std::size_t most_blocks = 1024;
    launch(kernel, stream, arguments,
           static_cast<unsigned>(std::min(divide_up(items, threads), most_blocks)), threads);
}

constexpr bool are_alike(AtomicOp op, AtomicArguments::Op twin) {
    return static_cast<unsigned>(op) == twin;
}
static_assert(are_alike(AtomicOp::load, AtomicArguments::load) &&
              are_alike(AtomicOp::compare_swap, AtomicArguments::compare_swap) &&
              are_alike(AtomicOp::bit_xor, AtomicArguments::bit_xor));

}  // namespace

Gpu::Gpu(int index, CUcontext context)
    : index_(index),
      context_(context),
      process_(getpid()),
      longest_pitch_(static_cast<std::size_t>(attribute_of(index, CU_DEVICE_ATTRIBUTE_MAX_PITCH))) {
    const Current current(*this);
    // With lazy loading, it is asking for a kernel that loads it.
    CUmodule module = load_module();
    ISOMEM_CUDA(cuModuleGetFunction, &atomic_, module, "isomem_atomic");
    ISOMEM_CUDA(cuModuleGetFunction, &await_, module, "isomem_await");
    ISOMEM_CUDA(cuModuleGetFunction, &copy_, module, "isomem_copy");
    ISOMEM_CUDA(cuModuleGetFunction, &move_, module, "isomem_move");
}

// A forked child shares the driver's files, and so could undo its parent's mappings.
bool Gpu::can_clean_up() const { return !is_stuck_ && getpid() == process_; }

Pinned Gpu::allocate_pinned(std::size_t bytes) {
    void* host = nullptr;
    ISOMEM_CUDA(cuMemHostAlloc, &host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    std::memset(host, 0, bytes);
    CUdeviceptr device = 0;
    ISOMEM_CUDA(cuMemHostGetDevicePointer, &device, host, 0);
    return {static_cast<std::byte*>(host), device};
}

void Gpu::enqueue_atomic(CUstream stream, void* word, const AtomicRequest& request,
                         CUdeviceptr earlier) const {
    launch(atomic_, stream,
           AtomicArguments{address_of(word), earlier, request.operand, request.expected,
                           static_cast<AtomicArguments::Op>(request.op), request.width});
}

void Gpu::enqueue_await(CUstream stream, const void* word, const SignalCondition& condition,
                        CUdeviceptr halted) const {
    const auto if_it_holds = [&](int seen, AwaitArguments::Outcome outcome) {
        return holds(seen, condition.comparison, 0) ? outcome : 0U;
    };
    const std::uint32_t accepted = if_it_holds(-1, AwaitArguments::below) |
                                   if_it_holds(0, AwaitArguments::equal) |
                                   if_it_holds(1, AwaitArguments::above);
    launch(await_, stream,
           AwaitArguments{address_of(word), halted, condition.value, accepted, condition.width});
}

void Gpu::enqueue_copy(CUstream stream, void* dest, const void* source,
                       const Blocks& blocks) const {
    const std::uint64_t bits = address_of(dest) | address_of(source) | blocks.size |
                               blocks.dest_stride | blocks.source_stride | 16;
    const auto unit = static_cast<std::uint32_t>(bits & -bits);
    const std::size_t units = blocks.size / unit * blocks.count;
    launch_for(units, copy_, stream,
               CopyArguments{address_of(dest), address_of(source), blocks.dest_stride,
                             blocks.source_stride, blocks.size / unit, units, unit});
}

void Gpu::enqueue_move(CUstream stream, const Move& move) const {
    MoveArguments given{address_of(move.dest.data),
                        address_of(move.source.data),
                        volume(move.counts),
                        static_cast<std::uint32_t>(move.dest.type),
                        static_cast<std::uint32_t>(move.source.type),
                        move.adds ? 1U : 0U,
                        0,
                        {}};
    for (std::size_t axis = most_axes; axis-- != 0;) {
        if (move.counts[axis] == 1) continue;
        given.axes[given.depth++] = {move.counts[axis], move.dest.steps[axis],
                                     move.source.steps[axis]};
    }
    launch_for(given.elements, move_, stream, given);
}

Current::Current(CUcontext context) {
    CUcontext before = nullptr;
    ISOMEM_CUDA(cuCtxGetCurrent, &before);
    if (before != context) {
        ISOMEM_CUDA(cuCtxPushCurrent, context);
        has_pushed_ = true;
    }
    const CUresult result = driver().cuThreadExchangeStreamCaptureMode(&mode_);
    if (result != CUDA_SUCCESS && has_pushed_) ISOMEM_CUDA_QUIETLY(cuCtxPopCurrent, &before);
    check(result, "cuThreadExchangeStreamCaptureMode");
}

Current::~Current() {
    ISOMEM_CUDA_QUIETLY(cuThreadExchangeStreamCaptureMode, &mode_);
    CUcontext ours = nullptr;
    if (has_pushed_) ISOMEM_CUDA_QUIETLY(cuCtxPopCurrent, &ours);
}

}  // namespace isomem::cuda
