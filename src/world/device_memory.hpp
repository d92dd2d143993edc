// The memory of the device heap, which grows in chunks that the PEs of a node pass to each other.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/device/window.hpp"
#include "core/team.hpp"
#include "world/heap_memory.hpp"

namespace isomem {

struct DeviceMemory {
    std::unique_ptr<HeapMemory> memory;
    std::shared_ptr<const DeviceWindow> window;

    /// Keeps a word on the device equal to the window's end, for as long as the memory lives.
    std::function<void(void* word)> mirror_end;
};

/// Collective. It has its first chunk, which settles for good which peers are mapped.
/// `address_space` is the most to reserve for one PE.
DeviceMemory make_device_memory(Device& device, Team& world, const Bootstrap& bootstrap,
                                std::size_t address_space, std::optional<std::size_t> cap);

}  // namespace isomem
