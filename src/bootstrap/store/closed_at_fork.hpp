// Keeps the store's sockets from forked children, whose copies would hide the death of a PE.
#pragma once

#include <mutex>

#include "base/descriptor.hpp"

namespace isomem::store {

/// While this lives, a forked child finds the descriptor closed and empty.
class ClosedAtFork {
public:
    explicit ClosedAtFork(Descriptor& descriptor);
    ClosedAtFork(const ClosedAtFork&) = delete;
    ClosedAtFork& operator=(const ClosedAtFork&) = delete;
    ~ClosedAtFork();

    /// To be held from the opening of a socket until it has one of these.
    [[nodiscard]] static std::unique_lock<std::recursive_mutex> delay_forks();

private:
    Descriptor* descriptor_;
};

}  // namespace isomem::store
