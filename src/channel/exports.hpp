// The memories that this PE has registered, and who has imported them.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

#include "channel/memory.hpp"
#include "channel/protocol.hpp"

namespace isomem::channel {

/// Any thread may call any member.
class Exports {
public:
    explicit Exports(Hub& hub) : hub_(hub) {}

    std::shared_ptr<Memory> add(std::span<std::byte> buffer);

    /// Waits until no peer can touch it. That takes the peers' agents, and not their programs.
    void revoke(Memory& memory);

    /// Keeps it until the peer forgoes it, and gives its id.
    std::uint64_t entrust(const MappableMemory::Lease& block);

    /// Null if there is none.
    [[nodiscard]] std::shared_ptr<Memory> registration(std::uint64_t id);

    /// For a peer's put, which may come until its import is released. For a handler too.
    [[nodiscard]] Memory::Use find(std::uint64_t id);

    // For the agent.
    void grant(int pe, const Header& request);
    void release(int pe, const Header& notice);
    void drop_entrusted(std::uint64_t id);

private:
    /// It may call the network as it goes, so that never happens under the lock.
    struct Entry {
        std::shared_ptr<Memory> memory;
        MappableMemory::Lease block = {};
        bool is_entrusted = false;
        bool is_revoked = false;
        std::set<std::pair<int, std::uint64_t>> imports = {};
        std::shared_ptr<const Place> loan = {};
    };

    std::shared_ptr<Memory> insert(const Facts& facts, Entry entry);
    Facts examine(std::span<std::byte> buffer, const MappableMemory::Lease& block);
    void take_out(std::uint64_t id);
    void offer_on_node(const Entry& entry, std::uint64_t socket, Grant& grant);
    void offer_on_network(Entry& entry, int pe, Grant& grant);

    Hub& hub_;
    std::mutex mutex_;
    std::uint64_t last_id_ = 0;
    std::unordered_map<std::uint64_t, std::shared_ptr<Entry>> entries_;
};

}  // namespace isomem::channel
