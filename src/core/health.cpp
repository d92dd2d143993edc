#include "core/health.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/this_call.hpp"
#include "core/insight/long_waits.hpp"

namespace isomem {

Health::Health(Bootstrap& bootstrap, const Nodes& nodes, const Routes& routes, Presence& own,
               Inquiry& inquiry, Clock::duration wait_limit)
    : bootstrap_(bootstrap),
      nodes_(nodes),
      routes_(routes),
      own_(own),
      inquiry_(inquiry),
      wait_limit_(wait_limit) {}

void Health::give_up() const {
    if (bootstrap_.is_stopping()) bootstrap_.leave();
    fail(Fault::broken, "an earlier failure has broken the job: ", own_.cause.data());
}

void Health::break_world(std::string_view cause) const {
    for (const int pe : nodes_.local_pes()) routes_.control_of(pe).presence.mark_broken(cause);
}

std::uint64_t Health::poll(Pace pace) {
    check();
    routes_.progress(pace);
    if (own_.stall.episode.load(std::memory_order_relaxed) % 2 != 0) ++own_.stall.polls;
    return routes_.traffic();
}

void Health::stalled(const Awaited& awaited, Clock::duration waited) {
    if (observer_ != nullptr) observer_->stalled(awaited);
    look_for_deadlock(awaited);
    if (this_call.routine == nullptr || awaited.may_last) return;
    long_waits::show(own_.waits, bootstrap_.rank(), awaited, waited);
    if (wait_limit_.count() != 0 && waited >= wait_limit_) apply_wait_limit(waited);
}

void Health::apply_wait_limit(Clock::duration waited) {
    constexpr auto patience_with_reporter = std::chrono::seconds(30);
    const std::optional<std::string> table = inquiry_.table_for_timeout();
    if (!table && waited < wait_limit_ + patience_with_reporter) return;
    fail(Fault::timeout, "has waited longer than ISOMEM_TIMEOUT, ", Seconds{wait_limit_},
         table ? text("; ", *table) : "");
}

// A late PE is never an error, but PEs that wait for each other in a cycle can never go on,
// provided that none has another thread which could still make the missing call. The cycle is
// real if each of its PEs has looked at its condition again, in vain, since we first saw it.
// Only cycles within a node are looked for, since across a network a message may be under way.
void Health::look_for_deadlock(const Awaited& awaited) {
    if (awaited.pe >= 0 && routes_.is_local(awaited.pe) && own_.stall.episode % 2 == 0 &&
        is_only_thread_of_program()) {
        own_.stall.awaited = awaited.pe;
        auto& activity = own_.stall.activity;
        activity[std::string_view(awaited.activity).copy(activity.data(), activity.size() - 1)] = 0;
        ++own_.stall.episode;
    }
    if (own_.stall.episode % 2 == 0) return;

    const std::vector<Link> cycle = find_cycle();
    if (!std::ranges::equal(cycle, suspects_, {}, &Link::episode, &Link::episode) ||
        !std::ranges::equal(cycle, suspects_, {}, &Link::pe, &Link::pe)) {
        suspects_ = cycle;
    } else if (!cycle.empty() && std::ranges::equal(cycle, suspects_, [](Link now, Link then) {
                   return now.polls > then.polls + 2;
               })) {
        report_deadlock();
    }
}

void Health::resumed() noexcept {
    if (observer_ != nullptr) observer_->resumed();
    long_waits::withdraw();
    if (own_.stall.episode % 2 != 0) ++own_.stall.episode;
}

std::vector<Health::Link> Health::find_cycle() const {
    std::vector<Link> chain;
    for (int pe = bootstrap_.rank(); std::ssize(chain) < bootstrap_.size();) {
        const Presence::Stall& stall = routes_.control_of(pe).presence.stall;
        chain.push_back({pe, stall.episode, stall.polls});
        if (chain.back().episode % 2 == 0) break;
        pe = stall.awaited;
        if (pe == bootstrap_.rank()) return chain;
    }
    return {};
}

void Health::report_deadlock() const {
    constexpr std::size_t most_shown = 4;
    std::string chain;
    for (std::size_t at = 0; at < std::min(suspects_.size(), most_shown); ++at) {
        const Presence::Stall& stall = routes_.control_of(suspects_[at].pe).presence.stall;
        chain += text("PE ", suspects_[at].pe, " waits for PE ", stall.awaited.load(), " in ",
                      stall.activity.data(), "; ");
    }
    if (suspects_.size() > most_shown) chain += text("and so on for ", suspects_.size(), " PEs; ");
    fail(Fault::mismatch, "deadlock: ", chain, "make these calls in an order that lets one go on");
}

}  // namespace isomem
