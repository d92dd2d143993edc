// The library's own kernels. The tests' stand-in for the driver compiles them for the CPU.
#include <isomem/tensor/elements.hpp>

#include "kernel_arguments.hpp"

using isomem::cuda::Address;
using isomem::cuda::AtomicArguments;
using isomem::cuda::AwaitArguments;
using isomem::cuda::CopyArguments;
using isomem::cuda::MoveArguments;

namespace {

using Wide = unsigned long long;

template <typename Word>
__device__ Word load_afresh(Address address) {
#ifdef __CUDACC__
    return *reinterpret_cast<const volatile Word*>(address);
#else
    return __atomic_load_n(reinterpret_cast<const Word*>(address), __ATOMIC_ACQUIRE);
#endif
}

template <typename Word>
__device__ Word apply(const AtomicArguments& given) {
    auto* const word = reinterpret_cast<Word*>(given.word);
    const auto operand = static_cast<Word>(given.operand);
    switch (given.op) {
        case AtomicArguments::load: break;
        case AtomicArguments::set:
        case AtomicArguments::swap: return atomicExch_system(word, operand);
        case AtomicArguments::compare_swap:
            return atomicCAS_system(word, static_cast<Word>(given.expected), operand);
        case AtomicArguments::add: return atomicAdd_system(word, operand);
        case AtomicArguments::bit_and: return atomicAnd_system(word, operand);
        case AtomicArguments::bit_or: return atomicOr_system(word, operand);
        case AtomicArguments::bit_xor: return atomicXor_system(word, operand);
    }
    return load_afresh<Word>(given.word);
}

__device__ bool is_met(const AwaitArguments& given) {
    const Wide seen =
        given.width == 4 ? load_afresh<unsigned>(given.word) : load_afresh<Wide>(given.word);
    const unsigned outcome = seen < given.value    ? AwaitArguments::below
                             : seen == given.value ? AwaitArguments::equal
                                                   : AwaitArguments::above;
    return (given.accepted & outcome) != 0;
}

template <typename Unit>
__device__ void copy_units(const CopyArguments& given) {
    const Wide threads = Wide{gridDim.x} * blockDim.x;
    for (Wide at = Wide{blockIdx.x} * blockDim.x + threadIdx.x; at < given.units; at += threads) {
        const Wide block = at / given.units_per_block;
        const Wide within = at - block * given.units_per_block;
        reinterpret_cast<Unit*>(given.dest + block * given.dest_stride)[within] =
            reinterpret_cast<const Unit*>(given.source + block * given.source_stride)[within];
    }
}

__device__ void move_element(const MoveArguments& given, Address dest, Address source) {
    namespace detail = isomem::device::detail;
    detail::with_type(detail::Type(given.dest_type), [&](auto value) {
        using To = decltype(value);
        if (given.source != 0) {
            detail::with_type(detail::Type(given.source_type), [&](auto zero) {
                value = detail::convert<To>(*reinterpret_cast<const decltype(zero)*>(source));
            });
        }
        if (given.adds != 0) {
            detail::add_atomically(reinterpret_cast<To*>(dest), value);
        } else {
            *reinterpret_cast<To*>(dest) = value;
        }
    });
}

}  // namespace

/// One thread.
extern "C" __global__ void isomem_atomic(AtomicArguments given) {
    __threadfence_system();
    const Wide earlier = given.width == 4 ? apply<unsigned>(given) : apply<Wide>(given);
    __threadfence_system();
    if (given.earlier != 0) *reinterpret_cast<Wide*>(given.earlier) = earlier;
}

/// One thread. The host's word is far away, so it is read seldom.
extern "C" __global__ void isomem_await(AwaitArguments given) {
    for (unsigned turn = 1; !is_met(given); ++turn) {
        if (turn % 64 == 0 && load_afresh<unsigned>(given.halted) != 0) break;
        __nanosleep(100);
    }
    __threadfence_system();
}

extern "C" __global__ void isomem_copy(CopyArguments given) {
    switch (given.unit) {
        case 16: return copy_units<uint4>(given);
        case 8: return copy_units<Wide>(given);
        case 4: return copy_units<unsigned>(given);
        case 2: return copy_units<unsigned short>(given);
        default: return copy_units<unsigned char>(given);
    }
}

extern "C" __global__ void isomem_move(MoveArguments given) {
    const Wide threads = Wide{gridDim.x} * blockDim.x;
    for (Wide at = Wide{blockIdx.x} * blockDim.x + threadIdx.x; at < given.elements;
         at += threads) {
        Address dest = given.dest;
        Address source = given.source;
        Wide outer = at;
        for (unsigned level = 0; level < given.depth; ++level) {
            const MoveArguments::Axis& axis = given.axes[level];
            const Wide index = outer % axis.count;
            outer /= axis.count;
            dest += index * axis.dest_step;
            source += index * axis.source_step;
        }
        move_element(given, dest, source);
    }
}
