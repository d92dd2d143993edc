// Atomic operations.
#pragma once

#include <bit>

#include "base/arguments.hpp"
#include "capi/boundary.hpp"

namespace isomem::capi {

template <typename T>
using WordFor = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// These take what the fast path turned down: mistakes, rare regions, peers that are not mapped.
[[gnu::cold]] void update_in_general(Routine routine, shmem_ctx_t ctx, const void* word,
                                     AtomicRequest request, int pe) noexcept;
[[gnu::cold]] void fetch_in_general(Routine routine, shmem_ctx_t ctx, void* fetched,
                                    const void* word, AtomicRequest request, int pe,
                                    Returns returns) noexcept;

template <AtomicOp op, typename Word>
[[gnu::cold, gnu::noinline]] Word fetch_slowly(Routine routine, shmem_ctx_t ctx, const void* word,
                                               int pe, Word operand, Word expected) noexcept {
    Word earlier = 0;
    fetch_in_general(routine, ctx, &earlier, word, {op, sizeof(Word), operand, expected}, pe,
                     Returns::blocking);
    return earlier;
}

template <AtomicOp op, typename Word>
[[gnu::cold, gnu::noinline]] void update_slowly(Routine routine, shmem_ctx_t ctx, const void* word,
                                                int pe, Word operand) noexcept {
    update_in_general(routine, ctx, word, {op, sizeof(Word), operand}, pe);
}

template <typename T>
[[gnu::always_inline]] inline std::byte* direct_word(shmem_ctx_t ctx, const T* word,
                                                     int pe) noexcept {
    if (!is_aligned(word, sizeof(T))) [[unlikely]] {
        return nullptr;
    }
    return direct<true>(ctx, word, sizeof(T), pe);
}

template <AtomicOp op, typename T>
[[gnu::always_inline]] inline void atomic(Routine routine, shmem_ctx_t ctx, T* word, int pe,
                                          T operand) noexcept {
    const auto bits = std::bit_cast<WordFor<T>>(operand);
    std::byte* const mapped = direct_word(ctx, word, pe);
    if (mapped == nullptr) [[unlikely]] {
        return update_slowly<op>(routine, ctx, word, pe, bits);
    }
    apply_atomic<WordFor<T>>(op, mapped, bits, 0);
}

template <AtomicOp op, typename T>
[[gnu::always_inline]] inline T atomic_fetch(Routine routine, shmem_ctx_t ctx, const T* word,
                                             int pe, T operand, T expected = {}) noexcept {
    const auto bits = std::bit_cast<WordFor<T>>(operand);
    const auto expected_bits = std::bit_cast<WordFor<T>>(expected);
    std::byte* const mapped = direct_word(ctx, word, pe);
    if (mapped == nullptr) [[unlikely]] {
        return std::bit_cast<T>(fetch_slowly<op>(routine, ctx, word, pe, bits, expected_bits));
    }
    return std::bit_cast<T>(apply_atomic(op, mapped, bits, expected_bits));
}

template <AtomicOp op, typename Word>
[[gnu::noinline]] void fetch_later(Routine routine, shmem_ctx_t ctx, void* fetched,
                                   const Word* word, int pe, Word operand, Word expected) noexcept {
    std::byte* const mapped = direct_word(ctx, word, pe);
    if (mapped == nullptr || !is_surely_host_memory(fetched)) [[unlikely]] {
        return fetch_in_general(routine, ctx, fetched, word, {op, sizeof(Word), operand, expected},
                                pe, Returns::deferred);
    }
    const Word earlier = apply_atomic(op, mapped, operand, expected);
    std::memcpy(fetched, &earlier, sizeof earlier);
}

template <AtomicOp op, typename T>
[[gnu::always_inline]] inline void atomic_fetch_nbi(Routine routine, shmem_ctx_t ctx, T* fetched,
                                                    const T* word, int pe, T operand,
                                                    T expected = {}) noexcept {
    using Word = WordFor<T>;
    fetch_later<op>(routine, ctx, fetched, reinterpret_cast<const Word*>(word), pe,
                    std::bit_cast<Word>(operand), std::bit_cast<Word>(expected));
}

}  // namespace isomem::capi
