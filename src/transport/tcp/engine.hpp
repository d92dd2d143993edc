// Moves the bytes of all links: on the program's threads while they wait, or else on its own.
#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "net/switchboard.hpp"
#include "transport/network.hpp"
#include "transport/tcp/habit.hpp"
#include "transport/tcp/link_table.hpp"
#include "transport/wire/duty.hpp"
#include "transport/wire/polite_mutex.hpp"

namespace isomem::tcp {

/// One lock covers all links, the exposure and the switchboard. Nothing waits while holding it.
class Engine {
public:
    /// Holds the lock, and afterwards reports the losses that were found meanwhile.
    class Turn {
    public:
        explicit Turn(Engine& engine) : engine_(engine) { engine.mutex_.lock(); }
        Turn(Engine& engine, std::adopt_lock_t /*held*/) : engine_(engine) {}
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn() {
            if (!engine_.losses_.empty()) [[unlikely]] {
                engine_.unlock_and_report();
            } else {
                engine_.mutex_.unlock();
            }
        }

    private:
        Engine& engine_;
    };

    Engine(const NetworkOptions& options, const Exposure& exposure,
           const net::Credentials& credentials, std::vector<net::Listener> listeners);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    ~Engine();

    [[nodiscard]] Link* find(int pe) const { return links_.find(pe); }

    [[nodiscard]] std::uint64_t traffic() const { return traffic_.load(std::memory_order_relaxed); }

    // These need a Turn.

    /// Gives the link that exists already, if there is one.
    Link& add(const net::Identity& peer, std::vector<net::Address> addresses);

    /// Something has been queued, which leaves now or is held back for more. If it leaves now, the
    /// peer is asked about its ticket, so that a quiet need not send again.
    void submit(Link& link, const Receipt& receipt) {
        if (duty_.note_activity() || link.state() != Link::State::open) [[unlikely]] {
            if (Requester::is_update(receipt.ticket)) habit_.note_sent();
            habit_.note_wait();
            link.requester().ask_about(receipt.ticket);
            send(link);
        } else if (link.backlog() >= batch_size) {
            send(link);
        } else if (!link.is_held) {
            hold(link);
            if (Requester::is_update(receipt.ticket) && habit_.note_hold()) duty_.tick_soon();
        }
    }

    /// Something has been queued that more will follow at once.
    void submit_with_next(Link& link) {
        duty_.note_activity();
        if (!link.is_held) hold(link);
    }

    /// Something has been queued that a thread is going to wait for.
    void submit_now(Link& link);

    // These take their own.

    void cancel(int pe) noexcept;
    void flush();
    void progress();
    void rest();
    void finish();
    void abandon() noexcept;

private:
    static constexpr std::size_t batch_size = 60 * kib;  // one segment on loopback

    void hold(Link& link);
    void send(Link& link);
    void push(Link& link);
    void send_held();
    void serve(Link& link, bool may_send);
    void serve_links();
    void set_links_in_events(bool wanted);
    void connected(const net::Identity& peer, Descriptor socket);
    void unreachable(int pe, const Error& why);
    void lose(Link& link, const Error& loss);
    void unlock_and_report() noexcept;
    bool has_parted();

    void run();
    void work(Duty::Causes causes);
    void check_silence();

    const Bootstrap& bootstrap_;
    Doorbell& arrivals_;
    std::function<void(const Error&)> on_loss_;
    std::chrono::milliseconds timeout_;
    const Exposure& exposure_;
    std::uint64_t program_;

    PoliteMutex mutex_;
    net::EventSet events_;
    LinkTable links_;
    net::Switchboard switchboard_;
    Duty duty_;
    Habit habit_;

    std::vector<Link*> opened_;
    std::vector<Link*> held_;     // with bytes that wait for more
    std::vector<Link*> watched_;  // with bytes that the peer may not have yet
    std::atomic<std::uint64_t> traffic_{0};
    std::atomic<bool> holds_any_{false};
    std::atomic<bool> watches_any_{false};
    std::vector<Error> losses_;  // not yet reported
    bool has_lost_any_ = false;
    bool is_finishing_ = false;
    std::atomic<bool> is_stopping_{false};
    std::thread thread_;
};

}  // namespace isomem::tcp
