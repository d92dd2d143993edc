// All that a worker needs in order to find its session.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bootstrap/meeting.hpp"

namespace isomem::session {

/// Numbered as the SHMEMX_WORKERS_ constants.
enum class Workers : std::int32_t { threads = 1, processes, job };

struct Ticket {
    Workers kind;
    std::int32_t worker;   ///< -1 for the controller
    std::int64_t workers;  ///< 0 if the controller has called the session off
    std::uint64_t roll;    ///< where a thread signs off
    UniqueId id;

    [[nodiscard]] Ticket for_worker(int number) const { return {kind, number, workers, roll, id}; }

    /// It holds the session's key.
    [[nodiscard]] std::string to_text() const;
    static Ticket from_text(std::string_view written);
};

/// For a meeting of such workers. Threads and children need no more than loopback.
UniqueId make_id_for(Workers kind);

}  // namespace isomem::session
