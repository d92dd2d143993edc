// Operations on the device heaps that are not mapped here.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/device/staging_protocol.hpp"
#include "core/device/staging_server.hpp"
#include "core/device/window.hpp"

namespace isomem {

/// Operations on one peer take effect in the order in which they were made, whatever their context.
/// Short ones gather until send(). Local buffers may be anywhere, and are free on return. The
/// caller has checked the places. Any thread may call any member.
class Staging {
public:
    /// `area` is a block of staging::area_size in the symmetric heap, on a page.
    Staging(Runtime& runtime, Device& device, const DeviceWindow& window, std::byte* area);

    Ticket put(Remote dest, const void* source, const Blocks& blocks);
    Ticket update(Remote word, const AtomicRequest& request);

    /// For this and get_patch(), `packed` is host memory.
    Ticket put_patch(Remote tensor, const Patch& patch, const void* packed);

    // These three wait for the peer.
    void get_patch(void* packed, Remote tensor, const Patch& patch);
    void get(void* dest, Remote source, const Blocks& blocks);
    std::uint64_t fetch(Remote word, const AtomicRequest& request);

    void send(int pe);

    /// Until that operation and all before it are complete. It has been sent.
    void await(int pe, Ticket ticket) { await_acknowledgement(peer_of(pe), ticket); }

    /// The handler of the transports' messages.
    void deliver(int sender, std::span<const std::byte> message);

    /// Comes before the network goes.
    void stop() noexcept { server_.stop(); }

private:
    struct Peer {
        explicit Peer(int number) : pe(number) {}

        int pe;
        std::mutex sending;
        std::vector<std::byte> gathered;
        std::atomic<Ticket> sent{0};
        std::atomic<Ticket> acknowledged{0};
    };

    Peer& peer_of(int pe);

    /// Gives the room for the data. The caller holds the peer's lock, as for the next.
    std::byte* gather(Peer& peer, const staging::Request& request, std::size_t data_size,
                      const Patch* patch = nullptr);
    void send_gathered(Peer& peer, std::size_t slot = 0);

    Ticket ask(Peer& peer, const staging::Request& request, Slots::Lease& slot,
               const Patch* patch = nullptr);
    void await_acknowledgement(const Peer& peer, Ticket ticket);

    template <typename Ready>
    void wait_until(Ready ready);

    template <typename Begin, typename Finish>
    void in_pieces(const Blocks& blocks, Begin begin, Finish finish);

    Runtime& runtime_;
    Device& device_;
    SpinLock mutex_;
    std::unordered_map<int, Peer> peers_;
    Slots slots_;
    staging::Server server_;
};

}  // namespace isomem
