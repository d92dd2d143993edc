// Modules, and the library's own kernels, which run from their source one thread after another.
#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "model.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace {

struct Index {
    unsigned x;
};
thread_local Index gridDim, blockDim, blockIdx, threadIdx;

struct alignas(16) uint4 {
    unsigned parts[4];
};

// The model's lock orders the threads of a process, and these the processes.
void __threadfence_system() {}
void __nanosleep(unsigned /*span*/) { model::rest(); }

#define MODEL_ATOMIC(name, builtin)                      \
    template <typename Word>                             \
    Word name(Word* word, Word operand) {                \
        return builtin(word, operand, __ATOMIC_SEQ_CST); \
    }
MODEL_ATOMIC(atomicExch_system, __atomic_exchange_n)
MODEL_ATOMIC(atomicAdd_system, __atomic_fetch_add)
MODEL_ATOMIC(atomicAnd_system, __atomic_fetch_and)
MODEL_ATOMIC(atomicOr_system, __atomic_fetch_or)
MODEL_ATOMIC(atomicXor_system, __atomic_fetch_xor)

template <typename Word>
Word atomicCAS_system(Word* word, Word expected, Word operand) {
    __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return expected;
}

}  // namespace

#define __device__
#define __global__
#include "../../../src/device/cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)

struct CUmod_st {
    int gpu;
    std::string_view image;
};

struct CUfunc_st {
    int gpu;
    std::string_view name;
};

namespace {

auto& modules = *new std::deque<CUmod_st>;
auto& functions = *new std::deque<CUfunc_st>;

void translate(int gpu, Address& address, std::size_t unit, std::size_t before = 0,
               std::size_t after = 0) {
    model::require(address % unit == 0, "a kernel's address is misaligned");
    address = reinterpret_cast<Address>(model::reach(gpu, address - before, before + unit + after) +
                                        before);
}

void run_on(int gpu, AtomicArguments given) {
    translate(gpu, given.word, given.width);
    if (given.earlier != 0) translate(gpu, given.earlier, 8);
    isomem_atomic(given);
}

void run_on(int gpu, AwaitArguments given) {
    translate(gpu, given.word, given.width);
    translate(gpu, given.halted, 4);
    isomem_await(given);
}

/// A GPU promises no order.
template <typename Kernel>
void run_backwards(Kernel kernel) {
    for (blockIdx.x = gridDim.x; blockIdx.x-- != 0;) {
        for (threadIdx.x = blockDim.x; threadIdx.x-- != 0;) kernel();
    }
}

void run_on(int gpu, CopyArguments given) {
    const auto last = static_cast<std::int64_t>(given.units / given.units_per_block - 1);
    const auto translate_blocks = [&](Address& first, std::int64_t stride) {
        model::require(stride % given.unit == 0, "a kernel's stride is misaligned");
        translate(
            gpu, first, given.unit, std::max<std::int64_t>(-last * stride, 0),
            std::max<std::int64_t>(last * stride, 0) + (given.units_per_block - 1) * given.unit);
    };
    translate_blocks(given.dest, given.dest_stride);
    translate_blocks(given.source, given.source_stride);
    run_backwards([&] { isomem_copy(given); });
}

void run_on(int gpu, MoveArguments given) {
    const auto translate_array = [&](Address& first, std::uint32_t type, auto step_of) {
        std::int64_t size = 1;
        const bool is_known = isomem::device::detail::with_type(
            isomem::device::detail::Type(type), [&](auto zero) { size = sizeof zero; });
        model::require(is_known, "a kernel is given an unknown type");
        std::int64_t before = 0;
        std::int64_t after = 0;
        for (const MoveArguments::Axis& axis : std::span(given.axes, given.depth)) {
            const std::int64_t step = axis.*step_of;
            model::require(step % size == 0, "a kernel's stride is misaligned");
            (step < 0 ? before : after) +=
                static_cast<std::int64_t>(axis.count - 1) * std::abs(step);
        }
        translate(gpu, first, size, before, after);
    };
    translate_array(given.dest, given.dest_type, &MoveArguments::Axis::dest_step);
    if (given.source != 0)
        translate_array(given.source, given.source_type, &MoveArguments::Axis::source_step);
    run_backwards([&] { isomem_move(given); });
}

template <typename Arguments>
CUresult launch(CUstream stream, unsigned blocks, unsigned threads, void* arguments) {
    return model::enqueue(
        stream, [=, gpu = model::current_gpu(), given = *static_cast<Arguments*>(arguments)] {
            gridDim.x = blocks;
            blockDim.x = threads;
            run_on(gpu, given);
        });
}

}  // namespace

using namespace model;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    return enter(Needs::context, [&] {
        synchronize_device();
        const char* const bytes = static_cast<const char*>(image);
        std::size_t size = 0;
        if (std::memcmp(bytes, "\x50\xed\x55\xba", 4) == 0) {  // a fat binary
            if (setting("MODEL_VERSION", CUDA_VERSION) < CUDA_VERSION)
                return CUDA_ERROR_INVALID_IMAGE;
            std::memcpy(&size, bytes + 8, sizeof size);
        } else {
            size = std::strlen(bytes);
            if (std::strstr(bytes, "\n.version 8.0\n") == nullptr)
                return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
        }
        modules.push_back({current_gpu(), {bytes, size}});
        *module = &modules.back();
        return CUDA_SUCCESS;
    });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return enter(Needs::context, [&] {
        synchronize_device();  // it is loaded only now
        const std::size_t place = module->image.find(name);
        if (place == std::string_view::npos) return CUDA_ERROR_NOT_FOUND;
        functions.push_back({module->gpu, module->image.substr(place, std::strlen(name))});
        *function = &functions.back();
        return CUDA_SUCCESS;
    });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
    return enter(Needs::context, [&] {
        require(function->gpu == current_gpu(), "a kernel is of another context");
        require(blocks != 0 && threads != 0 && threads <= 1024 && shared_bytes == 0 &&
                    grid_y * grid_z * block_y * block_z == 1 && extra == nullptr,
                "a launch has a shape that is wrong, or not modelled");
        if (function->name == "isomem_copy")
            return launch<CopyArguments>(stream, blocks, threads, parameters[0]);
        if (function->name == "isomem_move")
            return launch<MoveArguments>(stream, blocks, threads, parameters[0]);
        require(blocks * threads == 1, "this kernel is for one thread");
        if (function->name == "isomem_await")
            return launch<AwaitArguments>(stream, 1, 1, parameters[0]);
        return launch<AtomicArguments>(stream, 1, 1, parameters[0]);
    });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
