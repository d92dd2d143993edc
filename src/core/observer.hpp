// Lets a layer above see what a PE's program waits for, and which messages it has exchanged.
#pragma once

#include <cstdint>

#include "base/wait.hpp"

namespace isomem {

/// Each member is called on the thread that waits, sends or receives.
class Observer {
public:
    // As those of WaitHooks.
    virtual void stalled(const Awaited& awaited) noexcept = 0;
    virtual void resumed() noexcept = 0;

    virtual void sending(std::uint64_t channel, int pe) noexcept = 0;
    virtual void received(std::uint64_t channel, int pe) noexcept = 0;

protected:
    ~Observer() = default;
};

}  // namespace isomem
