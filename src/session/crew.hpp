// The threads or processes that a controller starts as its workers.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "session/ticket.hpp"
#include "session/value.hpp"

namespace isomem::session {

/// This one is that of a job, whose launcher looks after its PEs.
class Crew {
public:
    Crew() = default;
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    virtual ~Crew() = default;

    virtual void start(const Ticket& /*ticket*/) {}

    /// A worker that has ended by itself. For one thread at a time.
    virtual std::optional<Failure> casualty() { return std::nullopt; }

    /// Waits until then for all to end. A process that has not is killed. Gives a thread that has
    /// not, and leaves it running.
    virtual std::optional<int> dismiss(Clock::time_point /*deadline*/) { return std::nullopt; }
};

/// Starts a thread that serves with the ticket, or fails.
using ThreadStarter = std::function<void(const std::string& ticket)>;

std::unique_ptr<Crew> make_threads(ThreadStarter start);

/// The last that a thread does as a worker. The reason is empty if the session was closed.
void sign_off(const Ticket& ticket, std::string_view reason);

/// With an empty command, they run this program again.
std::unique_ptr<Crew> make_children(std::vector<std::string> command);

}  // namespace isomem::session
