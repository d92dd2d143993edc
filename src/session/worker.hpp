// One worker's life, from its ticket to the end of its session.
#pragma once

#include <optional>
#include <string>

#include "session/functions.hpp"
#include "session/ticket.hpp"
#include "world/error_handler.hpp"

namespace isomem::session {

/// How a worker meets the C interface.
struct Bindings {
    Functions::Adapter adapter;
    /// Keeps an error of the workers' world for its thread, and returns.
    ErrorHandler keep_error;
    /// The sentence of one that no function has taken.
    std::optional<std::string> (*take_error)();
};

/// What the controller tells each worker at the start.
struct Assignment {
    std::int32_t groups;
    std::int32_t device;  ///< -1 for none
};

/// The status of a worker's process that ends because its session is broken.
inline constexpr int status_when_cut_off = static_cast<int>(Fault::broken) + 1;

/// Returns when the session has been closed, and fails if it ends in any other way: with
/// Fault::broken if the controller knows why, or is lost.
void serve(const Ticket& ticket, const Bindings& bindings);

/// Whether the calling thread is in serve().
bool is_serving();
bool is_serving(const UniqueId& session);

}  // namespace isomem::session
