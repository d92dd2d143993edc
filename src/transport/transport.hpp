// How this PE reaches a peer. No operation waits for the peer: each gives a ticket instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "kernels/atomic.hpp"
#include "kernels/copy.hpp"
#include "kernels/element.hpp"
#include "memory/region.hpp"

namespace isomem {

/// A place on a PE of the world. The caller has checked it.
struct Remote {
    int pe;
    Place place;
};

/// An atomic update that the target applies after a put's data.
struct Signal {
    Place place;
    AtomicRequest update;
};

/// Names an operation that has begun. Zero is one that is complete already.
using Ticket = std::uint64_t;

enum class Completion {
    local,   ///< a put's source may be reused; a get's or a fetch's result has arrived
    remote,  ///< the target's memory shows the effect
};

/// Messages for one handler arrive in the order in which each PE sent them.
enum class Handler : std::uint32_t { mailbox, count };
using MessageHandler = std::function<void(int sender, std::span<const std::byte> message)>;

/// Any thread may call any member, except that set-up and growth are for one at a time.
class Transport {
public:
    static constexpr std::size_t max_message = 8192;

    Transport() = default;
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    virtual ~Transport() = default;

    /// Collective: lets peers reach these regions. Static ones are matched only among PEs that
    /// give the same `program`.
    virtual void expose(std::span<const Region> regions, std::uint64_t program) = 0;

    /// A symmetric region has grown to this size, here and on every peer.
    virtual void grow(RegionId region, std::size_t size) = 0;

    /// Whether the peer has exposed that region to this PE.
    [[nodiscard]] virtual bool reaches(int pe, RegionId region) const = 0;

    /// Where a peer's region is in this process, or null if loads and stores cannot reach it.
    [[nodiscard]] virtual std::byte* map(int pe, RegionId region) const = 0;

    virtual Ticket put(Remote dest, const void* source, const Blocks& blocks,
                       const std::optional<Signal>& signal) = 0;
    virtual Ticket get(void* dest, Remote source, const Blocks& blocks) = 0;

    /// `fetched` may be null.
    virtual Ticket atomic(Remote word, const AtomicRequest& request, void* fetched) = 0;

    /// Adds elements to the target's. Concurrent calls do not lose each other's sums.
    virtual Ticket accumulate(Remote dest, const void* source, std::size_t count, Element type) = 0;

    /// A handler runs inside progress(), and must neither wait nor send.
    virtual void set_handler(Handler id, MessageHandler handler) = 0;

    /// Sends the two parts as one message, or returns false if there is no room for it yet.
    virtual bool try_send(int pe, Handler id, std::span<const std::byte> head,
                          std::span<const std::byte> body) = 0;

    /// The peer gets earlier puts and atomics before later ones.
    virtual void fence(int pe) = 0;

    virtual void progress() = 0;
    [[nodiscard]] virtual bool is_done(Ticket ticket, Completion completion) = 0;
};

}  // namespace isomem
