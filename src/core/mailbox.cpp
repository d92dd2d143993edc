#include "core/mailbox.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace isomem {
namespace {

constexpr std::size_t short_limit_of_programs = 4 * kib;
constexpr std::size_t window = 128;  // short messages that may be unreceived
constexpr std::size_t credit_batch = 32;
constexpr std::size_t closed_channels_remembered = 1024;
constexpr std::size_t chunk_size = 7 * kib;  // several fit a transport's queue

}  // namespace

template <typename Ready>
void Mailbox::await(int pe, const char* activity, Ready ready) {
    routes_.flush();
    waiter_.until(
        [&] {
            routes_.progress_on_node();
            const std::lock_guard lock(mutex_);
            return ready();
        },
        activity != nullptr ? Awaited{&own_bell_, pe, activity} : Awaited{&own_bell_});
}

/// The sender's side of one message, in three stages. However it ends, the buffer is then free.
class Mailbox::Sending {
public:
    Sending(Mailbox& mailbox, Link& link, std::span<const std::byte> data, bool is_short)
        : mailbox_(mailbox), link_(link), data_(data), is_short_(is_short) {
        const Routes& routes = mailbox.routes_;
        Header header{.channel = link.channel, .kind = Kind::offer, .size = data.size()};
        if (is_short) {
            header.kind = Kind::whole;
        } else if (const auto place = routes.find_mapped(data.data(), data.size(), Access::read);
                   place && routes.is_local(link.pe)) {
            header = {link.channel, Kind::symmetric_offer, place->region, place->offset,
                      data.size()};
        }
        mailbox.post(link.pe, header, is_short ? data : data.first(0));
    }

    Sending(const Sending&) = delete;
    Sending& operator=(const Sending&) = delete;

    ~Sending() {
        if (!put_.is_locally_complete) mailbox_.routes_.transport_to(link_.pe).cancel(link_.pe);
    }

    void send_data(const char* activity) {
        if (is_short_) return;
        Header reply{};
        mailbox_.await(link_.pe, activity, [&] {
            // For a buffer of another size, the receiver fails when it sees our offer.
            if (!link_.reply || link_.reply->size != data_.size()) return false;
            reply = *std::exchange(link_.reply, std::nullopt);
            return true;
        });
        if (reply.kind == Kind::lent) {
            Transport& transport = mailbox_.routes_.transport_to(link_.pe);
            put_ = transport.put({link_.pe, {reply.region, 0}}, data_.data(), {data_.size()}, {});
            transport.fence(link_.pe);
            mailbox_.post(link_.pe, {link_.channel, Kind::filled});
            transport.hurry(link_.pe, put_.ticket, Completion::local);
        }
        for (std::size_t done = 0; reply.kind == Kind::go && done < data_.size();
             done += chunk_size) {
            mailbox_.post(link_.pe, {link_.channel, Kind::chunk},
                          data_.subspan(done, std::min(chunk_size, data_.size() - done)));
        }
    }

    void finish() {
        if (put_.is_locally_complete) return;
        Transport& transport = mailbox_.routes_.transport_to(link_.pe);
        mailbox_.waiter_.until(
            [&] { return transport.is_done(link_.pe, put_.ticket, Completion::local); });
        put_.is_locally_complete = true;
    }

private:
    Mailbox& mailbox_;
    Link& link_;
    std::span<const std::byte> data_;
    bool is_short_;
    Receipt put_;
};

/// The receiver's side, likewise.
class Mailbox::Receiving {
public:
    Receiving(Mailbox& mailbox, Link& link, std::span<std::byte> data)
        : mailbox_(mailbox), link_(link), data_(data) {}
    Receiving(const Receiving&) = delete;
    Receiving& operator=(const Receiving&) = delete;

    ~Receiving() {
        if (lent_) mailbox_.routes_.transport_to(link_.pe).withdraw(*lent_);
        if (wants_chunks_) set_unfilled({});
    }

    void lend_buffer() {
        lent_ = mailbox_.routes_.transport_to(link_.pe).lend(data_);
        if (lent_) answer(Kind::lent);
    }

    void meet_offer(const char* activity) {
        const Arrival arrival = mailbox_.take(link_, activity);
        const Header& offer = arrival.header;
        if (offer.size != data_.size()) {
            fail(Fault::mismatch, "this PE expects ", data_.size(), " bytes, but PE ", link_.pe,
                 " sent ", offer.size, "; both must give the same size");
        }
        if (offer.kind == Kind::whole) {
            copy_bytes(data_.data(), arrival.body.data(), data_.size());
        } else if (offer.kind == Kind::symmetric_offer) {
            const Remote source{link_.pe, {offer.region, offer.offset}};
            copy_bytes(data_.data(), mailbox_.routes_.mapped(source), data_.size());
            answer(Kind::done);
        } else if (!lent_) {
            wants_chunks_ = true;
            set_unfilled(data_);
            answer(Kind::go);
        }
    }

    void finish() {
        if (lent_) mailbox_.take(link_, nullptr);
        if (wants_chunks_)
            mailbox_.await(link_.pe, nullptr, [&] { return link_.unfilled.empty(); });
    }

private:
    void answer(Kind kind) {
        mailbox_.post(link_.pe, {link_.channel, kind, lent_.value_or(0), 0, data_.size()});
    }

    void set_unfilled(std::span<std::byte> buffer) {
        const std::lock_guard lock(mailbox_.mutex_);
        link_.unfilled = buffer;
    }

    Mailbox& mailbox_;
    Link& link_;
    std::span<std::byte> data_;
    std::optional<RegionId> lent_;
    bool wants_chunks_ = false;
};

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
    if (message.data.size() <= short_limit_of_programs) {
        await(message.pe, "a send, with many messages unreceived",
              [&] { return link.unreceived < window && ++link.unreceived != 0; });
    }
    transfer(channel, {&message, 1}, {}, short_limit_of_programs, "a send of more than 4 KiB");
}

void Mailbox::receive(Channel channel, Incoming message) {
    Link& link = link_to(channel, message.pe);
    const std::lock_guard one_receiver(link.receiving);
    transfer(channel, {}, {&message, 1}, short_limit_of_programs, "a receive");
    if (message.data.size() <= short_limit_of_programs && ++link.uncredited % credit_batch == 0) {
        post(message.pe, {channel, Kind::credit});
    }
}

void Mailbox::exchange(Channel channel, std::span<const Outgoing> sends,
                       std::span<const Incoming> receives, const char* activity) {
    transfer(channel, sends, receives, short_limit, activity);
}

// Each stage waits only for earlier stages of the peers, so no pattern of messages can deadlock.
void Mailbox::transfer(Channel channel, std::span<const Outgoing> sends,
                       std::span<const Incoming> receives, std::size_t most_at_once,
                       const char* activity) {
    std::list<Receiving> incoming;
    std::list<Sending> outgoing;
    for (const auto& [pe, data] : receives) {
        incoming.emplace_back(*this, link_to(channel, pe), data);
        if (data.size() > most_at_once) incoming.back().lend_buffer();
    }
    for (const auto& [pe, data] : sends) {
        outgoing.emplace_back(*this, link_to(channel, pe), data, data.size() <= most_at_once);
    }
    for (Receiving& each : incoming) each.meet_offer(activity);
    for (Sending& each : outgoing) each.send_data(activity);
    routes_.flush();
    for (Receiving& each : incoming) each.finish();
    for (Sending& each : outgoing) each.finish();
}

void Mailbox::tell(Channel channel, Outgoing message) {
    post(message.pe, {.channel = channel, .kind = Kind::whole, .size = message.data.size()},
         message.data);
    routes_.flush();
}

std::vector<std::byte> Mailbox::listen(Channel channel, int pe, const char* activity) {
    return take(link_to(channel, pe), activity).body;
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
    Transport& transport = routes_.transport_to(pe);
    waiter_.until([&] {
        if (transport.try_send(pe, Handler::mailbox, std::as_bytes(std::span(&header, 1)), body)) {
            return true;
        }
        routes_.progress_on_node();  // the peer may be waiting for room in our queue
        return false;
    });
    routes_.wake(pe);
}

void Mailbox::deliver(int sender, std::span<const std::byte> message) {
    const auto require = [&](bool sound) {
        if (!sound) fail(Fault::broken, "PE ", sender, " has sent a malformed message");
    };
    Header header{};
    require(message.size() >= sizeof header);
    std::memcpy(&header, message.data(), sizeof header);
    const auto body = message.subspan(sizeof header);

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
