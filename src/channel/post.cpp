#include "channel/post.hpp"

#include "base/bytes.hpp"

namespace isomem::channel {
namespace {

/// Bounds what a peer must keep for its GPU, to some MiB.
constexpr std::uint64_t most_unacknowledged = 512;

}  // namespace

void Post::wake_agent(int pe) const {
    if (routes_.is_local(pe)) routes_.control_of(pe).presence.channels.ring_surely();
}

bool Post::try_send(int pe, const Header& header, std::span<const std::byte> body) {
    const bool is_sent =
        routes_.transport_to(pe).try_send(pe, Handler::channels, raw_bytes(header), body);
    wake_agent(pe);  // also if there is no room, which messages that woke nobody may have taken
    return is_sent;
}

void Post::send(int pe, const Header& header, std::span<const std::byte> body) {
    const std::lock_guard lock(sending_);
    if (is_closed_) return;
    routes_.transport_to(pe).fence(pe);
    if (!backlog_.contains(pe) && try_send(pe, header, body)) return routes_.flush();
    backlog_[pe].push_back({header, {body.begin(), body.end()}});
    on_backlog_();
}

bool Post::retry() {
    const std::lock_guard lock(sending_);
    if (backlog_.empty()) return true;
    for (auto& [pe, letters] : backlog_) {
        while (!letters.empty() && try_send(pe, letters.front().header, letters.front().body))
            letters.pop_front();
    }
    routes_.flush();
    std::erase_if(backlog_, [](const auto& entry) { return entry.second.empty(); });
    return backlog_.empty();
}

void Post::close() noexcept {
    const std::lock_guard lock(sending_);
    is_closed_ = true;
    backlog_.clear();
}

Post::Counts& Post::counts_of(int pe) {
    const std::lock_guard lock(counting_);
    return counts_[pe];
}

std::uint64_t Post::try_carry(int pe, const Header& header, std::span<const std::byte> body) {
    Counts& counts = counts_of(pe);
    std::unique_lock lock(counts.carrying);
    if (counts.carried - counts.done >= most_unacknowledged || !try_send(pe, header, body))
        return 0;
    const std::uint64_t number = ++counts.carried;
    lock.unlock();
    if (number % (most_unacknowledged / 4) == 0) ask_about(pe, number);
    return number;
}

void Post::ask_about(int pe, std::uint64_t number) {
    Counts& counts = counts_of(pe);
    if (number <= counts.asked) return;
    const std::lock_guard lock(counts.carrying);
    counts.asked = counts.carried.load();
    send(pe, {.kind = Kind::sync, .number = counts.asked});
}

bool Post::is_done(int pe, std::uint64_t number) {
    return number == 0 || counts_of(pe).done >= number;
}

void Post::take_ack(int pe, std::uint64_t number) {
    Counts& counts = counts_of(pe);
    if (number < counts.done || number > counts.asked)
        fail(Fault::broken, "PE ", pe, " has answered a request that it was not sent");
    counts.done = number;
}

}  // namespace isomem::channel
