// How this PE reaches a peer. No operation waits for the peer: each gives a receipt instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "kernels/atomic.hpp"
#include "kernels/copy.hpp"
#include "kernels/patch.hpp"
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

/// Names an operation that has begun; a later one to the same peer has a greater number. Zero is
/// one that is complete already.
using Ticket = std::uint64_t;

enum class Completion {
    local,   ///< a put's source may be reused; a get's or a fetch's result has arrived
    remote,  ///< it and all earlier operations to that peer are complete on both sides
};

struct Receipt {
    Ticket ticket = 0;
    bool is_locally_complete = true;
    /// The caller must wait for remote completion before it goes on, which bounds every queue.
    bool is_congested = false;
};

/// Messages for one handler arrive in the order in which each PE sent them.
enum class Handler : std::uint32_t { mailbox, notice, verbs, staging, channels, inquiry, count };
using MessageHandler = std::function<void(int sender, std::span<const std::byte> message)>;

/// What has been asked of a network device.
struct Effort {
    std::uint64_t requests = 0;
    std::uint64_t inline_requests = 0;
    std::uint64_t completions = 0;
    std::uint64_t doorbells = 0;
    std::uint64_t copied_bytes = 0;  ///< through bounce buffers
};

/// The target keeps a packed copy until it is sent.
inline constexpr std::size_t longest_patch_get = 4 * mib;

/// Where operations are issued. Tickets and fences mean something only to the queues that they
/// belong to. Any thread may call any member.
class Queues {
public:
    Queues() = default;
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;
    virtual ~Queues() = default;

    virtual Receipt put(Remote dest, const void* source, const Blocks& blocks,
                        const std::optional<Signal>& signal) = 0;
    virtual Receipt get(void* dest, Remote source, const Blocks& blocks) = 0;

    /// `fetched` may be null.
    virtual Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) = 0;

    /// A put that the target's CPU spreads over a tensor, or adds to it under the tiles' locks.
    virtual Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) = 0;

    /// Up to longest_patch_get bytes. Nothing if a get for each plane does as well.
    virtual std::optional<Receipt> try_get_patch(void* /*packed*/, Remote /*tensor*/,
                                                 const Patch& /*patch*/) {
        return std::nullopt;
    }

    /// The peer gets earlier puts and atomics before later ones, and before later messages.
    virtual void fence(int pe) = 0;

    /// Begins whatever that completion needs. It comes before every wait for is_done().
    virtual void hurry(int /*pe*/, Ticket /*ticket*/, Completion /*completion*/) {}
    [[nodiscard]] virtual bool is_done(int pe, Ticket ticket, Completion completion) = 0;

    /// For a wait that has failed: the buffers of operations to that peer are not touched again,
    /// and nothing to it completes any more.
    virtual void cancel(int /*pe*/) noexcept {}

    [[nodiscard]] virtual Effort effort() { return {}; }
};

/// Any thread may call any member, except that set-up, growth and finishing are for one at a time.
/// A transport that cannot map its peers serves their operations while this PE computes, and may
/// hold back its own for a bounded time in order to send several at once.
class Transport : public Queues {
public:
    static constexpr std::size_t max_message = std::size_t{15} * 1024;

    /// Comes before expose(). A handler runs on whichever thread makes progress, and must neither
    /// wait nor call the transport. It throws Error to refuse a message that no PE would send.
    virtual void set_handler(Handler id, MessageHandler handler) = 0;

    /// Collective: lets peers reach these regions. Static ones are matched only among PEs that
    /// give the same `program`.
    virtual void expose(std::span<const Region> regions, std::uint64_t program) = 0;

    /// A symmetric region has grown to this size, here and on every peer. Fails if it cannot.
    virtual void grow(RegionId region, std::size_t size) = 0;

    /// Whether a device holds on to the regions' pages, which must then never be replaced.
    [[nodiscard]] virtual bool pins_pages() const { return false; }

    /// Whether its atomics exclude only each other, so that those on mapped PEs must use it too.
    [[nodiscard]] virtual bool takes_all_atomics() const { return false; }

    /// Queues that no other thread need wait for, or null. They must go before the transport.
    virtual std::shared_ptr<Queues> private_queues() { return nullptr; }

    /// Gives a place at which peers can put to any buffer, if this transport is able. For a buffer
    /// in a symmetric region, that may be its own place. Such a put leaves no gaps there, has no
    /// signal, and may be held back until a message or a flush follows.
    virtual std::optional<Place> lend(std::span<std::byte> /*buffer*/) { return std::nullopt; }

    /// Once this returns, no peer touches the buffer, unless its region is symmetric.
    virtual void withdraw(RegionId /*lent*/) noexcept {}

    /// For a wait that has failed, on such a loan: that peer touches no memory here any more.
    virtual void shut_out(int /*pe*/) noexcept {}

    /// What the peer gave to expose().
    [[nodiscard]] virtual std::uint64_t program_of(int pe) = 0;

    /// Whether the peer has exposed that symmetric region to this PE.
    [[nodiscard]] virtual bool reaches(int pe, RegionId region) = 0;

    /// Where a peer's region is in this process, or null if loads and stores cannot reach it.
    [[nodiscard]] virtual std::byte* map(int /*pe*/, RegionId /*region*/) const { return nullptr; }

    /// Sends the two parts as one message, or returns false if there is no room for it yet.
    virtual bool try_send(int pe, Handler id, std::span<const std::byte> head,
                          std::span<const std::byte> body) = 0;

    /// Changes whenever anything has arrived.
    [[nodiscard]] virtual std::uint64_t traffic() const { return 0; }

    /// Sends what has been held back.
    virtual void flush() {}

    /// For a thread that waits, and will call again at once: flushes, and takes what has arrived.
    virtual void progress() = 0;

    /// For a waiting thread that is going to sleep: like progress(), but leaves the work to others.
    virtual void rest() { progress(); }

    /// Comes once every PE has begun to finalize. Delivers what was sent, and parts from the peers.
    virtual void finish() {}

    /// For a forked child: closes its copies of the descriptors. Nothing else may follow.
    virtual void abandon() noexcept {}
};

}  // namespace isomem
