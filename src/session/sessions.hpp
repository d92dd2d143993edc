// Opening sessions, and the open ones of the process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "session/controller.hpp"

namespace isomem::session {

/// Never used again, so that a handle which outlives its session is refused. Zero is none.
using SessionId = std::uintptr_t;

struct Request {
    Workers kind;
    int workers;  ///< in a job, 0 for all its PEs but the first
    int groups;
    const int* devices;  ///< null, or one for each worker
    std::vector<std::string> command;
    ThreadStarter start_thread;
};

/// On a PE of a job other than the first, it serves, and gives zero when the session is closed.
SessionId open(const Request& request, const Bindings& bindings);

/// Fails if the session is not open.
std::shared_ptr<Controller> find(SessionId id);

/// Makes it unknown, so that the caller closes it. Null if it was closed before.
std::shared_ptr<Controller> withdraw(SessionId id);

/// Those that are open. With a world, those whose workers are its PEs.
std::vector<SessionId> open_sessions(const World* job = nullptr);

}  // namespace isomem::session
