// The workers' failures, from their arrival at the controller until the program has been told.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "base/deadline.hpp"
#include "session/protocol.hpp"

namespace isomem::session {

/// Stands for a worker's number.
inline constexpr int all_workers = -1;

/// The program is told once of a command, on however many workers it has failed.
class Failures {
public:
    explicit Failures(int workers) : workers_(static_cast<std::size_t>(workers)) {}

    void add(int worker, Number command, Value failure);

    /// That worker has reported all that failed up to this command.
    void note_progress(int worker, Number command);

    /// The earliest on that worker up to that command. The later ones count as told with it.
    std::optional<Failure> take(int worker = all_workers, Number up_to = UINT64_MAX);

    /// Whether there is one, and none has come since then.
    [[nodiscard]] bool are_waiting_since(Clock::time_point then) const;

private:
    struct Entry {
        Number command;
        Value failure;
    };
    struct Record {
        std::deque<Entry> untold;
        Number progress = 0;
    };

    std::vector<Record> workers_;
    Clock::time_point last_arrival_;
    std::set<Number> told_;  // those that a slower worker may still report
};

}  // namespace isomem::session
