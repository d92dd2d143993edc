// Memory that peers address as (PE, region, offset).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace isomem {

/// The same number names the same symmetric region on every PE.
using RegionId = std::uint32_t;
inline constexpr RegionId heap_region = 0;
inline constexpr RegionId variables_region =
    1;  ///< the first segment of them; other static data follows
inline constexpr RegionId control_region = 15;  ///< the library's own; no user address is in it
inline constexpr RegionId region_limit = 16;

/// Whether only PEs that run the same program share the region.
constexpr bool is_static(RegionId id) { return id >= variables_region && id < control_region; }

struct Region {
    RegionId id = 0;
    std::byte* base = nullptr;
    std::size_t capacity = 0;  ///< the address space that it may grow into
    std::size_t size = 0;      ///< what is usable when it is exposed
    bool writable = true;
    int file = -1;  ///< the memory file that holds it; none if every PE has the same contents
    std::size_t file_offset = 0;
    std::shared_ptr<const void> owner = {};  ///< keeps it mapped; none if it always is
};

/// A symmetric address in a form that means the same on every PE.
struct Place {
    RegionId region;
    std::size_t offset;

    [[nodiscard]] Place operator+(std::size_t bytes) const { return {region, offset + bytes}; }
};

}  // namespace isomem
