// Memory that one PE allocates by itself, and that peers on its node can map.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/device.hpp"
#include "memory/allocator.hpp"
#include "transport/shm/shared_ownership.hpp"

namespace isomem::channel {

/// Blocks share chunks, since each chunk costs a descriptor, and a mapping in each peer. It must
/// outlive its blocks. Any thread may call any member.
class MappableMemory {
public:
    /// The library's words stay mapped until the world ends, since a stale handle reads them.
    enum class User { program, library };

    struct Chunk {
        Chunk(Device& on, User whose, std::size_t bytes);

        Device& device;
        User user;
        std::uint64_t id;
        std::size_t size;
        std::shared_ptr<DeviceRange> range;
        Descriptor file;
        SharedOwnership ownership;
        Allocator allocator;
        std::size_t untouched_from = 0;
    };

    struct Block {
        const Chunk& chunk;
        std::span<std::byte> bytes;

        [[nodiscard]] std::byte* data() const { return bytes.data(); }
    };
    using Lease = std::shared_ptr<const Block>;

    /// Zeroed, and freed with the last lease. Fails with Fault::exhausted.
    Lease lease(Device& device, std::size_t size, User user = User::library);

    /// The block that holds that address, if any does.
    [[nodiscard]] Lease find(const void* address);

    // The program's blocks, whose leases are kept here.

    std::byte* allocate(Device& device, std::size_t size);
    void release(const void* block);

private:
    struct Known {
        std::size_t size;
        std::weak_ptr<const Block> block;
    };

    std::pair<Chunk*, std::size_t> place(Device& device, std::size_t size, User user);
    void give_back(Chunk& chunk, std::size_t offset) noexcept;

    std::mutex mutex_;
    std::vector<std::unique_ptr<Chunk>> chunks_;
    std::map<const void*, Known> blocks_;
    std::map<const void*, Lease> allocated_;
};

}  // namespace isomem::channel
