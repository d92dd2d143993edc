// Gives oshrun's standard input to PE 0.
#pragma once

#include <string>

#include "base/polling.hpp"

namespace isomem::launch {

/// PE 0 simply inherits a file or a pipe. Only the foreground process group may read the
/// controlling terminal, and the PEs are not in it, so what is typed goes through a pipe.
class InputRelay {
public:
    InputRelay();

    /// What this PE gets as its standard input.
    [[nodiscard]] int source_for(int pe) const;

    /// Call it once the PEs have their copies, so that the pipe breaks when PE 0 closes it.
    void close_sources();

    /// What to wait for, and until when, before calling copy() again.
    [[nodiscard]] pollfd awaited() const;
    [[nodiscard]] Clock::time_point deadline() const;

    /// Never waits.
    void copy();

private:
    void close();

    Descriptor nothing_;
    Descriptor terminal_;
    Pipe pipe_;
    std::string unsent_;
    bool in_foreground_ = false;
};

}  // namespace isomem::launch
