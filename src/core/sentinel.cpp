#include "core/sentinel.hpp"

#include <cstring>
#include <utility>

#include "base/bytes.hpp"
#include "base/helper_thread.hpp"
#include "core/butterfly.hpp"

namespace isomem {
namespace {

using namespace std::chrono_literals;

/// A peer that exits with its job looks lost until the news of that arrives.
constexpr Clock::duration doubt_about_loss = 1s;
constexpr Clock::duration patience_with_neighbours = 1s;

}  // namespace

Sentinel::Sentinel(Bootstrap& bootstrap, const Nodes& nodes, Routes& routes, Health& health,
                   Presence& own, Report report)
    : bootstrap_(bootstrap),
      nodes_(nodes),
      routes_(routes),
      health_(health),
      own_(own),
      report_(std::move(report)) {
    routes.set_handler(Handler::notice, [this](int /*sender*/, auto message) { hear(message); });
    if (!nodes.are_several() || nodes.local_pes().front() != bootstrap.rank()) return;
    const Spread spread(nodes, {0, 1, bootstrap.size()}, bootstrap.rank());
    for (const int node : Butterfly(spread.nodes(), spread.own_node()).neighbours()) {
        neighbours_.push_back(spread.leader_of(node));
    }
}

void Sentinel::start(Need need) {
    if (thread_.joinable()) return;
    if (need == Need::always || nodes_.are_several() || !bootstrap_.carries_stops() ||
        bootstrap_.reports_losses()) {
        bootstrap_.observe_losses([this](const std::string& loss) {
            note_failure({Fault::broken, loss});
        });
        thread_ = start_helper("sentinel", [this] { watch(); });
    }
}

void Sentinel::stop() noexcept {
    bootstrap_.observe_losses({});
    closing_ = true;
    own_.sentinel.ring_surely();
    if (thread_.joinable()) thread_.join();
}

void Sentinel::stop_job(int status) {
    bootstrap_.own_the_stop();
    if (!bootstrap_.carries_stops()) {
        own_.mark_stopping(status);
        mark_node_stopping(status);
        pass_on_stop();
    }
    bootstrap_.stop_job(status);
}

void Sentinel::abort_node() const {
    if (bootstrap_.carries_stops()) return;
    for (const int pe : nodes_.local_pes()) {
        if (pe != bootstrap_.rank()) routes_.control_of(pe).presence.mark_aborted();
    }
}

void Sentinel::note_failure(const Error& failure) {
    std::call_once(first_failure_, [&] {
        failure_ = failure.what();
        is_failure_own_ = failure.fault() == Fault::misuse || failure.fault() == Fault::exhausted;
    });
    has_failure_ = true;
    own_.sentinel.ring_surely();
}

void Sentinel::hear(std::span<const std::byte> message) {
    auto cause = message;
    const auto notice = take_first<Notice>(cause);
    if (notice.news == News::stop) {
        own_.mark_stopping(notice.status);
        ++stops_heard_;
    } else {
        own_.mark_broken({reinterpret_cast<const char*>(cause.data()), cause.size()});
        ++breaks_heard_;
    }
}

void Sentinel::mark_node_stopping(int status) const {
    for (const int pe : nodes_.local_pes()) routes_.control_of(pe).presence.mark_stopping(status);
}

void Sentinel::watch() {
    bool has_told_of_break = false;
    bool has_reported = false;
    while (!closing_) {
        const std::uint32_t armed = own_.sentinel.arm();
        if (const auto status = own_.stop_status()) {
            mark_node_stopping(*status);
            pass_on_stop();
            if (!bootstrap_.is_stopping()) bootstrap_.note_stop(*status);
            return bootstrap_.end_unless_leaving();
        }
        if (own_.is_aborted) {
            // Exiting first could make the launcher kill the PE that is saying why.
            std::this_thread::sleep_for(doubt_about_loss);
            bootstrap_.note_stop(1, true);
            return bootstrap_.end_unless_leaving();
        }
        if (own_.is_broken() && !std::exchange(has_told_of_break, true)) {
            if (report_.broken) report_.broken();
            pass_on_break();
        } else if (has_failure_ && !std::exchange(has_reported, true)) {
            const auto is_explained = [&] {
                return closing_ || bootstrap_.is_stopping() || own_.stop_status() ||
                       own_.is_aborted || own_.is_broken();
            };
            // A cause that lies here must be told before the peers tell of its effect.
            if (!is_failure_own_) nap_until(Clock::now() + doubt_about_loss, is_explained);
            if (!is_explained()) report_.failure(failure_);
        } else if (!closing_) {
            own_.sentinel.sleep(armed, 1h);
        }
    }
    // The program may finalize as soon as it sees the break, before this thread has woken.
    if (own_.is_broken() && !has_told_of_break) pass_on_break();
}

void Sentinel::pass_on_break() {
    health_.break_world(own_.cause.data());
    tell_neighbours({News::broken, 0}, own_.cause.data(), breaks_heard_);
}

void Sentinel::pass_on_stop() {
    std::call_once(stop_passed_on_, [&] {
        tell_neighbours({News::stop, own_.stop_status().value_or(0)}, "", stops_heard_);
    });
}

/// It waits for the neighbours' own notices, since ours would be lost if the network closed now.
void Sentinel::tell_neighbours(Notice notice, std::string_view cause,
                               const std::atomic<std::size_t>& heard) {
    // A PE with a failure of its own must get to say so before its peers' doubt is over.
    const bool is_urgent = has_failure_ && is_failure_own_;
    const Clock::time_point deadline =
        Clock::now() + (is_urgent ? doubt_about_loss / 4 : patience_with_neighbours);
    for (const int pe : neighbours_) {
        try {
            routes_.send_by(deadline, pe, Handler::notice, raw_bytes(notice),
                            std::as_bytes(std::span(cause)));
        } catch (const Error& error) {
            note_failure({Fault::broken, error.what()});
        }
    }
    nap_until(deadline, [&] { return heard >= neighbours_.size(); });
}

}  // namespace isomem
