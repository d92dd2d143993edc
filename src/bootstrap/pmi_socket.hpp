// The lines of the PMI-1 protocol, and the socket on which several threads exchange them.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace isomem {

/// The value of `name` in a line of name=value words. Empty if it is not there.
std::string_view pmi_field(std::string_view line, std::string_view name);

/// A stream socket that carries lines.
class LineSocket {
public:
    explicit LineSocket(Descriptor socket) : socket_(std::move(socket)) {}

    [[nodiscard]] int get() const { return socket_.get(); }
    void close() noexcept { socket_ = {}; }

    /// Adds the newline. If the other side has gone, it is the next receive() that says so.
    void send(std::string_view line) const;

    /// Without the newline. Nothing if the other side has gone.
    std::optional<std::string> receive();

private:
    Descriptor socket_;
    std::string unread_;
};

/// The launcher answers one request at a time. A barrier is the exception: another thread may ask
/// while it lasts, since the PE that it waits for may be waiting for that thread.
class PmiSocket {
public:
    explicit PmiSocket(Descriptor socket) : socket_(std::move(socket)) {}

    /// Returns the answer. Fails if the launcher has gone.
    std::string ask(std::string_view request);

    /// As ask, but gives nothing if the launcher stays silent. No other thread may be asking.
    std::optional<std::string> ask_first(std::string_view request);

    /// For a request that has no answer.
    void tell(std::string_view request);

    /// The last request. Later ones wait for the process to end.
    void finalize();

    void abandon() noexcept { socket_.close(); }

private:
    std::string await(bool barrier);

    LineSocket socket_;
    std::mutex turn_;
    std::mutex barrier_turn_;
    std::mutex mutex_;
    std::condition_variable received_;
    bool is_receiving_ = false;  ///< one of the waiting threads receives for both
    bool is_closed_ = false;
    std::optional<std::string> answer_;
    std::optional<std::string> barrier_answer_;
};

}  // namespace isomem
