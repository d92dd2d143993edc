// Copies between buffers, of which either may be another PE's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace isomem {

/// Equal blocks, evenly spaced. All in bytes.
struct Blocks {
    std::size_t size;
    std::size_t count = 1;
    std::ptrdiff_t dest_stride = 0;
    std::ptrdiff_t source_stride = 0;

    [[nodiscard]] bool is_empty() const { return size == 0 || count == 0; }

    /// Whether they are one run on the side that has this stride.
    [[nodiscard]] bool is_dense(std::ptrdiff_t stride) const {
        return count <= 1 || stride == static_cast<std::ptrdiff_t>(size);
    }
    [[nodiscard]] bool is_dense() const { return is_dense(dest_stride) && is_dense(source_stride); }
};

/// From this size a copy would only push everything else out of the caches.
inline constexpr std::size_t bulk_copy_size = std::size_t{16} << 20;

void copy_bulk(void* dest, const void* source, std::size_t bytes) noexcept;

/// The buffers may overlap. A word is written by exactly one store, because it may be a flag:
/// memmove writes small sizes twice, which could undo the reader's reset.
[[gnu::always_inline]] inline void copy_bytes(void* dest, const void* source,
                                              std::size_t bytes) noexcept {
    if (bytes == 8) [[likely]] {
        std::memmove(dest, source, 8);
    } else if (bytes > 16) [[likely]] {
        if (bytes >= bulk_copy_size) [[unlikely]] {
            return copy_bulk(dest, source, bytes);
        }
        std::memmove(dest, source, bytes);
    } else if (bytes == 4) {
        std::memmove(dest, source, 4);
    } else if (bytes == 16) {
        std::memmove(dest, source, 16);
    } else if (bytes == 2) {
        std::memmove(dest, source, 2);
    } else if (bytes == 1) {
        std::memmove(dest, source, 1);
    } else if (bytes != 0) {
        std::memmove(dest, source, bytes);
    }
}

void copy_blocks(void* dest, const void* source, const Blocks& blocks) noexcept;

inline bool overlap(const void* first, std::size_t first_size, const void* second,
                    std::size_t second_size) noexcept {
    const auto from = reinterpret_cast<std::uintptr_t>(first);
    const auto to = reinterpret_cast<std::uintptr_t>(second);
    return from < to + second_size && to < from + first_size && first_size != 0 && second_size != 0;
}

}  // namespace isomem
