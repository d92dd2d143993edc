#include "transport/tcp/engine.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "transport/wire/parting.hpp"

namespace isomem::tcp {
namespace {

using namespace std::chrono_literals;
using State = Link::State;
constexpr auto relaxed = std::memory_order_relaxed;

/// Up to this many, reading each socket is cheaper than asking first which to read.
constexpr std::size_t most_read_blindly = 2;

}  // namespace

Engine::Engine(const NetworkOptions& options, const Exposure& exposure,
               const net::Credentials& credentials, std::vector<net::Listener> listeners)
    : bootstrap_(options.bootstrap),
      arrivals_(options.arrivals),
      on_loss_(options.on_loss),
      timeout_(options.settings.peer_timeout),
      exposure_(exposure),
      program_(credentials.own.program),
      links_(credentials.job_size),
      switchboard_(
          credentials, std::move(listeners), timeout_,
          {std::bind_front(&Engine::connected, this), std::bind_front(&Engine::unreachable, this)}),
      duty_(events_.descriptor(), switchboard_.descriptor()),
      thread_(start_helper("tcp", [this] { run(); })) {}

Engine::~Engine() {
    {
        const Turn turn(*this);
        is_stopping_ = true;
        duty_.wake();
    }
    thread_.join();
}

Link& Engine::add(const net::Identity& peer, std::vector<net::Address> addresses) {
    if (Link* const known = links_.find(peer.rank)) return *known;
    auto link = std::make_unique<Link>(peer, peer.program == program_, exposure_, events_);
    link->addresses = std::move(addresses);
    return links_.add(std::move(link));
}

void Engine::connected(const net::Identity& peer, Descriptor socket) {
    Link& link = add(peer, {});
    if (link.is_reported) return;
    set_links_in_events(true);
    link.open(std::move(socket));
    opened_.push_back(&link);
    if (is_finishing_) link.say_goodbye();
    push(link);
}

void Engine::unreachable(int pe, const Error& why) {
    Link& link = *links_.find(pe);
    if (is_finishing_) return link.close();  // it needed nothing more from us, and has gone
    lose(link, {why.fault(), text("cannot connect to ", link.name(), " (", why.what(),
                                  "); if it is running, check the firewall and ISOMEM_NET_IFACE")});
}

void Engine::lose(Link& link, const Error& loss) {
    link.close();
    has_lost_any_ = true;
    if (!std::exchange(link.is_reported, true)) losses_.push_back(loss);
}

void Engine::unlock_and_report() noexcept {
    const std::vector<Error> losses = std::exchange(losses_, {});
    mutex_.unlock();
    for (const Error& loss : losses) on_loss_(loss);
    arrivals_.ring();
}

void Engine::hold(Link& link) {
    link.is_held = true;
    held_.push_back(&link);
    holds_any_.store(true, relaxed);
}

void Engine::submit_now(Link& link) {
    duty_.note_activity();
    send(link);
}

void Engine::send(Link& link) {
    if (link.state() == State::unused) {
        link.note_calling();
        switchboard_.call(link.peer().rank, std::move(link.addresses));
    } else if (link.state() == State::closed) {
        if (link.is_reported || is_finishing_ || !link.requester().awaits_answer()) return;
        lose(link, {Fault::broken, text(link.name(), " has finalized already")});
    } else if (!link.is_blocked()) {
        push(link);
    }
}

void Engine::push(Link& link) {
    try {
        link.send();
    } catch (const std::exception&) {
        return lose(link, exception_being_handled());
    }
    if (std::exchange(link.is_watched, true)) return;
    watched_.push_back(&link);
    watches_any_.store(true, relaxed);
}

void Engine::send_held() {
    for (Link* const link : held_) {
        link->is_held = false;
        send(*link);
    }
    held_.clear();
    holds_any_.store(false, relaxed);
}

void Engine::serve(Link& link, bool may_send) {
    bool has_moved = false;
    try {
        has_moved = link.receive();
    } catch (const std::exception&) {
        return lose(link, exception_being_handled());
    }
    if (link.is_blocked() ? may_send : link.has_answers()) {
        const std::uint64_t backlog = link.backlog();
        push(link);
        has_moved = has_moved || link.backlog() != backlog;
    }
    if (!has_moved) return;
    traffic_.store(traffic() + 1, relaxed);
    arrivals_.ring();
}

void Engine::serve_links() {
    if (opened_.size() <= most_read_blindly) {
        for (Link* const link : opened_) serve(*link, true);
        return;
    }
    std::array<epoll_event, 32> room;
    for (const epoll_event& event : events_.ready(room)) {
        serve(*static_cast<Link*>(event.data.ptr), (event.events & EPOLLOUT) != 0);
    }
}

// A socket in an event set makes each arrival slower, even if nobody waits for the set. Those that
// are read blindly need to be there only while the progress thread is on duty.
void Engine::set_links_in_events(bool wanted) {
    if (opened_.size() > most_read_blindly) return;
    for (Link* const link : opened_) {
        try {
            link->set_in_events(wanted);
        } catch (const Error& error) {
            lose(*link, error);
        }
    }
}

void Engine::cancel(int pe) noexcept {
    const Turn turn(*this);
    Link* const link = links_.find(pe);
    if (link == nullptr) return;
    link->close();
    link->is_reported = true;
}

void Engine::flush() {
    if (!holds_any_.load(relaxed)) return;
    const Turn turn(*this);
    habit_.note_wait();
    send_held();
}

void Engine::progress() {
    if (!mutex_.try_lock()) return;
    const Turn turn(*this, std::adopt_lock);
    habit_.note_wait();
    send_held();
    if (duty_.begin_poll()) set_links_in_events(false);
    serve_links();
    duty_.end_poll();
}

void Engine::rest() {
    const Turn turn(*this);
    habit_.note_wait();
    send_held();
    if (duty_.is_standing_back()) serve_links();
    set_links_in_events(true);
    duty_.take_over();
}

void Engine::run() {
    prefer_short_turns();
    Clock::time_point next_check = Clock::time_point::max();
    while (!is_stopping_) {
        // Whoever sends also starts the ticks, so this thread wakes to see that it should watch.
        std::chrono::milliseconds patience = -1ms;
        if (watches_any_.load(relaxed)) {
            const Clock::time_point now = Clock::now();
            if (now >= next_check) {
                check_silence();
                next_check = Clock::time_point::max();
                continue;
            }
            next_check = std::min(next_check, now + net::SilenceWatch::interval(timeout_));
            patience = std::chrono::ceil<std::chrono::milliseconds>(next_check - now);
        }
        const Duty::Causes causes = duty_.sleep(patience);
        if (causes.links || causes.calls || causes.tick) work(causes);
    }
}

void Engine::work(Duty::Causes causes) {
    mutex_.give_way();
    const Turn turn(*this);
    if (is_stopping_) return;
    if (causes.tick) {
        habit_.note_tick(std::ranges::any_of(held_, &Link::backlog));
        send_held();
        set_links_in_events(true);
        duty_.tick();
    }
    if (causes.links) serve_links();
    try {
        if (causes.calls) switchboard_.work();
    } catch (const std::exception&) {
        has_lost_any_ = true;
        losses_.push_back(exception_being_handled());
    }
}

void Engine::check_silence() {
    const Turn turn(*this);
    const Clock::time_point now = Clock::now();
    std::erase_if(watched_, [&](Link* link) {
        try {
            link->is_watched = link->check_silence(timeout_, now);
        } catch (const Error& error) {
            lose(*link, error);
        }
        return !link->is_watched;
    });
    watches_any_.store(!watched_.empty(), relaxed);
}

// Until its peers have said goodbye too, this PE goes on serving them.
void Engine::finish() {
    {
        const Turn turn(*this);
        is_finishing_ = true;
        for (Link* const link : opened_) {
            link->say_goodbye();
            submit_now(*link);
        }
    }
    rest();
    wire::await_parting(
        arrivals_,
        [&] {
            const Turn turn(*this);
            return has_parted();
        },
        [&] {
            const Turn turn(*this);
            return has_lost_any_ || bootstrap_.is_stopping();
        });
}

bool Engine::has_parted() {
    bool has = true;
    links_.for_each([&](const Link& link) {
        has = has && link.state() != State::calling && link.state() != State::open;
    });
    return has;
}

void Engine::abandon() noexcept {
    links_.for_each([](Link& link) { link.abandon(); });
    switchboard_.abandon();
    duty_.abandon();
    events_.abandon();
}

}  // namespace isomem::tcp
