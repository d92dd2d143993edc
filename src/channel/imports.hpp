// The peers' memories that this PE has imported.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "channel/memory.hpp"
#include "channel/protocol.hpp"

namespace isomem {
class FileExchange;
}

namespace isomem::channel {

/// It must outlive its memories. Any thread may call any member.
class Imports {
public:
    explicit Imports(Hub& hub) : hub_(hub) {}

    /// Waits for the owner's agent. The import ends with its last holder, if not before.
    std::shared_ptr<Memory> add(const MemoryId& id);

    /// Closes it, and tells the owner. That may have happened before.
    void release(Memory& memory);

    /// Releases those that the driver has mapped, whose owners may free them next.
    void release_borrowed();

    // For the agent.
    void take_grant(const Header& header, std::span<const std::byte> grant);
    void revoke(const Header& order);

private:
    struct Entry {
        std::weak_ptr<Memory> memory;
        bool is_answered = false;
        std::optional<Grant> grant = {};
        std::shared_ptr<std::byte> borrowed = {};  ///< must be closed before its owner frees it
    };

    void require_sound(const MemoryId& id) const;
    std::optional<Grant> await_grant(const Memory& memory);
    void map(Memory& memory, const Grant& grant, FileExchange& exchange);
    std::byte* borrow(Memory& memory, Device& device, const Grant& grant);
    std::shared_ptr<std::byte> map_chunk(Device& device, const Grant& grant,
                                         FileExchange& exchange);

    Hub& hub_;
    std::mutex mutex_;
    std::uint64_t last_number_ = 0;
    std::unordered_map<std::uint64_t, Entry> entries_;
    std::mutex mapping_;
    std::map<std::uint64_t, std::weak_ptr<DeviceRange>> chunks_;
};

}  // namespace isomem::channel
