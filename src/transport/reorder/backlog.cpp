#include "transport/reorder/backlog.hpp"

#include <algorithm>

namespace isomem::reorder {
namespace {

using Kind = Operation::Kind;

// Most delays are about a round trip, which keeps programs quick. A few outlast many of those.
constexpr std::chrono::nanoseconds short_delay = std::chrono::microseconds(50);
constexpr std::chrono::nanoseconds long_delay = std::chrono::milliseconds(1);
constexpr unsigned delays_per_long_one = 8;

// When holding back: time for the program's next call, and for a peer to act on what overtook.
constexpr std::chrono::nanoseconds time_for_next_call = std::chrono::milliseconds(20);
constexpr std::chrono::nanoseconds putting_off = std::chrono::milliseconds(2);
// One thread's wait leaves this much for another thread's next call.
constexpr std::chrono::nanoseconds never_skipped = std::chrono::microseconds(100);

constexpr std::size_t most_operations = 256;
constexpr std::size_t most_bytes = std::size_t{4} << 20;
constexpr std::size_t most_messages = 64;

}  // namespace

void Timeline::begin_operation() {
    if (holds_back_) latest_ = now() + time_for_next_call;
}

bool Timeline::skip() {
    const Clock::duration rest = latest_ - now() - never_skipped;
    if (!holds_back_ || rest.count() <= 0) return false;
    skipped_ += rest;
    return true;
}

Clock::time_point Backlog::draw_time(Clock::time_point earliest) {
    const auto limit =
        !timeline_.holds_back() && random_() % delays_per_long_one == 0 ? long_delay : short_delay;
    const std::chrono::nanoseconds delay(random_() % static_cast<std::uint64_t>(limit.count()));
    return std::max({timeline_.now() + delay, earliest, last_fenced_write_});
}

Receipt Backlog::hold(std::vector<Operation> parts) {
    Receipt receipt{++last_ticket_};
    const Clock::time_point soonest = timeline_.latest_operation();
    Clock::time_point last_part;
    for (Operation& part : parts) {
        const auto time = draw_time(part.kind == Kind::signal ? last_part : soonest);
        last_part = std::max(last_part, time);
        if (part.is_write()) last_write_ = std::max(last_write_, time);
        if (part.uses_callers_memory()) receipt.is_locally_complete = false;
        bytes_ += part.bytes();
        held_.emplace(time, Entry{std::move(part), receipt.ticket, epoch_});
    }
    receipt.is_congested = congested_at_ != 0 || bytes_ > most_bytes ||
                           held_.size() + passed_.size() > most_operations;
    return receipt;
}

bool Backlog::try_hold_message(Operation message) {
    if (messages_ == most_messages) return false;
    last_message_ = draw_time(last_message_);
    held_.emplace(last_message_, Entry{std::move(message), 0, epoch_});
    ++messages_;
    return true;
}

void Backlog::fence() {
    ++epoch_;
    last_fenced_write_ = last_write_;
}

// Those that move go behind all that is held, in their order. So whatever must follow one of them
// has to move with it.
void Backlog::put_off_writes(bool fenced_too) {
    const auto is_write = [](const auto& each) { return each.second.operation.is_write(); };
    const bool moves_fenced = fenced_too && std::ranges::all_of(held_, is_write) &&
                              std::ranges::any_of(held_, [&](const auto& each) {
                                  return each.second.epoch != epoch_ && !each.second.is_put_off;
                              });
    const Clock::time_point until =
        std::max(timeline_.latest_operation() + putting_off, last_write_);
    std::vector<decltype(held_)::node_type> moving;
    for (auto next = held_.begin(); next != held_.end();) {
        const auto at = next++;
        if (moves_fenced || (is_write(*at) && at->second.epoch == epoch_ && !at->second.is_put_off))
            moving.push_back(held_.extract(at));
    }
    for (auto& each : moving) {
        each.mapped().is_put_off = true;
        last_write_ = last_put_off_ = each.key() = until;
        if (each.mapped().epoch != epoch_) last_fenced_write_ = until;
        held_.insert(std::move(each));
    }
}

Clock::time_point Backlog::next_time() const {
    return held_.empty() ? Clock::time_point::max() : held_.begin()->first;
}

template <typename IsWanted>
bool Backlog::release(IsWanted is_wanted, Clock::time_point until) {
    const std::size_t before = held_.size();
    bool has_room_for_messages = true;
    for (auto next = held_.begin(); next != held_.end() && next->first <= until;) {
        const auto at = next++;
        Entry& entry = at->second;
        const bool is_message = entry.operation.kind == Kind::message;
        if (!is_wanted(entry) || (is_message && !has_room_for_messages)) continue;
        if (entry.epoch > inner_epoch_) {
            inner_.fence(pe_);
            inner_epoch_ = entry.epoch;
        }
        const std::optional<Receipt> receipt = entry.operation.pass_to(inner_);
        if (!receipt) {
            has_room_for_messages = false;
            continue;
        }
        if (is_message) --messages_;
        if (receipt->is_congested) congested_at_ = receipt->ticket;
        entry.inner_ticket = receipt->ticket;
        if (receipt->ticket == 0) {
            bytes_ -= entry.operation.bytes();
        } else {
            if (receipt->is_locally_complete) entry.operation.source = nullptr;
            passed_.push_back(std::move(entry));
        }
        held_.erase(at);
    }
    return held_.size() != before;
}

bool Backlog::release_due(Clock::time_point now) {
    return release([](const Entry&) { return true; }, now);
}

void Backlog::release_notices() {
    const auto last = std::find_if(held_.rbegin(), held_.rend(), [](const auto& each) {
        const Operation& operation = each.second.operation;
        return operation.kind == Kind::message && operation.handler == Handler::notice;
    });
    if (last != held_.rend()) release_due(last->first);
}

Ticket Backlog::last_inner_ticket(Ticket ticket) const {
    const auto last = std::find_if(passed_.rbegin(), passed_.rend(),
                                   [&](const Entry& entry) { return entry.ticket <= ticket; });
    return last == passed_.rend() ? 0 : last->inner_ticket;
}

void Backlog::hurry(Ticket ticket, Completion completion) {
    if (completion == Completion::remote) {
        release([&](const Entry& entry) { return entry.ticket != 0 && entry.ticket <= ticket; });
        if (const Ticket last = last_inner_ticket(ticket)) inner_.hurry(pe_, last, completion);
        return;
    }
    std::optional<std::uint64_t> epoch_of_read;
    for (auto& [time, entry] : held_) {
        if (entry.ticket != ticket) continue;
        entry.operation.keep_source();
        if (entry.operation.result != nullptr) epoch_of_read = entry.epoch;
    }
    if (epoch_of_read) {
        release([&, epoch = *epoch_of_read](const Entry& entry) {
            return entry.ticket == ticket || entry.is_fenced_before(epoch);
        });
    }
    for (const Entry& entry : passed_) {
        if (entry.ticket == ticket && entry.operation.uses_callers_memory()) {
            inner_.hurry(pe_, entry.inner_ticket, completion);
        }
    }
}

bool Backlog::is_done(Ticket ticket, Completion completion) {
    const auto matters = [&](const Entry& entry) {
        if (completion == Completion::remote) return entry.ticket != 0 && entry.ticket <= ticket;
        return entry.ticket == ticket && entry.operation.uses_callers_memory();
    };
    if (std::ranges::any_of(held_, [&](const auto& each) { return matters(each.second); })) {
        return false;
    }
    if (completion == Completion::local) {
        return std::ranges::all_of(passed_, [&](const Entry& entry) {
            return !matters(entry) || inner_.is_done(pe_, entry.inner_ticket, completion);
        });
    }
    const Ticket last = last_inner_ticket(ticket);
    if (last != 0 && !inner_.is_done(pe_, last, completion)) return false;
    for (; !passed_.empty() && passed_.front().inner_ticket <= last; passed_.pop_front()) {
        bytes_ -= passed_.front().operation.bytes();
    }
    if (congested_at_ <= last) congested_at_ = 0;
    return true;
}

}  // namespace isomem::reorder
