// Evenly spaced blocks of memory, seen as the one run of bytes that they are on the wire.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "kernels/copy.hpp"

namespace isomem::wire {

class Strip {
public:
    Strip() = default;
    Strip(const void* base, std::size_t bytes) : Strip(base, bytes, 1, 0) {}

    /// `block` times `count` must not overflow.
    Strip(const void* base, std::size_t block, std::size_t count, std::ptrdiff_t stride)
        : base_(static_cast<std::byte*>(const_cast<void*>(base))),
          size_(block * count),
          block_(Blocks{block, count}.is_dense(stride) ? size_ : block),
          stride_(stride) {}

    [[nodiscard]] std::byte* base() const { return base_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t block() const { return block_; }
    [[nodiscard]] bool is_contiguous() const { return block_ == size_; }

    /// The memory of byte `from` of the run, up to the end of its block.
    [[nodiscard]] std::span<std::byte> block_from(std::size_t from) const {
        const std::size_t within = from % block_;
        return {base_ + static_cast<std::ptrdiff_t>(from / block_) * stride_ + within,
                block_ - within};
    }

    /// Copies out `bytes` of the run, beginning with byte `from`.
    void pack(std::size_t from, std::byte* out, std::size_t bytes) const {
        if (is_contiguous()) return copy_bytes(out, base_ + from, bytes);
        visit(from, bytes, [&](std::byte* first, std::size_t size, std::size_t count) {
            copy_blocks(out, first, {size, count, static_cast<std::ptrdiff_t>(size), stride_});
            out += size * count;
        });
    }

    void unpack(std::size_t from, const std::byte* in, std::size_t bytes) const {
        if (is_contiguous()) return copy_bytes(base_ + from, in, bytes);
        visit(from, bytes, [&](std::byte* first, std::size_t size, std::size_t count) {
            copy_blocks(first, in, {size, count, stride_, static_cast<std::ptrdiff_t>(size)});
            in += size * count;
        });
    }

private:
    /// Gives the end of a block, then whole blocks, then the start of one.
    template <typename Visitor>
    void visit(std::size_t from, std::size_t bytes, Visitor visitor) const {
        while (bytes != 0) {
            const std::span rest = block_from(from);
            const std::size_t size = std::min(bytes, rest.size());
            const std::size_t count = size == block_ ? bytes / block_ : 1;
            visitor(rest.data(), size, count);
            from += size * count;
            bytes -= size * count;
        }
    }

    std::byte* base_ = nullptr;
    std::size_t size_ = 0;
    std::size_t block_ = 0;
    std::ptrdiff_t stride_ = 0;
};

}  // namespace isomem::wire
