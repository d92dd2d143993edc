#include "bootstrap/torchrun.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/local_socket.hpp"
#include "base/settings.hpp"
#include "bootstrap/meeting.hpp"
#include "bootstrap/rank_claim.hpp"
#include "bootstrap/store/client.hpp"
#include "bootstrap/store/job_key.hpp"
#include "bootstrap/store/place.hpp"
#include "launch/environment.hpp"

namespace isomem {
namespace {

using namespace store;
using launch::variable;

// Above the ports that Linux hands out by default, among which torchrun finds its own.
constexpr unsigned lowest_port = 61000;
constexpr unsigned port_count = 65536 - lowest_port;
constexpr std::size_t candidate_count = 4;

int required_number(const char* name) {
    const int number = launch::number_in(name);
    if (number < 0) {
        fail(Fault::setting, "cannot read ", name, "=", Quoted{variable(name)},
             "; leave it as torchrun sets it");
    }
    return number;
}

/// What all workers of a run agree on, and no other run on PE 0's host has at the same time. Each
/// agent counts its own restarts, and may know that host by a name of its own.
std::string run_identity() {
    return text("torchrun ", variable("MASTER_PORT"), " ", variable("TORCHELASTIC_RUN_ID"));
}

std::string attempt_identity() {
    return text(run_identity(), " ", variable("MASTER_ADDR"), " ",
                variable("TORCHELASTIC_RESTART_COUNT"));
}

std::uint64_t word_in(const net::Key& digest) {
    return value_in<std::uint64_t>(bytes_of(digest).substr(0, sizeof(std::uint64_t))).value_or(0);
}

/// The kernel vouches for the user at each end, so this needs neither a port nor a secret.
std::unique_ptr<Bootstrap> meet_on_this_host(const Terms& terms) {
    Venue venue{key_from(text(attempt_identity(), " ", geteuid()))};
    const std::string name = local_name(word_in(venue.key));
    LocalAddress address(name);
    Endpoint endpoint{{{}, address.size()}, "@" + name};
    std::memcpy(&endpoint.address.storage, address.get(), address.size());

    Listeners listeners;
    if (terms.hello.rank == 0 && !listeners.add(endpoint)) {
        fail_with_errno("PE 0 cannot listen at ", endpoint.name);
    }
    venue.listeners = listeners.numbers();
    venue.endpoints = {endpoint};
    venue.absence_cure = "give torchrun another --rdzv-id";
    return meet_at(venue, terms);
}

/// MASTER_PORT is torch's, now or later. PE 0 takes the first free one of a few others.
std::vector<std::uint16_t> candidate_ports() {
    const int taken = required_number("MASTER_PORT");
    std::vector<std::uint16_t> ports;
    for (int draw = 0; ports.size() < candidate_count; ++draw) {
        const auto port = static_cast<std::uint16_t>(
            lowest_port + word_in(key_from(text(run_identity(), " ", draw))) % port_count);
        if (port != taken) ports.push_back(port);
    }
    return ports;
}

std::unique_ptr<Bootstrap> meet_at_master(const Terms& terms, const Settings& settings) {
    Venue venue;
    set_job_key(venue, false);
    const std::string run = run_identity();
    venue.key = net::Signer(venue.key).sign(std::as_bytes(std::span(run)));
    venue.tag = word_in(key_from(run));
    venue.promise = Venue::Promise::none;

    std::string_view master = variable("MASTER_ADDR");
    if (master.starts_with('[') && master.ends_with(']'))
        master = master.substr(1, master.size() - 2);
    if (master.empty()) fail(Fault::setting, "MASTER_ADDR is empty; leave it as torchrun sets it");
    const Place place{std::string(master), 0};
    std::vector<net::Address> addresses = place.resolve();
    if (terms.hello.rank != 0) {
        for (const std::uint16_t port : candidate_ports()) {
            std::ranges::copy(endpoints_of(addresses, port), std::back_inserter(venue.endpoints));
        }
        return meet_at(venue, terms);
    }
    // Only the first agent may be told `localhost`, and the others the name of its host.
    if (!place.is_numeric()) widen_loopback(addresses, settings.net_interfaces);
    std::string tried;
    for (const std::uint16_t port : candidate_ports()) {
        if (Listeners listeners; listen_at(listeners, addresses, port)) {
            venue.listeners = listeners.numbers();
            return meet_at(venue, terms);
        }
        add_to_list(tried, ", ", port);
    }
    fail(Fault::system, "the ports ", tried, " of ", Quoted{master},
         " are all in use; give torchrun another --rdzv-id or --master-port");
}

}  // namespace

bool started_by_torchrun() {
    return std::getenv("TORCHELASTIC_RUN_ID") != nullptr && !variable("WORLD_SIZE").empty();
}

std::unique_ptr<Bootstrap> join_torchrun() {
    const int rank = required_number("RANK");
    const int size = required_number("WORLD_SIZE");
    const std::string seat = text(attempt_identity(), " ", rank);
    if (size == 1 || is_claimed_by_ancestor(seat)) return std::make_unique<Alone>();
    const Settings settings = Settings::from_environment();
    const Terms terms = Terms::of(rank, size, 0, settings.peer_timeout);
    claim_rank(seat, "torchrun");
    const bool is_one_host = variable("LOCAL_WORLD_SIZE") == variable("WORLD_SIZE");
    return is_one_host ? meet_on_this_host(terms) : meet_at_master(terms, settings);
}

}  // namespace isomem
