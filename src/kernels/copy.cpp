#include "kernels/copy.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"

namespace isomem {
namespace {

/// With a constant size, each block becomes a load and a store.
template <std::size_t constant_size>
void copy_each(std::byte* dest, const std::byte* source, const Blocks blocks) noexcept {
#pragma GCC unroll 4
    for (std::ptrdiff_t block = 0; block < static_cast<std::ptrdiff_t>(blocks.count); ++block) {
        std::byte* const to = dest + block * blocks.dest_stride;
        const std::byte* const from = source + block * blocks.source_stride;
        if constexpr (constant_size != 0) {
            std::memmove(to, from, constant_size);
        } else {
            copy_bytes(to, from, blocks.size);
        }
    }
}

/// The CPU's own prefetcher starts anew with each row, and has only begun when a short one ends.
bool needs_prefetching(const Blocks& blocks) {
    return blocks.size >= cache_line && blocks.size < 4 * kib && blocks.size * blocks.count >= mib;
}

void copy_looking_ahead(std::byte* dest, const std::byte* source, const Blocks blocks) noexcept {
    const auto ahead = static_cast<std::ptrdiff_t>(divide_up(2 * kib, blocks.size));
    const auto count = static_cast<std::ptrdiff_t>(blocks.count);
    for (std::ptrdiff_t block = 0; block < count; ++block) {
        const std::ptrdiff_t later = std::min(block + ahead, count - 1);
        for (std::size_t at = 0; at < blocks.size; at += cache_line) {
            __builtin_prefetch(dest + later * blocks.dest_stride + at, 1);
            __builtin_prefetch(source + later * blocks.source_stride + at);
        }
        std::memmove(dest + block * blocks.dest_stride, source + block * blocks.source_stride,
                     blocks.size);
    }
}

#ifdef __x86_64__
/// Streaming stores do not read the lines that they replace. glibc uses them too, but only from a
/// size that it derives from the whole last-level cache, which PEs share.
void copy_past_caches(std::byte* dest, const std::byte* source, std::size_t bytes) noexcept {
    std::size_t done = -reinterpret_cast<std::uintptr_t>(dest) % cache_line;
    std::memcpy(dest, source, done);
    for (; done + cache_line <= bytes; done += cache_line) {
        const auto* const from = reinterpret_cast<const __m128i*>(source + done);
        auto* const to = reinterpret_cast<__m128i*>(dest + done);
        for (std::size_t part = 0; part < cache_line / sizeof *to; ++part) {
            _mm_stream_si128(to + part, _mm_loadu_si128(from + part));
        }
    }
    _mm_sfence();  // a release store does not order streaming ones
    std::memcpy(dest + done, source + done, bytes - done);
}
#endif

}  // namespace

void copy_bulk(void* dest, const void* source, std::size_t bytes) noexcept {
#ifdef __x86_64__
    if (!overlap(dest, bytes, source, bytes)) {
        return copy_past_caches(static_cast<std::byte*>(dest),
                                static_cast<const std::byte*>(source), bytes);
    }
#endif
    std::memmove(dest, source, bytes);
}

void copy_blocks(void* dest, const void* source, const Blocks& blocks) noexcept {
    if (blocks.is_dense()) return copy_bytes(dest, source, blocks.size * blocks.count);
    auto* const to = static_cast<std::byte*>(dest);
    const auto* const from = static_cast<const std::byte*>(source);
    switch (blocks.size) {
        case 0: return;
        case 1: return copy_each<1>(to, from, blocks);
        case 2: return copy_each<2>(to, from, blocks);
        case 4: return copy_each<4>(to, from, blocks);
        case 8: return copy_each<8>(to, from, blocks);
        case 16: return copy_each<16>(to, from, blocks);
        default:
            if (needs_prefetching(blocks)) return copy_looking_ahead(to, from, blocks);
            return copy_each<0>(to, from, blocks);
    }
}

}  // namespace isomem
