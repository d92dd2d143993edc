// The registrations of this PE's symmetric memory, and the list from which peers read their keys.
#pragma once

#include <array>
#include <atomic>

#include "transport/verbs/buffers.hpp"

namespace isomem::verbs {

/// Nothing is deregistered before the end, so a key that a peer has learnt stays good.
/// One thread at a time may add, and any may look meanwhile.
class Directory {
public:
    /// The start of a range, as far as one registration holds it.
    struct Run {
        Place place;
        std::size_t size = 0;
        std::uint32_t key = 0;
    };

    explicit Directory(Device& device);

    /// Registers what the region has gained.
    void cover(const Region& region);

    /// Of size 0 if the address is not in a writable region.
    [[nodiscard]] Run find(const void* address) const;

    /// Nothing unless all of the buffer is in one such region.
    [[nodiscard]] std::optional<Place> place_of(std::span<const std::byte> buffer) const;

    /// Tells a peer where the list is.
    void fill_in(Greeting& greeting) const;

private:
    [[nodiscard]] DirectoryPage& page() const {
        return *reinterpret_cast<DirectoryPage*>(memory_.data());
    }

    Device& device_;
    PinnedMemory memory_;
    std::array<std::size_t, region_limit> covered_{};
    std::array<Owned<ibv_mr>, DirectoryPage::most_extents> pins_;
    std::array<bool, DirectoryPage::most_extents> is_writable_{};
    std::atomic<std::size_t> count_{0};
};

}  // namespace isomem::verbs
