// A copy, conversion or sum between two strided arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/box.hpp"
#include "kernels/copy.hpp"
#include "kernels/element.hpp"

namespace isomem {

/// Where the elements of an array lie.
struct Strided {
    std::byte* data;
    Element type;
    std::array<std::ptrdiff_t, most_axes> steps;  ///< in bytes

    static Strided packed(const void* data, Element type, const Extents& counts);

    /// As a source, it stands for zeros.
    static Strided zeros(Element type) { return {nullptr, type, {}}; }

    /// The array that begins at that index.
    [[nodiscard]] Strided from(const Extents& index) const;

    [[nodiscard]] bool is_packed(const Extents& counts) const;

    /// From the lowest byte to the highest, of an array that is not empty.
    [[nodiscard]] std::span<std::byte> reach(const Extents& counts) const;
};

inline constexpr std::uint32_t never_halted = 0;

/// The tiles of a tensor that is added to.
struct Tiles {
    std::byte* locks;
    const std::uint32_t* halted;  ///< once it is not zero, a wait for a lock ends with no sum
    Extents grid;
    Extents tile;
    Extents origin;  ///< the index in the tensor at which the dest begins
};

/// A copy as blocks, which are repeated along the remaining axes.
struct Planes {
    Blocks blocks;  ///< of which the size counts elements
    Extents counts;
    Strided dest;
    Strided source;

    template <typename Visit>
    void for_each(Visit visit) const {
        for_each_index({{}, counts}, [&](const Extents& index) {
            visit(dest.from(index).data, source.from(index).data);
        });
    }
};

/// It is not empty, and the two arrays do not overlap.
struct Move {
    Extents counts;
    Strided dest;
    Strided source;
    std::optional<Tiles> adds = {};

    [[nodiscard]] Move part(const Box& box) const;

    /// With the longest runs, and as few planes as there can be.
    [[nodiscard]] Planes planes() const;

    /// If it is one plain copy.
    [[nodiscard]] std::optional<Blocks> as_blocks() const;

    /// For one that neither converts nor adds: calls `copy(dest, source, blocks)` for each plane.
    template <typename Copy>
    void copy_by(Copy copy) const {
        const Planes all = planes();
        Blocks blocks = all.blocks;
        blocks.size *= size_of(dest.type);
        all.for_each([&](std::byte* to, const std::byte* from) { copy(to, from, blocks); });
    }

    /// Makes it on the CPU.
    void run() const;
};

}  // namespace isomem
