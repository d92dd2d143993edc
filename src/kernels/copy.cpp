#include "kernels/copy.hpp"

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

}  // namespace

void copy_bulk(void* dest, const void* source, std::size_t bytes) noexcept {
    std::memmove(dest, source, bytes);
}

void copy_blocks(void* dest, const void* source, const Blocks& blocks) noexcept {
    const auto size = static_cast<std::ptrdiff_t>(blocks.size);
    if (blocks.count == 1 || (blocks.dest_stride == size && blocks.source_stride == size)) {
        return copy_bytes(dest, source, blocks.size * blocks.count);
    }
    auto* const to = static_cast<std::byte*>(dest);
    const auto* const from = static_cast<const std::byte*>(source);
    switch (blocks.size) {
        case 0: return;
        case 1: return copy_each<1>(to, from, blocks);
        case 2: return copy_each<2>(to, from, blocks);
        case 4: return copy_each<4>(to, from, blocks);
        case 8: return copy_each<8>(to, from, blocks);
        case 16: return copy_each<16>(to, from, blocks);
        default: return copy_each<0>(to, from, blocks);
    }
}

}  // namespace isomem
