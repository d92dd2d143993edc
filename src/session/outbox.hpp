// The controller's streams of commands, one to each worker.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "session/link.hpp"
#include "session/protocol.hpp"

namespace isomem::session {

/// A command as it travels.
class Encoded {
public:
    Encoded(Command command, std::string_view name, std::span<const Value> values);
    Encoded(const Encoded&) = delete;
    Encoded& operator=(const Encoded&) = delete;
    ~Encoded() = default;

    [[nodiscard]] Op op() const { return Op(bytes_.front()); }
    void set_number(Number number);
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
    /// Null for a short one.
    [[nodiscard]] const Storage& storage() const { return storage_; }

private:
    std::array<std::byte, 1 * kib> room_;
    Storage storage_;
    std::span<std::byte> bytes_;
};

/// Posting never waits. What a busy worker has no room for is kept, and a thread sends it on.
class Outbox {
public:
    explicit Outbox(const Link& link);
    Outbox(const Outbox&) = delete;
    Outbox& operator=(const Outbox&) = delete;
    /// All has been sent, or else the link is broken.
    ~Outbox();

    void post(int worker, const Encoded& command);

private:
    /// One long command, which all backlogs share, or several short ones.
    struct Piece {
        Storage data;
        std::size_t size;
        std::size_t room;
        std::size_t sent = 0;
    };

    void pump();
    bool try_send(int worker, std::span<const std::byte> bytes);
    bool send_some();

    const Link& link_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<std::deque<Piece>> backlogs_;
    std::size_t pieces_ = 0;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace isomem::session
