// A box of a tensor's elements, described so that the PE which holds them needs to know no more.
#pragma once

#include "kernels/move.hpp"

namespace isomem {

/// It travels as it is. The elements that go with it are packed.
struct Patch {
    Extents shape;
    Extents tile;
    Box box;              ///< not empty
    std::uint64_t locks;  ///< how far from the tensor's start
    Element type;
    Element packed_type;
    std::uint64_t adds;

    [[nodiscard]] std::size_t packed_size() const {
        return volume(box.counts) * size_of(packed_type);
    }

    /// For one that a peer has sent: gives the bytes from the tensor's start that it may touch, or
    /// fails with Fault::broken if no PE would send it.
    [[nodiscard]] std::size_t checked_reach() const;

    [[nodiscard]] Strided packed_at(const void* data) const {
        return Strided::packed(data, packed_type, box.counts);
    }

    /// Its offsets count from those of this patch.
    [[nodiscard]] Patch part(const Box& within) const;

    /// Calls `visit(part, packed bytes before it)` for parts of up to `most` packed bytes.
    template <typename Visit>
    void for_each_part(std::size_t most, Visit visit) const {
        const std::size_t size = size_of(packed_type);
        for_each_box(box.counts, most / size, [&](const Box& within, std::size_t done) {
            visit(part(within), done * size);
        });
    }

    [[nodiscard]] Move into(std::byte* tensor, const Strided& source,
                            const std::uint32_t* halted) const;
    [[nodiscard]] Move out_of(std::byte* tensor, const Strided& dest) const;
};

static_assert(sizeof(Patch) == 280);

}  // namespace isomem
