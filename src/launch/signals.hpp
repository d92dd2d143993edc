// Turns the signals that oshrun acts on into a descriptor to read.
#pragma once

#include <csignal>
#include <optional>

#include "base/descriptor.hpp"

namespace isomem::launch {

/// Make it before any thread, so that all threads block the same signals. They stay blocked
/// until oshrun exits, lest a late one replace the job's status.
class Signals {
public:
    Signals();

    [[nodiscard]] int descriptor() const { return queue_.get(); }

    /// The next signal that has arrived, if any has.
    [[nodiscard]] std::optional<int> next() const;
    /// Likewise, and whether the kernel sent it, as it does those of a terminal.
    [[nodiscard]] std::optional<std::pair<int, bool>> next_with_sender() const;

    /// Gives a forked child the mask and the dispositions with which oshrun was started.
    void restore_in_child() const;

    /// Stops or ends oshrun as the signal would have if nobody had caught it.
    static void take_default_action(int signal);

private:
    sigset_t original_mask_{};
    sighandler_t original_child_action_;
    Descriptor queue_;
};

}  // namespace isomem::launch
