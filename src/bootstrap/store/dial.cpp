#include "bootstrap/store/dial.hpp"

#include <poll.h>

#include <algorithm>

#include "base/deadline.hpp"
#include "base/local_socket.hpp"

namespace isomem::store {
namespace {

using namespace std::chrono_literals;
using Promise = Venue::Promise;

constexpr auto head_start = 250ms;       // of one endpoint over the next
constexpr auto longest_connecting = 4s;  // the kernel's own retries grow too far apart
constexpr Clock::duration shortest_pause = 200us;
constexpr Clock::duration longest_pause = 200ms;

void poll_until(std::span<pollfd> sockets, net::Time end) {
    const std::chrono::nanoseconds pause =
        std::clamp<Clock::duration>(std::min(end, Deadline::next_look()) - Clock::now(), 0s, 1h);
    const timespec time = to_timespec(pause);
    ppoll(sockets.data(), sockets.size(), &time, nullptr);
}

class Dialler {
public:
    Dialler(const Venue& venue, const Terms& terms)
        : venue_(venue), terms_(terms), credentials_(credentials_of(terms.hello, venue.key)) {
        for (const Endpoint& each : venue.endpoints) {
            lines_.push_back({each, Clock::now() + std::ssize(lines_) * head_start});
        }
    }

    Admission dial() {
        for (;;) {
            Line& line = find_store();
            if (const std::optional<Hello> first = introduce(line)) {
                return {std::move(line.channel), *first};
            }
            hang_up(line, "it hung up");
        }
    }

private:
    /// The calls to one endpoint.
    struct Line {
        Endpoint endpoint;
        net::Time due;  // of the next call, or of the end of connecting
        std::unique_ptr<Channel> channel = {};
        bool is_connected = false;
        bool is_hopeless = false;
        Clock::duration pause = shortest_pause;
        std::string outcome = {};
    };

    /// Returns once the store of this meeting has answered on a line.
    Line& find_store() {
        for (;;) {
            if (std::ranges::all_of(lines_, &Line::is_hopeless)) {
                fail(Fault::broken, "cannot reach PE 0 (", outcomes(), "); ", venue_.absence_cure);
            }
            if (Deadline::has_passed()) expire();
            std::vector<pollfd> sockets;
            net::Time next = net::Time::max();
            for (const Line& line : lines_) {
                const short wanted = line.is_connected ? POLLIN : POLLOUT;
                sockets.push_back({line.channel ? line.channel->socket() : -1, wanted, 0});
                if (!line.is_connected && !line.is_hopeless) next = std::min(next, line.due);
            }
            poll_until(sockets, next);
            for (std::size_t at = 0; at < lines_.size(); ++at) {
                if (attend(lines_[at], sockets[at].revents != 0)) return lines_[at];
            }
        }
    }

    bool attend(Line& line, bool is_ready) {
        if (line.is_connected) return is_ready && is_store(line);
        if (is_ready) {
            greet(line);
        } else if (!line.is_hopeless && Clock::now() >= line.due) {
            line.channel ? hang_up(line, "no answer") : call(line);
        }
        return false;
    }

    void call(Line& line) {
        const auto delay = ClosedAtFork::delay_forks();
        Descriptor socket = open_socket(line.endpoint);
        net::SocketAddress& address = line.endpoint.address;
        if (!socket ||
            (connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)) {
            return miss(line, errno);
        }
        line.channel = std::make_unique<Channel>(std::move(socket), longest_reply);
        line.due = Clock::now() + longest_connecting;
    }

    void greet(Line& line) {
        const int socket = line.channel->socket();
        int code = 0;
        socklen_t size = sizeof code;
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size);
        if (code != 0) return miss(line, code);
        if (line.endpoint.is_local() && !trusted_peer(socket)) {
            return hang_up(line, "another user listens there", true);
        }
        net::tune_connection(socket, terms_.peer_timeout);
        line.channel->send(terms_.preamble(Preamble::of_caller, venue_));
        line.is_connected = true;
    }

    bool is_store(Line& line) {
        const std::optional<Preamble> theirs = line.channel->receive_preamble();
        const bool is_final = venue_.promise != Promise::none;
        if (!theirs) {
            if (!line.channel->ending().empty()) hang_up(line, "it hung up");
        } else if (theirs->magic == Preamble::of_caller) {
            miss(line, ECONNREFUSED);  // the kernel has connected the socket to itself
        } else if (theirs->magic != Preamble::of_store) {
            hang_up(line, "something else answers there", is_final);
        } else if (theirs->tag != venue_.tag) {
            hang_up(line, "another meeting is held there", is_final);
        } else {
            require_same_terms(line, *theirs);
            return true;
        }
        return false;
    }

    void require_same_terms(const Line& line, const Preamble& theirs) const {
        if (theirs.version != protocol_version) {
            fail(Fault::mismatch, "PE 0 at ", line.endpoint.name, " speaks version ",
                 theirs.version, " of the protocol, not ", protocol_version,
                 "; link all PEs with the same Isomem");
        }
        if ((theirs.has_tls != 0) != (terms_.tls != nullptr)) {
            fail(Fault::denied, "PE 0 at ", line.endpoint.name,
                 terms_.tls ? " does not use TLS, and this PE does"
                            : " uses TLS, and this PE does not",
                 "; give TLS settings to all PEs or to none");
        }
    }

    void miss(Line& line, int code) {
        hang_up(line, std::generic_category().message(code),
                venue_.promise == Promise::listening && code != ECONNRESET);
    }

    /// Gives the first line that has not been tried its turn.
    void hang_up(Line& line, const std::string& outcome, bool is_final = false) {
        line.channel.reset();
        line.is_connected = false;
        line.is_hopeless = is_final;
        line.outcome = outcome;
        line.due = Clock::now() + line.pause;
        line.pause = std::min(line.pause * 3 / 2, longest_pause);
        const auto untried = std::ranges::find_if(
            lines_, [](const Line& each) { return !each.channel && each.outcome.empty(); });
        if (untried != lines_.end()) untried->due = Clock::now();
    }

    /// Nothing if the store hangs up, as it does when it closes or has too many callers.
    std::optional<Hello> introduce(Line& line) {
        Channel& channel = *line.channel;
        if (terms_.tls) channel.secure(terms_.tls->session(net::TlsRole::caller));
        net::Handshake handshake(credentials_, 0);
        channel.send({Kind::proof, 0, handshake.take_output()});
        std::optional<Message> reply = await_reply(line);
        if (!reply) return std::nullopt;
        if (!advance(handshake, *reply, channel)) {
            fail(Fault::denied, "PE 0 at ", line.endpoint.name, " has another key than this PE; ",
                 venue_.key_cure);
        }
        channel.send({Kind::hello, 0, std::string(bytes_of(terms_.hello))});
        reply = await_reply(line);
        if (reply && reply->kind == Kind::failed) throw failure_in(*reply);
        if (!reply || reply->kind != Kind::admitted) return std::nullopt;
        return value_in<Hello>(reply->body);
    }

    std::optional<Message> await_reply(const Line& line) {
        Channel& channel = *line.channel;
        while (!Deadline::has_passed()) {
            try {
                channel.flush();
                channel.receive();
                if (std::optional<Message> reply = channel.next()) return reply;
            } catch (const Error& error) {
                fail(error.fault(), "cannot meet PE 0 at ", line.endpoint.name, ": ", error.what());
            }
            if (!channel.ending().empty()) return std::nullopt;
            const short wanted = channel.has_backlog() ? POLLIN | POLLOUT : POLLIN;
            pollfd socket{channel.socket(), wanted, 0};
            poll_until({&socket, 1}, net::Time::max());
        }
        expire();
    }

    [[nodiscard]] std::string outcomes() const {
        std::string all;
        for (const Line& line : lines_) {
            add_to_list(all, "; ", "at ", line.endpoint.name, ": ",
                        line.is_connected || line.outcome.empty() ? "no answer" : line.outcome);
        }
        return all.empty() ? "it has no address that leads there from here" : all;
    }

    [[noreturn]] void expire() const {
        Deadline::expire(text("PE 0, which never came or has met all its PEs, another with rank ",
                              terms_.hello.rank, " among them (", outcomes(), ")"));
    }

    const Venue& venue_;
    const Terms& terms_;
    net::Credentials credentials_;
    std::vector<Line> lines_;
};

}  // namespace

Admission dial(const Venue& venue, const Terms& terms) { return Dialler(venue, terms).dial(); }

}  // namespace isomem::store
