// Ordered messages of any size between two PEs, over whichever transport joins them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/wait.hpp"
#include "core/observer.hpp"
#include "core/routes.hpp"

namespace isomem {

/// Messages are in order, and are matched, within a channel.
using Channel = std::uint64_t;

/// A short message travels at once and waits at the receiver. Transfers carries the long ones.
class Mailbox {
public:
    /// The most that tell() takes, and that a collective sends without waiting for the receiver.
    static constexpr std::size_t short_limit = Transport::max_message - 64;

    struct Outgoing {
        int pe;
        std::span<const std::byte> data;
    };
    struct Incoming {
        int pe;
        std::span<std::byte> data;
    };

    /// `on_stray` is told, on any thread, of a PE that sends on a closed channel.
    Mailbox(Routes& routes, Waiter& waiter, Doorbell& own_bell,
            std::function<void(int pe)> on_stray);

    // For the program, on any thread. Credits bound how many short messages may be unreceived.

    void send(Channel channel, Outgoing message);
    void receive(Channel channel, Incoming message);

    /// Tells it of those two. As for Health::observe().
    void observe(Observer& observer) { observer_ = &observer; }

    /// For collectives, whose own steps keep a sender from running ahead: a short message whose
    /// size the receiver need not know.
    void tell(Channel channel, Outgoing message);
    /// Never waits, and is false if there is no room. A network may hold it back for a moment.
    [[nodiscard]] bool try_tell(Channel channel, Outgoing message);
    std::vector<std::byte> listen(Channel channel, int pe, const char* activity);
    /// Whether listen() would not wait.
    [[nodiscard]] bool has_news(Channel channel, int pe);

    /// Forgets a channel, and what was sent on it and never received.
    void discard(Channel channel);

    /// Likewise, for a channel on which nothing should be left, or come later.
    void close(Channel channel);

    /// Frees what an idle channel holds. A peer may be using it again already.
    void tidy(Channel channel);

    struct Counters {
        std::uint64_t messages = 0;  ///< received from other nodes
        std::uint64_t bytes = 0;
    };
    [[nodiscard]] Counters counters();

private:
    friend class Transfers;

    enum class Kind : std::uint32_t {
        // From a sender.
        whole,
        offer,
        symmetric_offer,
        chunk,
        filled,
        // From a receiver.
        lent,
        go,
        done,
        credit,
    };

    struct Header {
        Channel channel;
        Kind kind;
        RegionId region = 0;  // of a symmetric source, or a lent buffer
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };

    struct Arrival {
        Header header;
        std::vector<std::byte> body;
    };

    /// Both directions between this PE and one other, on one channel.
    struct Link {
        Link(Channel on, int to) : channel(on), pe(to) {}

        Channel channel;
        int pe;
        std::mutex sending;  // one of the program's threads at a time in each direction
        std::mutex receiving;
        std::size_t uncredited = 0;
        // Under the mailbox's mutex:
        std::size_t unreceived = 0;
        std::optional<Header> reply;
        std::list<Arrival> arrivals;
        std::span<std::byte> unfilled;
    };

    Link& link_to(Channel channel, int pe);
    void deliver(int sender, std::span<const std::byte> message);
    void post(int pe, const Header& header, std::span<const std::byte> body = {});
    Arrival take(Link& link, const char* activity);

    /// Without an activity, the wait does not depend on the peer's program.
    template <typename Ready>
    void await(int pe, const char* activity, Ready ready) {
        routes_.flush();
        waiter_.until(
            [&] {
                routes_.progress_on_node();
                const std::lock_guard lock(mutex_);
                return ready();
            },
            activity != nullptr ? Awaited{&own_bell_, pe, activity} : Awaited{&own_bell_});
    }

    Routes& routes_;
    Waiter& waiter_;
    Doorbell& own_bell_;
    std::function<void(int)> on_stray_;
    Observer* observer_ = nullptr;
    std::mutex mutex_;
    std::deque<Channel> closed_;  // the latest
    std::map<std::pair<Channel, int>, Link> links_;
    Counters counters_;
};

}  // namespace isomem
