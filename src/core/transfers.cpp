#include "core/transfers.hpp"

#include <utility>

namespace isomem {
namespace {

constexpr std::size_t chunk_size = 7 * kib;  // several fit a transport's queue

}  // namespace

/// The sender's side of one message, in three stages.
class Transfers::Sending {
public:
    Sending(Mailbox& mailbox, Link& link, std::span<const std::byte> data, bool is_short)
        : mailbox_(mailbox), link_(link), data_(data), has_sent_data_(is_short) {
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

    /// Without a wait, which would send the offer by itself, where it can leave with the data.
    void send_data_if_asked() {
        if (has_sent_data_) return;
        std::unique_lock lock(mailbox_.mutex_);
        const std::optional<Header> reply = take_reply();
        lock.unlock();
        if (reply) act_on(*reply);
    }

    void send_data(const char* activity) {
        if (has_sent_data_) return;
        std::optional<Header> reply;
        mailbox_.await(link_.pe, activity, [&] { return (reply = take_reply()).has_value(); });
        act_on(reply.value_or(Header{}));
    }

    void finish() {
        if (put_.is_locally_complete) return;
        Transport& transport = mailbox_.routes_.transport_to(link_.pe);
        mailbox_.waiter_.until(
            [&] { return transport.is_done(link_.pe, put_.ticket, Completion::local); });
        put_.is_locally_complete = true;
    }

private:
    /// For a buffer of another size, the receiver fails when it sees our offer.
    std::optional<Header> take_reply() {
        if (!link_.reply || link_.reply->size != data_.size()) return std::nullopt;
        return std::exchange(link_.reply, std::nullopt);
    }

    void act_on(const Header& reply) {
        has_sent_data_ = true;
        if (reply.kind == Kind::lent) {
            Transport& transport = mailbox_.routes_.transport_to(link_.pe);
            put_ = transport.put({link_.pe, {reply.region, reply.offset}}, data_.data(),
                                 {data_.size()}, {});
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

    Mailbox& mailbox_;
    Link& link_;
    std::span<const std::byte> data_;
    bool has_sent_data_;
    Receipt put_;
};

/// The receiver's side, likewise.
class Transfers::Receiving {
public:
    Receiving(Mailbox& mailbox, Link& link, std::span<std::byte> data)
        : mailbox_(mailbox), link_(link), data_(data) {}
    Receiving(const Receiving&) = delete;
    Receiving& operator=(const Receiving&) = delete;

    ~Receiving() {
        Transport& transport = mailbox_.routes_.transport_to(link_.pe);
        if (lent_) transport.withdraw(lent_->region);
        if (lent_ && lent_->region < region_limit && !is_filled_) transport.shut_out(link_.pe);
        if (wants_chunks_) set_unfilled({});
    }

    void lend_buffer() {
        lent_ = mailbox_.routes_.transport_to(link_.pe).lend(data_);
        if (lent_) answer(Kind::lent);
    }

    void meet_offer(const char* activity) {
        const Mailbox::Arrival arrival = mailbox_.take(link_, activity);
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
        is_filled_ = true;
        if (wants_chunks_)
            mailbox_.await(link_.pe, nullptr, [&] { return link_.unfilled.empty(); });
    }

private:
    void answer(Kind kind) {
        const Place place = lent_.value_or(Place{});
        mailbox_.post(link_.pe, {link_.channel, kind, place.region, place.offset, data_.size()});
    }

    void set_unfilled(std::span<std::byte> buffer) {
        const std::lock_guard lock(mailbox_.mutex_);
        link_.unfilled = buffer;
    }

    Mailbox& mailbox_;
    Link& link_;
    std::span<std::byte> data_;
    std::optional<Place> lent_;
    bool is_filled_ = false;
    bool wants_chunks_ = false;
};

Transfers::Transfers(Mailbox& mailbox, Channel channel, std::size_t short_limit,
                     const char* activity)
    : mailbox_(mailbox), channel_(channel), short_limit_(short_limit), activity_(activity) {}

Transfers::~Transfers() = default;

void Transfers::send(Mailbox::Outgoing message) {
    outgoing_.emplace_back(mailbox_, mailbox_.link_to(channel_, message.pe), message.data,
                           message.data.size() <= short_limit_);
}

void Transfers::receive(Mailbox::Incoming message) {
    incoming_.emplace_back(mailbox_, mailbox_.link_to(channel_, message.pe), message.data);
    if (message.data.size() > short_limit_) incoming_.back().lend_buffer();
}

// Each stage waits only for earlier stages of the peers, so no pattern of messages can deadlock.
void Transfers::complete() {
    for (Sending& each : outgoing_) each.send_data_if_asked();
    for (Receiving& each : incoming_) each.meet_offer(activity_);
    for (Sending& each : outgoing_) each.send_data(activity_);
    mailbox_.routes_.flush();
    for (Receiving& each : incoming_) each.finish();
    for (Sending& each : outgoing_) each.finish();
    incoming_.clear();
    outgoing_.clear();
}

}  // namespace isomem
