#include "core/mailbox.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"
#include "core/transfers.hpp"

namespace isomem {
namespace {

constexpr std::size_t short_limit_of_programs = 4 * kib;
constexpr std::size_t window = 128;  // short messages that may be unreceived
constexpr std::size_t credit_batch = 32;
constexpr std::size_t closed_channels_remembered = 1024;

}  // namespace

Mailbox::Mailbox(Routes& routes, Waiter& waiter, Doorbell& own_bell,
                 std::function<void(int)> on_stray)
    : routes_(routes), waiter_(waiter), own_bell_(own_bell), on_stray_(std::move(on_stray)) {
    static_assert(short_limit + sizeof(Header) <= Transport::max_message);
    routes.set_handler(Handler::mailbox,
                       [this](int sender, auto message) { deliver(sender, message); });
}

void Mailbox::send(Channel channel, Outgoing message) {
    Link& link = link_to(channel, message.pe);
    const std::lock_guard one_sender(link.sending);
    if (observer_ != nullptr) observer_->sending(channel, message.pe);
    if (message.data.size() <= short_limit_of_programs) {
        await(message.pe, "a send, with many messages unreceived",
              [&] { return link.unreceived < window && ++link.unreceived != 0; });
    }
    Transfers transfers(*this, channel, short_limit_of_programs, "a send of more than 4 KiB");
    transfers.send(message);
    transfers.complete();
}

void Mailbox::receive(Channel channel, Incoming message) {
    Link& link = link_to(channel, message.pe);
    const std::lock_guard one_receiver(link.receiving);
    Transfers transfers(*this, channel, short_limit_of_programs, "a receive");
    transfers.receive(message);
    transfers.complete();
    if (observer_ != nullptr) observer_->received(channel, message.pe);
    if (message.data.size() <= short_limit_of_programs && ++link.uncredited % credit_batch == 0) {
        post(message.pe, {channel, Kind::credit});
    }
}

void Mailbox::tell(Channel channel, Outgoing message) {
    post(message.pe, {.channel = channel, .kind = Kind::whole, .size = message.data.size()},
         message.data);
    routes_.flush();
}

bool Mailbox::try_tell(Channel channel, Outgoing message) {
    const Header header{.channel = channel, .kind = Kind::whole, .size = message.data.size()};
    if (!routes_.transport_to(message.pe)
             .try_send(message.pe, Handler::mailbox, raw_bytes(header), message.data))
        return false;
    routes_.wake(message.pe);
    return true;
}

std::vector<std::byte> Mailbox::listen(Channel channel, int pe, const char* activity) {
    return take(link_to(channel, pe), activity).body;
}

bool Mailbox::has_news(Channel channel, int pe) {
    routes_.progress_on_node();
    const std::lock_guard lock(mutex_);
    const auto found = links_.find({channel, pe});
    return found != links_.end() && !found->second.arrivals.empty();
}

void Mailbox::discard(Channel channel) {
    const std::lock_guard lock(mutex_);
    links_.erase(links_.lower_bound({channel, 0}), links_.upper_bound({channel, INT32_MAX}));
}

void Mailbox::close(Channel channel) {
    {
        const std::lock_guard lock(mutex_);
        if (closed_.size() == closed_channels_remembered) closed_.pop_front();
        closed_.push_back(channel);
        const auto end = links_.upper_bound({channel, INT32_MAX});
        for (auto entry = links_.lower_bound({channel, 0}); entry != end; ++entry) {
            if (!entry->second.arrivals.empty()) on_stray_(entry->second.pe);
        }
    }
    discard(channel);
}

void Mailbox::tidy(Channel channel) {
    const std::lock_guard lock(mutex_);
    const auto end = links_.upper_bound({channel, INT32_MAX});
    for (auto entry = links_.lower_bound({channel, 0}); entry != end;) {
        const Link& link = entry->second;
        entry = link.arrivals.empty() && !link.reply ? links_.erase(entry) : std::next(entry);
    }
}

Mailbox::Counters Mailbox::counters() {
    const std::lock_guard lock(mutex_);
    return counters_;
}

Mailbox::Link& Mailbox::link_to(Channel channel, int pe) {
    const std::lock_guard lock(mutex_);
    return links_.try_emplace({channel, pe}, channel, pe).first->second;
}

Mailbox::Arrival Mailbox::take(Link& link, const char* activity) {
    Arrival arrival{};
    await(link.pe, activity, [&] {
        if (link.arrivals.empty()) return false;
        arrival = std::move(link.arrivals.front());
        link.arrivals.pop_front();
        if (!routes_.is_local(link.pe) && arrival.header.kind != Kind::filled) {
            ++counters_.messages;
            counters_.bytes += arrival.header.size;
        }
        return true;
    });
    return arrival;
}

void Mailbox::post(int pe, const Header& header, std::span<const std::byte> body) {
    routes_.send(waiter_, pe, Handler::mailbox, raw_bytes(header), body);
}

void Mailbox::deliver(int sender, std::span<const std::byte> message) {
    const auto require = [&](bool sound) {
        if (!sound) fail(Fault::broken, "PE ", sender, " has sent a malformed message");
    };
    auto body = message;
    const auto header = take_first<Header>(body);

    const std::lock_guard lock(mutex_);
    if (!links_.contains({header.channel, sender})) {
        if (header.kind == Kind::credit) return;
        if (std::ranges::count(closed_, header.channel) != 0) return on_stray_(sender);
    }
    Link& link = links_.try_emplace({header.channel, sender}, header.channel, sender).first->second;
    switch (header.kind) {
        case Kind::whole:
        case Kind::offer:
        case Kind::symmetric_offer:
        case Kind::filled:
            require(body.size() == (header.kind == Kind::whole ? header.size : 0));
            require(header.kind != Kind::symmetric_offer || routes_.is_local(sender));
            link.arrivals.push_back({header, {body.begin(), body.end()}});
            return;
        case Kind::chunk:
            if (link.unfilled.empty()) return;  // the receive has failed
            require(body.size() <= link.unfilled.size());
            copy_bytes(link.unfilled.data(), body.data(), body.size());
            link.unfilled = link.unfilled.subspan(body.size());
            return;
        case Kind::lent:
        case Kind::go:
        case Kind::done: link.reply = header; return;
        case Kind::credit:
            require(link.unreceived >= credit_batch);
            link.unreceived -= credit_batch;
            return;
    }
    require(false);
}

}  // namespace isomem
