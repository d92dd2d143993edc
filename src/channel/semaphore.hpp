// One PE's end of a semaphore between two PEs.
#pragma once

#include <atomic>
#include <isomem/channel/semaphore.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "channel/caller.hpp"
#include "channel/memory.hpp"
#include "channel/protocol.hpp"

namespace isomem::channel {

/// Its counts are a registered memory, which the peer imports, and which lasts until both ends
/// have gone. device::Semaphore has the invariant. Any thread may call any member.
class Semaphore {
public:
    /// Waits for no peer, so PEs may create theirs in any order. The n-th that two PEs create for
    /// each other with one tag belong together.
    Semaphore(Hub& hub, Device& side, int pe, int tag);
    Semaphore(const Semaphore&) = delete;
    Semaphore& operator=(const Semaphore&) = delete;
    ~Semaphore();

    [[nodiscard]] Hub& hub() const { return hub_; }
    [[nodiscard]] int pe() const { return pe_; }
    /// Where this end's counts are.
    [[nodiscard]] Device& side() const { return side_; }

    /// The peer's counts. The first call waits until the peer has created its end.
    const Memory& connect();
    [[nodiscard]] bool is_connected() const { return is_connected_; }

    void signal();

    /// Follows connect(). False if there is no room yet. A signal that must follow earlier messages
    /// goes as one too.
    bool try_signal(bool follows_messages);

    /// False if no signal has come in time.
    bool wait(Timeout timeout);
    bool poll();

    [[nodiscard]] device::Semaphore handle() { return handle(guard_.for_kernels()); }
    [[nodiscard]] device::Semaphore handle(const device::detail::Guard& guard);

private:
    MemoryId greeting();
    bool try_take();

    Hub& hub_;
    Device& side_;
    int pe_;
    int tag_;
    Channel greeting_channel_ = 0;
    MappableMemory::Lease counts_;
    Guard guard_;
    std::mutex connecting_;
    std::optional<MemoryId> greeting_;
    std::shared_ptr<Memory> remote_;
    std::atomic<bool> is_connected_{false};
};

}  // namespace isomem::channel
