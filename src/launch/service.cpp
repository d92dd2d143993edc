#include "launch/service.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/local_socket.hpp"
#include "base/random.hpp"
#include "launch/process_tree.hpp"

namespace isomem::launch {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

}  // namespace

void Service::Connection::send(Packet packet) {
    unsent.push_back(std::move(packet));
    flush();
}

void Service::Connection::flush() {
    while (!unsent.empty() && (send_packet(socket.get(), unsent.front()) || errno != EAGAIN)) {
        unsent.pop_front();
    }
}

Service::Service(int pes)
    : name_(local_name(random_word())),
      listener_(
          Descriptor::checked(socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0), "make a socket")),
      ranks_(static_cast<std::size_t>(pes)) {
    LocalAddress address(name_);
    if (bind(listener_.get(), address.get(), address.size()) != 0 ||
        listen(listener_.get(), max_pes) != 0) {
        fail_with_errno("cannot listen for the PEs");
    }
}

std::vector<pollfd> Service::awaited() const {
    std::vector<pollfd> watched;
    watched.reserve(connections_.size() + 1);
    for (const Connection& each : connections_) {
        const short events = each.unsent.empty() ? POLLIN : POLLIN | POLLOUT;
        watched.push_back({each.garbled ? -1 : each.socket.get(), events, 0});
    }
    watched.push_back({listener_.get(), POLLIN, 0});
    return watched;
}

void Service::serve() {
    accept_connections();
    std::vector<pollfd> watched = awaited();
    wait_for_any(watched, Clock::now());
    // Oldest first, so that a program's end is seen before the hello of the next on its rank.
    auto polled = watched.begin();
    for (Connection& connection : connections_) {
        connection.flush();
        if (((polled++)->revents & ~POLLOUT) != 0) read_packets(connection);
    }
    connections_.remove_if([](const Connection& connection) { return !connection.socket; });
}

void Service::note_ended(int pe) {
    ranks_.at(pe).ended = true;
    check_for_absentee();
}

void Service::dismiss(std::optional<int> exit_status) {
    dismissal_ = exit_status ? Packet{Verb::stop, *exit_status} : Packet{Verb::fail};
    for (Connection& each : connections_) {
        if (each.pe && !each.ends_itself) each.send(*dismissal_);
    }
}

void Service::inquire() {
    std::vector<int> outside;
    Connection* asked = nullptr;
    for (std::size_t pe = 0; pe < ranks_.size(); ++pe) {
        Connection* const connection = ranks_[pe].connection;
        if (connection == nullptr) outside.push_back(static_cast<int>(pe));
        if (connection != nullptr && asked == nullptr && !is_stopped(connection->process))
            asked = connection;
    }
    if (!outside.empty()) {
        reports_ += text("oshrun: ", list_of_pes(outside), outside.size() == 1 ? " has" : " have",
                         " not called shmem_init yet, or finalized\n");
    } else if (asked == nullptr) {
        reports_ += "oshrun: all PEs are stopped\n";
    } else {
        asked->send({Verb::inquire});
    }
}

Ending Service::left_without_finalizing(int pe) {
    return ending_with(
        EXIT_FAILURE, "PE ", pe,
        " left the job without finalizing; call shmem_finalize before _exit or exec");
}

void Service::accept_connections() {
    while (true) {
        const int accepted = accept4(listener_.get(), nullptr, nullptr, socket_flags);
        if (accepted < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
        Descriptor socket = Descriptor::checked(accepted, "accept a PE's connection");
        if (const auto peer = trusted_peer(socket.get())) {
            connections_.push_back({std::move(socket), *peer});
        }
    }
}

void Service::read_packets(Connection& connection) {
    try {
        while (auto packet = receive_packet(connection.socket.get())) {
            handle(connection, std::move(*packet));
            if (!is_ready(connection.socket.get(), POLLIN)) return;
        }
    } catch (const Error& error) {
        connection.garbled = true;
        return request(ending_with(EXIT_FAILURE, error.what()));
    }
    if (connection.pe && !loss_) loss_ = {*connection.pe, Clock::now()};
    release_rank(connection);
    connection.socket = {};
}

void Service::handle(Connection& connection, Packet packet) {
    if (packet.verb == Verb::abort) {  // needs no rank: a call before init is a mistake too
        request({EXIT_FAILURE, "isomem: " + packet.body});
    } else if (packet.verb == Verb::report) {
        reports_ += text("isomem: ", packet.body, "\n");
    } else if (packet.verb == Verb::exit) {
        connection.ends_itself = true;
        request({packet.number}, /*orderly=*/true);
    } else if (packet.verb == Verb::goodbye && connection.pe) {
        ranks_.at(*connection.pe).stage = Stage::finalized;
        release_rank(connection);
        connection.send({Verb::farewell});
    } else if (packet.verb == Verb::fetch && connection.pe) {
        send_values(connection, packet);
    } else if (dismissal_) {
        connection.send(*dismissal_);
    } else if (packet.verb == Verb::hello && !connection.pe) {
        connection.send(greet(connection, packet.number));
    } else if (packet.verb == Verb::share && connection.pe &&
               packet.body.size() <= max_contribution) {
        contribute(*connection.pe, std::move(packet));
    } else {
        fail(Fault::mismatch, "process ", connection.process,
             " sent a packet that the launcher's protocol does not allow");
    }
}

Packet Service::greet(Connection& connection, int pe) {
    if (pe < 0 || static_cast<std::size_t>(pe) >= ranks_.size()) {
        return {Verb::refused, 0,
                text("there is no PE ", pe, " in a job of ", ranks_.size(),
                     "; leave ISOMEM_PE as oshrun sets it")};
    }
    Rank& rank = ranks_.at(pe);
    if (rank.holder != 0 && descends_from(connection.process, rank.holder)) return {Verb::alone};
    if (rank.connection != nullptr) {
        return {Verb::refused, 0,
                text("process ", rank.holder, " is already PE ", pe,
                     "; run one program at a time on each PE, or unset ISOMEM_LAUNCHER to run "
                     "another by itself")};
    }
    if (rank.stage == Stage::started) {
        request(left_without_finalizing(pe));
        return {Verb::fail};
    }
    rank.stage = Stage::started;
    rank.connection = &connection;
    rank.holder = connection.process;
    connection.pe = pe;
    return {Verb::welcome};
}

void Service::contribute(int pe, Packet share) {
    const auto round = static_cast<std::size_t>(share.number);
    if (ranks_.at(pe).contribution || round > rounds_.size()) {
        fail(Fault::mismatch, "PE ", pe, " shared a value out of turn");
    }
    const std::size_t size = share.body.size();
    ranks_.at(pe).contribution = std::move(share.body);
    if (++contributions_ < ranks_.size()) return check_for_absentee();

    contributions_ = 0;
    rounds_.resize(round);  // a new start counts from 0, and by now no PE is left in the old one
    std::string& values = rounds_.emplace_back();
    for (std::size_t other = 0; other < ranks_.size(); ++other) {
        const std::string part = ranks_[other].contribution.value_or("");
        ranks_[other].contribution.reset();
        if (part.size() != size) {
            return request(ending_with(EXIT_FAILURE, "PE ", pe, " gave ", size,
                                       " bytes to an exchange in which PE ", other, " gave ",
                                       part.size(), "; link every PE with the same Isomem"));
        }
        values += part;
    }
    for (const Rank& rank : ranks_) {
        if (rank.connection != nullptr) rank.connection->send({Verb::shared});
    }
}

void Service::send_values(Connection& connection, const Packet& fetch) {
    const auto round = static_cast<std::size_t>(fetch.number);
    std::string values;
    for (std::size_t at = 0; at + sizeof(int) <= fetch.body.size(); at += sizeof(int)) {
        unsigned pe = 0;
        std::memcpy(&pe, &fetch.body[at], sizeof pe);
        if (round >= rounds_.size() || pe >= ranks_.size()) {
            fail(Fault::mismatch, "process ", connection.process,
                 " asked for a value that no PE has shared");
        }
        const std::size_t each = rounds_[round].size() / ranks_.size();
        values.append(rounds_[round], pe * each, each);
    }
    std::size_t at = 0;
    do {
        const auto to_come = static_cast<int>((std::max(values.size() - at, 1UL) - 1) / max_body);
        connection.send({Verb::values, to_come, values.substr(at, max_body)});
        at += max_body;
    } while (at < values.size());
}

void Service::check_for_absentee() {
    const auto absentee = std::ranges::find_if(ranks_, &Rank::ended);
    if (contributions_ == 0 || absentee == ranks_.end()) return;
    request(ending_with(EXIT_FAILURE, "PE ", absentee - ranks_.begin(),
                        " ended without calling shmem_init",
                        absentee->stage == Stage::finalized ? " again" : "",
                        ", while other PEs wait for it there"));
}

void Service::release_rank(Connection& connection) {
    if (connection.pe) ranks_.at(*connection.pe).connection = nullptr;
    connection.pe.reset();
}

void Service::request(Ending ending, bool orderly) {
    if (!request_) request_ = {std::move(ending), orderly};
}

}  // namespace isomem::launch
