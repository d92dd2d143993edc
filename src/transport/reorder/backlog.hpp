// What is held back from one peer, and what has been passed on but may not be complete.
#pragma once

#include <list>
#include <map>
#include <random>
#include <vector>

#include "base/wait.hpp"
#include "transport/reorder/operation.hpp"

namespace isomem::reorder {

/// The time by which a PE's operations are due. If it holds them back, it gives the program long
/// for its next call, and skips the rest of that once the program waits.
class Timeline {
public:
    explicit Timeline(bool holds_back) : holds_back_(holds_back) {}

    [[nodiscard]] bool holds_back() const { return holds_back_; }
    [[nodiscard]] Clock::time_point now() const { return Clock::now() + skipped_; }
    [[nodiscard]] Clock::time_point in_real_time(Clock::time_point time) const {
        return time - skipped_;
    }

    void begin_operation();
    /// The earliest time for it.
    [[nodiscard]] Clock::time_point latest_operation() const { return latest_; }

    /// Says whether there was anything to skip.
    bool skip();

private:
    bool holds_back_;
    Clock::duration skipped_{};
    Clock::time_point latest_;
};

/// Nothing is due before what it must follow, so the order of the times is always an allowed one.
/// For one thread at a time.
class Backlog {
public:
    Backlog(Transport& inner, int pe, std::mt19937_64& random, const Timeline& timeline)
        : inner_(inner), pe_(pe), random_(random), timeline_(timeline) {}

    /// The parts of one call, which share a ticket.
    Receipt hold(std::vector<Operation> parts);
    bool try_hold_message(Operation message);
    void fence();

    /// Until after the latest operation, and only once. Those before a fence are left out, unless
    /// they are `fenced_too`.
    void put_off_writes(bool fenced_too);
    [[nodiscard]] Clock::time_point end_of_putting_off() const { return last_put_off_; }

    /// Clock::time_point::max() if nothing is held.
    [[nodiscard]] Clock::time_point next_time() const;

    /// Says whether it passed anything on.
    bool release_due(Clock::time_point now);
    void release_notices();

    void hurry(Ticket ticket, Completion completion);
    [[nodiscard]] bool is_done(Ticket ticket, Completion completion);

private:
    struct Entry {
        Operation operation;
        Ticket ticket;        ///< zero for a message
        std::uint64_t epoch;  ///< how many fences came before it
        Ticket inner_ticket = 0;
        bool is_put_off = false;

        [[nodiscard]] bool is_fenced_before(std::uint64_t later) const {
            return operation.is_write() && epoch < later;
        }
    };

    Clock::time_point draw_time(Clock::time_point earliest);
    /// `is_wanted` must take in whatever its choices have to follow.
    template <typename IsWanted>
    bool release(IsWanted is_wanted, Clock::time_point until = Clock::time_point::max());
    [[nodiscard]] Ticket last_inner_ticket(Ticket ticket) const;

    Transport& inner_;
    int pe_;
    std::mt19937_64& random_;
    const Timeline& timeline_;
    std::multimap<Clock::time_point, Entry> held_;  // equal times keep their order
    std::list<Entry> passed_;
    std::size_t bytes_ = 0;  // of both
    std::size_t messages_ = 0;
    Ticket last_ticket_ = 0;
    Ticket congested_at_ = 0;  // the inner ticket that must complete before more is taken
    std::uint64_t epoch_ = 0;
    std::uint64_t inner_epoch_ = 0;
    Clock::time_point last_put_off_;
    Clock::time_point last_write_;
    Clock::time_point last_fenced_write_;
    Clock::time_point last_message_;
};

}  // namespace isomem::reorder
