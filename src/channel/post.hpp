// Sends the protocol's messages, and never waits for a peer.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "channel/protocol.hpp"
#include "core/runtime.hpp"

namespace isomem::channel {

/// Any thread may call any member.
class Post {
public:
    /// `on_backlog` must make some thread call retry().
    Post(Runtime& runtime, std::function<void()> on_backlog)
        : routes_(runtime.routes), on_backlog_(std::move(on_backlog)) {}

    /// These keep their order, and follow all earlier puts to that peer.
    void send(int pe, const Header& header, std::span<const std::byte> body = {});

    /// Makes it read its node's messages. The network has a thread of its own for that.
    void wake_agent(int pe) const;

    /// Whether nothing is left to send.
    bool retry();

    /// Nothing is sent after this.
    void close() noexcept;
    [[nodiscard]] bool is_closed() const { return is_closed_; }

    /// For a put or a signal: gives its number, or zero if there is no room for it yet. A flush of
    /// the routes must follow.
    std::uint64_t try_carry(int pe, const Header& header, std::span<const std::byte> body = {});

    /// Makes sure that an ack of that number will come.
    void ask_about(int pe, std::uint64_t number);
    [[nodiscard]] bool is_done(int pe, std::uint64_t number);

    /// For a handler.
    void take_ack(int pe, std::uint64_t number);

private:
    struct Counts {
        std::mutex carrying;
        std::atomic<std::uint64_t> carried{0};
        std::atomic<std::uint64_t> asked{0};
        std::atomic<std::uint64_t> done{0};
    };
    struct Letter {
        Header header;
        std::vector<std::byte> body;
    };

    Counts& counts_of(int pe);
    bool try_send(int pe, const Header& header, std::span<const std::byte> body);

    const Routes& routes_;
    std::function<void()> on_backlog_;
    SpinLock counting_;  // handlers take it, so it is never held around a transport
    std::unordered_map<int, Counts> counts_;
    std::mutex sending_;
    std::map<int, std::deque<Letter>> backlog_;
    std::atomic<bool> is_closed_{false};
};

}  // namespace isomem::channel
