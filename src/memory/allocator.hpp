// Decides where blocks go in a heap.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace isomem {

/// Best fit, in logarithmic time. The same calls give the same offsets on every PE, and the
/// records are kept outside the heap, where a stray put cannot damage them.
class Allocator {
public:
    static constexpr std::size_t granule = 16;

    /// With gaps, an access just past a block meets no other.
    explicit Allocator(std::size_t capacity, bool has_gaps = false);

    /// The room that a block then takes.
    static std::size_t with_gap(std::size_t size);

    /// The offset of a new block, or nothing if no gap holds it. `alignment` is a power of two.
    std::optional<std::size_t> allocate(std::size_t size, std::size_t alignment);
    void release(std::size_t offset);

    /// Changes a block's size without moving it, if there is room behind it.
    bool resize(std::size_t offset, std::size_t size);

    /// The size that was asked for, or nothing unless a block starts there.
    [[nodiscard]] std::optional<std::size_t> size_at(std::size_t offset) const;

    /// Whether that byte belongs to a block.
    [[nodiscard]] bool covers(std::size_t offset) const;

    /// The sum of the sizes that were asked for.
    [[nodiscard]] std::size_t in_use() const { return in_use_; }

private:
    using Blocks = std::map<std::size_t, std::size_t>;

    [[nodiscard]] std::size_t end_of(std::size_t offset, std::size_t size) const;
    [[nodiscard]] std::size_t end_of_previous(Blocks::const_iterator block) const;
    [[nodiscard]] std::size_t start_of(Blocks::const_iterator block) const;
    void add_gap(std::size_t from, std::size_t to);
    void remove_gap(std::size_t from, std::size_t to);

    std::size_t capacity_;
    bool has_gaps_;
    std::size_t in_use_ = 0;
    Blocks blocks_;                                       // offset to size
    std::set<std::pair<std::size_t, std::size_t>> gaps_;  // size and offset of all between blocks
};

}  // namespace isomem
