// What lets one source compile for a GPU and for the CPU. NVRTC has no standard headers.
#pragma once

// Each back end has a namespace of its own, so that one program may hold kernels for both.
#ifdef __CUDACC__
#define ISOMEM_BACK_END on_gpu
#define ISOMEM_KERNEL __global__
#define ISOMEM_IN_KERNEL __device__ inline
// For long or rare paths, which would otherwise swell every kernel at each call.
#define ISOMEM_OUT_OF_LINE __device__ __noinline__ inline
#else
#define ISOMEM_BACK_END on_cpu
#define ISOMEM_KERNEL
#define ISOMEM_IN_KERNEL inline
#define ISOMEM_OUT_OF_LINE inline
#endif

#if __cplusplus < 201703L
#error "Isomem's kernels need C++17; compile with -std=c++17 or later"
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "Isomem's kernels need sm_70 or later, where the threads of a warp can wait for each other"
#endif

namespace isomem::ISOMEM_BACK_END {

using Byte = unsigned char;
using U32 = unsigned int;
using U64 = unsigned long long;
using Size = decltype(sizeof(0));

namespace detail {

template <typename T>
struct Identity {
    using Type = T;
};

/// Keeps an argument out of deduction, so that a literal suits a pointer to any type.
template <typename T>
using Same = typename Identity<T>::Type;

template <Size size>
struct Unsigned;
template <>
struct Unsigned<1> : Identity<Byte> {};
template <>
struct Unsigned<2> : Identity<unsigned short> {};
template <>
struct Unsigned<4> : Identity<U32> {};
template <>
struct Unsigned<8> : Identity<U64> {};

template <typename T>
using Bits = typename Unsigned<sizeof(T)>::Type;

template <typename To, typename From>
ISOMEM_IN_KERNEL To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
#ifdef __CUDACC__
    memcpy(&to, &from, sizeof to);
#else
    __builtin_memcpy(&to, &from, sizeof to);
#endif
    return to;
}

ISOMEM_IN_KERNEL U64 number_of(const void* address) { return reinterpret_cast<U64>(address); }
ISOMEM_IN_KERNEL Size least(Size one, Size other) { return one < other ? one : other; }

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END

namespace isomem {
namespace device = ISOMEM_BACK_END;  // NOLINT(misc-unused-alias-decls)
}
