// The few things that differ between processors.
#pragma once

#include <atomic>
#include <cstddef>

#if defined(__SANITIZE_THREAD__)
#define ISOMEM_THREAD_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define ISOMEM_THREAD_SANITIZER 1
#endif
#endif

namespace isomem {

inline constexpr std::size_t cache_line = 64;

/// Words this far apart never share a line, nor the pair of lines that x86 prefetches together.
inline constexpr std::size_t no_false_sharing = 128;

/// One turn of a spin loop; leaves the core's resources to its other hardware thread.
inline void relax() noexcept {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb" ::: "memory");
#endif
}

/// Begins to take a cache line away from its readers, so that a coming store need not wait.
inline void prepare_to_write(const void* address) noexcept {
#if defined(__x86_64__)
    // Compilers emit it only for a -march that promises it; older CPUs ignore it.
    asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
    __builtin_prefetch(address, 1);
#endif
}

/// Earlier stores become visible before later ones.
inline void order_stores() noexcept {
#ifdef ISOMEM_THREAD_SANITIZER  // which does not model fences
    std::atomic_signal_fence(std::memory_order_release);
#else
    std::atomic_thread_fence(std::memory_order_release);
#endif
}

/// Earlier loads have their values before any later access, as a blocking get promises.
inline void complete_loads() noexcept {
#ifdef ISOMEM_THREAD_SANITIZER
    std::atomic_signal_fence(std::memory_order_acquire);
#elif !defined(__x86_64__)  // where it holds anyway, and a fence would cost the tail call
    std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

/// Earlier stores become visible before any later access.
inline void complete_stores() noexcept {
#if defined(__x86_64__)
    // A third of the cost of mfence, which clang would choose. The word lies below the return
    // address, so that the return need not wait for it.
    asm volatile("lock orl $0, -8(%%rsp)" ::: "memory", "cc");
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace isomem
