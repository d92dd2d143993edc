#include "collective/mailbox.hpp"

#include <cstring>
#include <utility>

#include "base/arguments.hpp"

namespace isomem {
namespace {

constexpr std::size_t short_limit = 4 * kib;
constexpr std::size_t window = 128;  // short messages that may be unreceived
constexpr std::size_t credit_batch = 32;

}  // namespace

Mailbox::Mailbox(Runtime& runtime) : runtime_(runtime) {
    runtime.routes.set_handler(Handler::mailbox,
                               [this](int sender, auto message) { deliver(sender, message); });
}

Mailbox::Link& Mailbox::link_to(std::uint64_t team, int pe) {
    const std::lock_guard lock(mutex_);
    return links_[{team, pe}];
}

void Mailbox::forget(const Team& team) {
    const std::lock_guard lock(mutex_);
    links_.erase(links_.lower_bound({team.id(), 0}), links_.lower_bound({team.id() + 1, 0}));
}

template <typename Ready>
void Mailbox::await(int pe, const char* activity, Ready ready) {
    runtime_.waiter.until(
        [&] {
            runtime_.routes.progress();
            const std::lock_guard lock(mutex_);
            return ready();
        },
        {&runtime_.bell_of(runtime_.rank), pe, activity});
}

void Mailbox::post(int pe, const Header& header, std::span<const std::byte> body) {
    Transport& transport = runtime_.routes.transport_to(pe);
    runtime_.waiter.until([&] {
        if (transport.try_send(pe, Handler::mailbox, std::as_bytes(std::span(&header, 1)), body)) {
            return true;
        }
        transport.progress();  // the peer may be waiting for room in our queue
        return false;
    });
    runtime_.bell_of(pe).ring();
}

void Mailbox::deliver(int sender, std::span<const std::byte> message) {
    Header header{};
    std::memcpy(&header, message.data(), sizeof header);
    const auto body = message.subspan(sizeof header);
    const std::lock_guard lock(mutex_);
    if (header.kind == Kind::credit && !links_.contains({header.team, sender})) return;
    Link& link = links_[{header.team, sender}];
    switch (header.kind) {
        case Kind::chunk:
            copy_bytes(link.unfilled.data(), body.data(), body.size());
            link.unfilled = link.unfilled.subspan(body.size());
            break;
        case Kind::go:
        case Kind::done: link.reply = header.kind; break;
        case Kind::credit: link.unreceived -= credit_batch; break;
        default: link.arrivals.push_back({header, {body.begin(), body.end()}});
    }
}

void Mailbox::send(const Team& team, const void* source, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    require_buffer(source, bytes, "source");
    runtime_.health.check();
    std::span message(static_cast<const std::byte*>(source), bytes);
    Link& link = link_to(team.id(), pe);
    const std::lock_guard one_sender(link.sending);

    if (bytes <= short_limit) {
        await(pe, "a send, with many messages unreceived",
              [&] { return link.unreceived < window && ++link.unreceived != 0; });
        return post(pe, {team.id(), Kind::whole, bytes}, message);
    }
    const auto place = runtime_.routes.find_mapped(source, bytes, Access::read);
    post(pe, place ? Header{team.id(), Kind::symmetric_offer, bytes, place->region, place->offset}
                   : Header{team.id(), Kind::offer, bytes});
    std::optional<Kind> reply;
    await(pe, "a send of more than 4 KiB", [&] {
        reply = std::exchange(link.reply, std::nullopt);
        return reply.has_value();
    });
    while (reply == Kind::go && !message.empty()) {
        const std::size_t size = std::min(message.size(), Transport::max_message - sizeof(Header));
        post(pe, {team.id(), Kind::chunk}, message.first(size));
        message = message.subspan(size);
    }
}

void Mailbox::receive(const Team& team, void* dest, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    require_buffer(dest, bytes, "dest");
    runtime_.health.check();
    Link& link = link_to(team.id(), pe);
    const std::lock_guard one_receiver(link.receiving);

    Arrival arrival{};
    await(pe, "a receive", [&] {
        if (link.arrivals.empty()) return false;
        arrival = std::move(link.arrivals.front());
        link.arrivals.pop_front();
        return true;
    });
    if (arrival.header.size != bytes) {
        fail(Fault::mismatch, "this PE expects ", bytes, " bytes, but PE ", pe, " sent ",
             arrival.header.size, "; both must give the same size");
    }
    if (arrival.header.kind != Kind::whole) {
        return fetch(link, pe, arrival.header, {static_cast<std::byte*>(dest), bytes});
    }
    copy_bytes(dest, arrival.body.data(), bytes);
    if (++link.uncredited % credit_batch == 0) post(pe, {team.id(), Kind::credit});
}

void Mailbox::fetch(Link& link, int pe, const Header& offer, std::span<std::byte> dest) {
    if (offer.kind == Kind::symmetric_offer) {
        const Remote source{pe, {static_cast<RegionId>(offer.region), offer.offset}};
        copy_bytes(dest.data(), runtime_.routes.mapped(source), dest.size());
        return post(pe, {offer.team, Kind::done});
    }
    {
        const std::lock_guard lock(mutex_);
        link.unfilled = dest;
    }
    post(pe, {offer.team, Kind::go});
    await(-1, "a receive", [&] { return link.unfilled.empty(); });
}

}  // namespace isomem
