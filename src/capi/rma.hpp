// Puts, gets and signals.
#pragma once

#include <cstring>

#include "capi/atomics.hpp"
#include "capi/boundary.hpp"
#include "core/device/host_copy.hpp"

namespace isomem::capi {

/// A strided transfer as the program states it: all in elements, but for their size.
struct Shape {
    std::size_t element_size;
    std::size_t block;
    std::size_t count;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;

    /// Fails if a size overflows.
    [[nodiscard]] Blocks in_bytes() const;
};

struct SignalArguments {
    template <typename Word>
    SignalArguments(Word* address, Word operand, int how)
        : word(address), width(sizeof(Word)), value(operand), op(how) {}

    void* word;
    std::uint8_t width;
    std::uint64_t value;
    int op;

    /// Fails if the operation is unknown.
    [[nodiscard]] PutSignal checked() const;
};

/// These take what the fast path turned down: mistakes, rare regions, peers that are not mapped.
void put_in_general(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                    std::size_t count, std::size_t size, int pe, Returns returns) noexcept;
void get_in_general(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                    std::size_t count, std::size_t size, int pe, Returns returns) noexcept;

void put_strided(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                 const Shape& shape, int pe) noexcept;
void get_strided(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                 const Shape& shape, int pe) noexcept;
void put_signal(Routine routine, shmem_ctx_t ctx, void* dest, const void* source, std::size_t count,
                std::size_t size, const SignalArguments& signal, int pe, Returns returns) noexcept;

template <typename Word>
Word signal_fetch(Routine routine, const Word* word) noexcept {
    return guarded(routine, [&](World& world) {
        require_pointer(word, "sig_addr");
        require_aligned(word, sizeof *word);
        if (world.runtime().audit) world.audit_wait(word, sizeof *word, "sig_addr");
        const HostCopy copy(world.runtime(), word, sizeof *word);
        return load_word(reinterpret_cast<const Word*>(copy.read()));
    });
}

/// Null also if the size overflows or the local buffer is missing or may be on a GPU.
[[gnu::always_inline]] inline std::byte* direct_range(shmem_ctx_t ctx, const void* remote,
                                                      const void* local, std::size_t count,
                                                      std::size_t size, int pe) noexcept {
    std::size_t bytes = 0;
    if (!is_surely_host_memory(local) || __builtin_mul_overflow(count, size, &bytes)) [[unlikely]] {
        return nullptr;
    }
    return direct(ctx, remote, bytes, pe);
}

// With few enough arguments for registers, so that the fast paths need no stack frame.

template <std::size_t size, Returns returns>
[[gnu::cold, gnu::noinline]] void put_slowly(void* dest, const void* source, std::size_t count,
                                             int pe, shmem_ctx_t ctx, Routine routine) noexcept {
    put_in_general(routine, ctx, dest, source, count, size, pe, returns);
}

template <std::size_t size, Returns returns>
[[gnu::cold, gnu::noinline]] void get_slowly(void* dest, const void* source, std::size_t count,
                                             int pe, shmem_ctx_t ctx, Routine routine) noexcept {
    get_in_general(routine, ctx, dest, source, count, size, pe, returns);
}

template <typename T>
[[gnu::cold, gnu::noinline]] void put_value_slowly(T* dest, T value, int pe, shmem_ctx_t ctx,
                                                   Routine routine) noexcept {
    put_in_general(routine, ctx, dest, &value, 1, sizeof value, pe, Returns::blocking);
}

template <typename T>
[[gnu::cold, gnu::noinline]] T get_value_slowly(const T* source, int pe, shmem_ctx_t ctx,
                                                Routine routine) noexcept {
    T value{};
    get_in_general(routine, ctx, &value, source, 1, sizeof value, pe, Returns::blocking);
    return value;
}

template <std::size_t size, Returns returns>
[[gnu::always_inline]] inline void put(Routine routine, shmem_ctx_t ctx, void* dest,
                                       const void* source, std::size_t count, int pe) noexcept {
    std::byte* const mapped = direct_range(ctx, dest, source, count, size, pe);
    if (mapped == nullptr) [[unlikely]] {
        return put_slowly<size, returns>(dest, source, count, pe, ctx, routine);
    }
    copy_bytes(mapped, source, count * size);
}

template <std::size_t size, Returns returns>
[[gnu::always_inline]] inline void get(Routine routine, shmem_ctx_t ctx, void* dest,
                                       const void* source, std::size_t count, int pe) noexcept {
    const std::byte* const mapped = direct_range(ctx, source, dest, count, size, pe);
    if (mapped == nullptr) [[unlikely]] {
        return get_slowly<size, returns>(dest, source, count, pe, ctx, routine);
    }
    copy_bytes(dest, mapped, count * size);
    complete_loads();
}

template <typename T>
[[gnu::always_inline]] inline void put_value(Routine routine, shmem_ctx_t ctx, T* dest, T value,
                                             int pe) noexcept {
    std::byte* const mapped = direct(ctx, dest, sizeof value, pe);
    if (mapped == nullptr) [[unlikely]] {
        return put_value_slowly(dest, value, pe, ctx, routine);
    }
    std::memcpy(mapped, &value, sizeof value);
}

template <typename T>
[[gnu::always_inline]] inline T get_value(Routine routine, shmem_ctx_t ctx, const T* source,
                                          int pe) noexcept {
    const std::byte* const mapped = direct(ctx, source, sizeof(T), pe);
    if (mapped == nullptr) [[unlikely]] {
        return get_value_slowly(source, pe, ctx, routine);
    }
    T value;
    std::memcpy(&value, mapped, sizeof value);
    complete_loads();
    return value;
}

}  // namespace isomem::capi
