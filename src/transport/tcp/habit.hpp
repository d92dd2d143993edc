// Foresees which of the updates that are held back the program will leave behind.
#pragma once

#include <cstdint>

namespace isomem::tcp {

/// A program that has once gone from a wait to an update and on to computing will do so again,
/// at the same point. Holds are numbered from the last tick to find that point. Each lesson is used
/// once, so a wrong guess costs one early tick.
class Habit {
public:
    /// The program has waited or paused.
    void note_wait() { after_wait_ = holds_ + 1; }

    /// An update that left at once counts too, as it may be held next time.
    void note_sent() { ++holds_; }

    /// True if this hold is likely to be left to the tick.
    bool note_hold() {
        if (++holds_ != left_ || after_wait_ == none) return false;
        left_ = none;
        return true;
    }

    void note_tick(bool finds_unsent) {
        if (finds_unsent && after_wait_ != none) left_ = after_wait_;
        holds_ = 0;
        after_wait_ = none;
    }

private:
    static constexpr std::uint64_t none = 0;

    std::uint64_t holds_ = 0;
    std::uint64_t after_wait_ = none;  // the first hold after the latest wait
    std::uint64_t left_ = none;
};

}  // namespace isomem::tcp
