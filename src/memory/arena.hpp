// Reserved address space over a memory file, which peers on the node can map.
#pragma once

#include <cstddef>

#include "base/mapping.hpp"
#include "memory/region.hpp"

namespace isomem {

/// Pages take memory when they are first touched.
class Arena {
public:
    Arena(const char* label, std::size_t capacity, std::size_t alignment = 1);

    /// Makes the first bytes usable.
    void open(std::size_t bytes);

    /// Puts what is open, now and later, into core dumps.
    void include_in_dumps() { dumped_ = true; }

    /// From now on no page is given back, since a device would go on using the old one.
    void keep_pages() { keeps_pages_ = true; }

    /// Zeroes a range. A large one is given back to the system instead of being written.
    void clear(std::size_t offset, std::size_t bytes);

    /// Copies a range to another that it does not overlap, without touching its untouched pages.
    void copy(std::size_t to, std::size_t from, std::size_t bytes);

    /// Gives back the pages of a range that is no longer needed, if it is large.
    void discard(std::size_t offset, std::size_t bytes);

    /// For a forked child: lets it read the arena without its writes reaching the parent.
    void make_private() noexcept;

    [[nodiscard]] Region region(RegionId id) const;
    [[nodiscard]] std::byte* base() const { return mapping_->data(); }
    [[nodiscard]] std::size_t capacity() const { return mapping_->size(); }
    [[nodiscard]] std::size_t opened() const { return opened_; }

private:
    Descriptor file_;
    std::shared_ptr<const Mapping> mapping_;
    std::size_t opened_ = 0;
    bool dumped_ = false;
    bool keeps_pages_ = false;
};

}  // namespace isomem
