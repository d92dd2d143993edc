#include "session/recovery.hpp"

#include <algorithm>

namespace isomem::session {
namespace {

using namespace std::chrono_literals;

// A stall is a tenth of a second. A wait that names no PE may be for a long kernel.
constexpr unsigned stalls_for_a_peer = 2;
constexpr unsigned stalls_for_anything = 20;

}  // namespace

Recovery::Recovery(const Link& link)
    : link_(link),
      me_(link.world().runtime().rank - 1),
      shown_(*reinterpret_cast<Shown*>(link.world().heap().allocate_for_library(
          sizeof(Shown) + static_cast<std::size_t>(link.workers()) * sizeof(Word), cache_line))),
      received_(static_cast<std::size_t>(link.workers())) {}

void Recovery::enter(Phase phase) {
    shown_.phase.store(++changes_ << 2 | static_cast<std::uint64_t>(phase),
                       std::memory_order_release);
}

void Recovery::stalled(const Awaited& awaited) noexcept {
    if (std::this_thread::get_id() != thread_) return;
    if (++stalls_ == (awaited.pe >= 0 ? stalls_for_a_peer : stalls_for_anything))
        enter(Phase::stuck);
    ++shown_.looks;
}

void Recovery::resumed() noexcept {
    if (std::this_thread::get_id() != thread_) return;
    stalls_ = 0;
    enter(Phase::running);
}

void Recovery::sending(std::uint64_t channel, int pe) noexcept {
    if (channel != ignored_) ++sent_to(pe);
}

void Recovery::received(std::uint64_t channel, int pe) noexcept {
    if (channel != ignored_) ++received_[static_cast<std::size_t>(pe)];
}

std::uint64_t Recovery::read(const Word& word, int worker) const {
    return link_.world().default_context().fetch(
        AtomicOp::load, reinterpret_cast<const std::uint64_t*>(&word), Link::pe_of(worker));
}

std::vector<Recovery::Sighting> Recovery::look() const {
    std::vector<Sighting> all;
    for (int worker = 0; worker < link_.workers(); ++worker) {
        if (worker == me_) continue;
        all.push_back({worker, read(shown_.finished, worker), read(shown_.phase, worker),
                       read(shown_.looks, worker)});
    }
    return all;
}

/// It may be meant for a later command, but nothing tells that.
std::optional<std::string> Recovery::find_untaken_message() const {
    for (int worker = 0; worker < link_.workers(); ++worker) {
        if (read(sent_to(me_), worker) > received_[static_cast<std::size_t>(worker)])
            return text("before it received what worker ", worker, " had sent it");
    }
    return std::nullopt;
}

std::optional<std::string> Recovery::settle(Number failed, const Health& workers) {
    enter(Phase::paused);
    finish(failed);
    const auto is_behind = [&](const Sighting& each) { return each.finished < failed; };
    // One that has paused behind us will settle that by itself.
    const auto is_at_rest = [&](const Sighting& each) {
        return each.is(Phase::stuck) || (!is_behind(each) && !each.is(Phase::running));
    };
    const auto has_stayed = [](const Sighting& now, const Sighting& then) {
        return now.phase == then.phase && now.finished == then.finished;
    };
    const auto has_looked_again = [](const Sighting& now, const Sighting& then) {
        return !now.is(Phase::stuck) || now.looks > then.looks + 1;
    };

    std::vector<Sighting> standstill;
    for (Clock::duration nap = 20us; !workers.is_broken();
         nap = std::min<Clock::duration>(2 * nap, 20ms)) {
        link_.health().check();
        const std::vector<Sighting> all = look();
        const auto late = std::ranges::find_if(all, is_behind);
        if (late == all.end()) return find_untaken_message();
        if (!std::ranges::all_of(all, is_at_rest) ||
            !std::ranges::equal(all, standstill, has_stayed)) {
            standstill = all;
        } else if (std::ranges::equal(all, standstill, has_looked_again)) {
            return text("while worker ", late->worker, " was waiting for other workers");
        }
        std::this_thread::sleep_for(nap);
    }
    return std::nullopt;
}

}  // namespace isomem::session
