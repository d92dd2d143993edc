// Atomic access to words that other GPUs and the CPU see too, and the one way to wait for them.
//
// On a GPU all of it has system scope, and follows the mapping of C++ atomics to PTX. In pinned
// host memory only loads and stores are atomic with the CPU's, so apply() is for device memory.
#pragma once

#include "platform.hpp"

#ifndef __CUDACC__
#include <chrono>
#include <thread>
#endif

namespace isomem::ISOMEM_BACK_END::detail {

enum class AtomicOp : Byte { load, set, swap, compare_swap, add, bit_and, bit_or, bit_xor };

/// Keeps the compiler from moving the program's accesses past ours, which have other types.
ISOMEM_IN_KERNEL void forget_types() { asm volatile("" ::: "memory"); }

#ifdef __CUDACC__

/// Earlier accesses take effect before later ones, for every observer.
ISOMEM_IN_KERNEL void system_fence() { asm volatile("fence.sc.sys;" ::: "memory"); }

// PTX treats a volatile access as a relaxed one of system scope.
template <typename Word>
ISOMEM_IN_KERNEL Word load_relaxed(const Word* word) {
    forget_types();
    return *static_cast<const volatile Word*>(word);
}

template <typename Word>
ISOMEM_IN_KERNEL void store_relaxed(Word* word, Same<Word> value) {
    forget_types();
    *static_cast<volatile Word*>(word) = value;
    forget_types();
}

ISOMEM_IN_KERNEL U32 load_acquire(const U32* word) {
    U32 value;
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

ISOMEM_IN_KERNEL U64 load_acquire(const U64* word) {
    U64 value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

ISOMEM_IN_KERNEL void store_release(U32* word, U32 value) {
    asm volatile("st.release.sys.u32 [%0], %1;" : : "l"(word), "r"(value) : "memory");
}

ISOMEM_IN_KERNEL void store_release(U64* word, U64 value) {
    asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}

/// Gives the earlier value, except for `set`. Only `load` orders other accesses.
template <typename Word>
ISOMEM_IN_KERNEL Word apply(AtomicOp op, Word* word, Same<Word> operand, Same<Word> expected = 0) {
    switch (op) {
        case AtomicOp::load: return load_acquire(word);
        case AtomicOp::set: store_relaxed(word, operand); return 0;
        case AtomicOp::swap: return atomicExch_system(word, operand);
        case AtomicOp::compare_swap: return atomicCAS_system(word, expected, operand);
        case AtomicOp::add: return atomicAdd_system(word, operand);
        case AtomicOp::bit_and: return atomicAnd_system(word, operand);
        case AtomicOp::bit_or: return atomicOr_system(word, operand);
        case AtomicOp::bit_xor: return atomicXor_system(word, operand);
    }
    return 0;
}

ISOMEM_IN_KERNEL void add_release(U64* word, U64 addend) {
    asm volatile("red.release.sys.add.u64 [%0], %1;" : : "l"(word), "l"(addend) : "memory");
}

// Two neighbours, aligned to 16 bytes. Only each word is sure to move in one piece.

ISOMEM_IN_KERNEL void load_pair(const U64* words, U64& first, U64& second) {
    asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
                 : "=l"(first), "=l"(second)
                 : "l"(words)
                 : "memory");
}

ISOMEM_IN_KERNEL void store_pair(U64* words, U64 first, U64 second) {
    asm volatile("st.volatile.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(words), "l"(first), "l"(second)
                 : "memory");
}

ISOMEM_IN_KERNEL U64 nanoseconds_now() {
    U64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

/// A look at host memory crosses the bus, so a GPU's threads take few.
constexpr U32 turns_per_look_at_host = 256;

ISOMEM_IN_KERNEL void pause(U32 turn) {
    if (turn >= 64) __nanosleep(turn < 4096 ? 50 : 1000);
}

#else

// A CPU's stores release and its loads acquire even where that is not promised. It costs little,
// and lets ThreadSanitizer, which does not model fences, follow a kernel.

inline void system_fence() {
#ifdef __SANITIZE_THREAD__
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

template <typename Word>
[[gnu::always_inline]] inline Word load_acquire(const Word* word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

template <typename Word>
[[gnu::always_inline]] inline void store_release(Word* word, Same<Word> value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

template <typename Word>
Word load_relaxed(const Word* word) {
    return load_acquire(word);
}

template <typename Word>
void store_relaxed(Word* word, Same<Word> value) {
    store_release(word, value);
}

template <typename Word>
Word apply(AtomicOp op, Word* word, Same<Word> operand, Same<Word> expected = 0) {
    constexpr int order = __ATOMIC_SEQ_CST;
    switch (op) {
        case AtomicOp::load: return load_acquire(word);
        case AtomicOp::set: store_release(word, operand); return 0;
        case AtomicOp::swap: return __atomic_exchange_n(word, operand, order);
        case AtomicOp::compare_swap:
            __atomic_compare_exchange_n(word, &expected, operand, false, order, order);
            return expected;
        case AtomicOp::add: return __atomic_fetch_add(word, operand, order);
        case AtomicOp::bit_and: return __atomic_fetch_and(word, operand, order);
        case AtomicOp::bit_or: return __atomic_fetch_or(word, operand, order);
        case AtomicOp::bit_xor: return __atomic_fetch_xor(word, operand, order);
    }
    return 0;
}

inline void add_release(U64* word, U64 addend) { apply(AtomicOp::add, word, addend); }

inline void load_pair(const U64* words, U64& first, U64& second) {
    first = load_relaxed(words);
    second = load_relaxed(words + 1);
}

inline void store_pair(U64* words, U64 first, U64 second) {
    store_relaxed(words, first);
    store_relaxed(words + 1, second);
}

inline U64 nanoseconds_now() {
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<U64>(time.count());
}

constexpr U32 turns_per_look_at_host = 1;

/// A kernel usually has more threads than there are CPUs, so it soon gives way. It sleeps only
/// after about a millisecond, since even the shortest sleep outlasts a proxy's copy of a megabyte.
inline void pause(U32 turn) {
    constexpr U32 spins = 64;
    constexpr U32 yields = 2048;
    if (turn >= spins + yields) {
        std::this_thread::sleep_for(std::chrono::microseconds(turn < 3072 ? 20 : 500));
    } else if (turn >= spins) {
        std::this_thread::yield();
    } else {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

#endif

/// Returns true once `ready` has, or false once `*halted` is set.
template <typename Ready>
ISOMEM_IN_KERNEL bool spin_until(const U32* halted, Ready ready) {
    for (U32 turn = 1; !ready(); ++turn) {
        if (turn % turns_per_look_at_host == 0 && load_relaxed(halted) != 0) return false;
        pause(turn);
    }
    return true;
}

/// That wait as an object, for code that the library runs with waits of its own.
struct Spinner {
    const U32* halted;

    template <typename Ready>
    ISOMEM_IN_KERNEL bool until(Ready ready) const {
        return spin_until(halted, ready);
    }
};

/// Whether one access moves it.
template <typename T>
constexpr bool is_word = sizeof(T) <= 8 && sizeof(T) == alignof(T);  // NOLINT(misc-redundant-*)

}  // namespace isomem::ISOMEM_BACK_END::detail
