#include "bootstrap/meeting.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "bootstrap/store/client.hpp"
#include "bootstrap/store/job_key.hpp"
#include "bootstrap/store/place.hpp"
#include "bootstrap/store/unique_id.hpp"

namespace isomem {
namespace {

using namespace store;

Terms terms_of(const Meeting& meeting) {
    Terms terms = Terms::of(meeting.rank, meeting.size, meeting.heap_size, meeting.peer_timeout);
    if (meeting.tls) terms.tls = std::make_shared<net::TlsContext>(*meeting.tls);
    return terms;
}

std::unique_ptr<Bootstrap> meet_by(const UniqueId& id, const Meeting& meeting) {
    const Terms terms = terms_of(meeting);
    Venue venue = venue_in(id);
    if (meeting.rank != 0) return meet_at(venue, terms);
    ListenerLoan loan(id);
    venue.listeners = loan.numbers();
    std::unique_ptr<Bootstrap> bootstrap = meet_at(venue, terms);
    loan.spend();
    return bootstrap;
}

std::unique_ptr<Bootstrap> meet_on_socket(const Meeting::AtAddress& at, Venue venue,
                                          const Terms& terms) {
    const BorrowedSocket socket(at.socket);
    if (!at.address.empty() && Place::parse(at.address).port != socket.port()) {
        fail(Fault::misuse, "descriptor ", at.socket, " is bound to port ", socket.port(),
             ", not to that of ", Quoted{at.address}, "; give all PEs the socket's address");
    }
    venue.listeners = {at.socket};
    return meet_at(venue, terms);
}

std::unique_ptr<Bootstrap> meet_by(const Meeting::AtAddress& at, const Meeting& meeting) {
    const Terms terms = terms_of(meeting);
    Venue venue;
    set_job_key(venue, meeting.tls.has_value());
    if (meeting.rank == 0 && at.socket >= 0) return meet_on_socket(at, venue, terms);

    const Place place = Place::parse(at.address);
    std::vector<net::Address> addresses = place.resolve();
    Listeners listeners;
    if (meeting.rank == 0) {
        if (!place.is_literal()) widen_loopback(addresses, meeting.interfaces);
        if (!listen_at(listeners, addresses, place.port)) {
            fail(Fault::system, "port ", place.port, " of ", Quoted{place.host},
                 " is in use, by another program or because rank 0 is taken twice; choose another");
        }
    }
    venue.listeners = listeners.numbers();
    venue.endpoints = endpoints_of(addresses, place.port);
    venue.absence_cure = "choose a port that is free on PE 0's host";
    return meet_at(venue, terms);
}

template <typename Value>
std::vector<Value> gather(const Meeting::AllGather& all_gather, const Value& own, int size) {
    static_assert(std::has_unique_object_representations_v<Value>);
    std::vector<Value> all(static_cast<std::size_t>(size));
    all_gather(raw_bytes(own), std::as_writable_bytes(std::span(all)));
    return all;
}

// What each PE gives to the first call of the callback, and to the second.
struct Seat {
    std::uint64_t machine;
    std::int64_t rank;
};
struct Offer {
    std::uint32_t has_failed;
    Fault fault;
    UniqueId id_or_sentence;
};

Offer offer_of(const Error& failure) {
    Offer offer{1, failure.fault(), {}};
    std::string_view(failure.what())
        .copy(reinterpret_cast<char*>(offer.id_or_sentence.data()), sizeof(UniqueId) - 1);
    return offer;
}

/// Every PE makes both calls of the callback whatever has gone wrong, and then all fail alike.
std::unique_ptr<Bootstrap> meet_by(const Meeting::AllGather& all_gather, const Meeting& meeting) {
    if (meeting.size < 1 || meeting.size > most_pes) terms_of(meeting);  // which says so

    std::optional<Error> failure;
    const auto unless_failed = [&](auto step) {
        try {
            if (!failure) step();
        } catch (const Error& error) {
            failure = error;
        }
    };
    Terms terms{};
    unless_failed([&] { terms = terms_of(meeting); });
    const std::vector seats =
        gather(all_gather, Seat{terms.hello.machine, meeting.rank}, meeting.size);

    Offer offer{};
    Listeners listeners;
    unless_failed([&] {
        for (int place = 0; place < meeting.size; ++place) {
            if (seats[place].rank == place) continue;
            fail(Fault::misuse, "the PE in place ", place, " of the all-gather gave rank ",
                 seats[place].rank, "; give each PE its place as its rank");
        }
        if (meeting.rank != 0) return;
        const bool is_one_machine =
            std::ranges::count(seats, terms.hello.machine, &Seat::machine) == meeting.size;
        std::vector made = listen_for_id(meeting.interfaces, is_one_machine);
        offer.id_or_sentence = id_of(made);
        for (net::Listener& each : made) listeners.add(std::move(each.socket));
    });
    if (failure) offer = offer_of(*failure);
    const std::vector offers = gather(all_gather, offer, meeting.size);
    if (failure) throw Error(*failure);
    if (const auto bad = std::ranges::find(offers, 1U, &Offer::has_failed); bad != offers.end()) {
        const auto sentence =
            std::bit_cast<std::array<char, sizeof(UniqueId)>>(bad->id_or_sentence);
        fail(bad->fault, "PE ", bad - offers.begin(), " failed: ", text_in(sentence));
    }
    Venue venue = venue_in(offers.front().id_or_sentence);
    venue.listeners = listeners.numbers();
    return meet_at(venue, terms);
}

}  // namespace

UniqueId make_unique_id(const std::vector<std::string>& interfaces) {
    std::vector listeners = listen_for_id(interfaces, false);
    const UniqueId id = id_of(listeners);
    keep_listeners(id, std::move(listeners));
    return id;
}

void call_off(const Meeting::AllGather& all_gather, int rank, int size, const Error& cause) {
    if (size < 1 || size > most_pes) return;
    gather(all_gather, Seat{0, rank}, size);
    gather(all_gather, offer_of(cause), size);
}

std::unique_ptr<Bootstrap> meet(const Meeting& meeting) {
    if (meeting.has_begun != nullptr) *meeting.has_begun = true;
    return std::visit([&](const auto& way) { return meet_by(way, meeting); }, meeting.way);
}

}  // namespace isomem
