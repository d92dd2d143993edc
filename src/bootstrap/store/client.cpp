#include "bootstrap/store/client.hpp"

#include <condition_variable>

#include "base/deadline.hpp"
#include "base/helper_thread.hpp"
#include "base/polling.hpp"
#include "bootstrap/host_map.hpp"
#include "bootstrap/store/dial.hpp"
#include "bootstrap/store/server.hpp"

namespace isomem::store {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<std::mutex>;

constexpr auto patience_with_store = 1s;
constexpr auto patience_with_echo = 3s;  // longer than the ledger holds news back

/// One thread sleeps on the connection, so that a PE hears news even while it computes.
class Client final : public Bootstrap {
public:
    Client(const Venue& venue, const Terms& terms)
        : Bootstrap(terms.hello.rank, terms.hello.size), peer_timeout_(terms.peer_timeout) {
        rank() == 0 ? start_store(venue, terms) : call_store(venue, terms);
        channel_->watch(events_, nullptr);
        listener_ = start_helper("meeting", [this] { listen(); });
    }

    ~Client() override {
        {
            Lock lock(mutex_);
            say_last(lock, {Kind::quit});
            shutdown(channel_->socket(), SHUT_RDWR);
        }
        listener_.join();
    }

    void await_welcome() {
        Lock lock(mutex_);
        await_answer(lock);
    }

    [[nodiscard]] int host_of(int pe) const override { return hosts_.host_of(pe); }
    [[nodiscard]] int host_count() const override { return hosts_.host_count(); }
    [[nodiscard]] bool has_thread_pes() const override { return has_thread_pes_; }
    [[nodiscard]] bool carries_stops() const override { return true; }
    [[nodiscard]] bool reports_losses() const override { return true; }

    void finish() override { ask({Kind::finish}); }

    void explain_departure(std::string_view sentence) override {
        Lock lock(mutex_);
        say_last(lock, with_sentence(Kind::abort, 0, sentence));
    }

    void abandon() noexcept override {
        events_.abandon();
        if (server_) server_->abandon();
    }

private:
    void call_store(const Venue& venue, const Terms& terms) {
        Admission admission = dial(venue, terms);
        channel_ = std::move(admission.channel);
        store_name_ = admission.first.name();
    }

    void start_store(const Venue& venue, const Terms& terms) {
        auto [first, second] = socket_pair(SOCK_NONBLOCK);
        server_ = std::make_unique<Server>(venue, terms, std::move(second));
        channel_ = std::make_unique<Channel>(std::move(first), longest_reply);
        store_name_ = terms.hello.name();
    }

    void share_bytes(unsigned /*round*/, std::string_view own) override {
        ask({Kind::share, 0, std::string(own)});
    }

    void ask(const Message& question) {
        Lock lock(mutex_);
        if (!is_stopping()) require_store();
        channel_->send(question);
        await_answer(lock);
    }

    void require_store() const {
        if (failure_) fail(Fault::broken, failure_->what());
        if (is_finished_) fail(Fault::misuse, "a peer was sought after shmem_finalize");
    }

    void await_answer(Lock& lock) {
        const auto is_settled = [&] { return has_answer_ || failure_ || is_stopping(); };
        if (!Deadline::await(changed_, lock, is_settled)) {
            channel_->send({Kind::give_up});
            changed_.wait_for(lock, patience_with_store, [&] { return is_settled() || awaited_; });
            if (awaited_) Deadline::expire(*awaited_);
            if (!is_settled()) give_up_on_store();
        }
        if (std::exchange(has_answer_, false)) return;
        if (failure_ && !is_stopping()) throw Error(*failure_);
        lock.unlock();
        leave();
    }

    /// A late answer could not be told from that to the next question, so there is to be none.
    [[noreturn]] void give_up_on_store() {
        failure_.emplace(Fault::broken, text(store_name_, " did not answer in time"));
        is_leaving_store_ = true;
        shutdown(channel_->socket(), SHUT_RDWR);
        changed_.notify_all();
        Deadline::expire(store_name_);
    }

    std::string fetch_bytes(unsigned round, std::span<const int> pes) override {
        std::string values;
        for (std::size_t at = 0; at < pes.size(); at += most_fetched) {
            const std::span some = pes.subspan(at, std::min(most_fetched, pes.size() - at));
            values += fetch_some({Kind::fetch,
                                  static_cast<std::int32_t>(round),
                                  {reinterpret_cast<const char*>(some.data()), some.size_bytes()}});
        }
        return values;
    }

    /// One request is out at a time. It never leaves, so that no helper runs the exit handlers.
    std::string fetch_some(const Message& request) {
        Lock lock(mutex_);
        await_store(lock, [&] { return !is_fetching_; });
        require_store();
        is_fetching_ = true;
        channel_->send(request);
        await_store(lock, [&] { return values_.has_value(); });
        is_fetching_ = false;
        changed_.notify_all();
        return std::exchange(values_, {}).value_or("");
    }

    template <typename Ready>
    void await_store(Lock& lock, Ready ready) {
        const auto is_settled = [&] { return ready() || failure_ || is_finished_; };
        if (!Deadline::await(changed_, lock, is_settled)) give_up_on_store();
        if (ready()) return;
        // PE 0 has exited with the job, and this process is about to.
        if (is_stopping()) changed_.wait_for(lock, patience_with_store, ready);
        require_store();
    }

    void announce_abort(std::string_view sentence) override {
        Bootstrap::announce_abort(sentence);
        explain_departure(sentence);
    }

    void announce_stop(int status) override {
        Lock lock(mutex_);
        is_leaving_store_ = true;
        channel_->send({Kind::stop, status});
        changed_.wait_for(lock, patience_with_echo,
                          [&] { return is_stopping() || is_finished_ || is_cut_off_; });
    }

    /// Waits for the news of it to come back, which shows that the others have been told.
    void say_last(Lock& lock, const Message& message) {
        is_leaving_store_ = true;
        const auto is_known = [&] { return failure_ || is_stopping() || is_finished_; };
        if (is_known()) return;
        channel_->send(message);
        changed_.wait_for(lock, patience_with_echo, is_known);
    }

    void listen() {
        Lock lock(mutex_);
        std::string ending;
        try {
            while (ending.empty() && !is_finished_) {
                while (const std::optional<Message> message = channel_->next())
                    hear(lock, *message);
                ending = channel_->ending();
                if (ending.empty() && !is_finished_) await_input(lock);
            }
        } catch (const std::exception& error) {
            ending = error.what();
        }
        is_cut_off_ = true;
        if (!is_finished_)
            take_failure(lock, {Fault::broken, text(store_name_, " was lost: ", ending)});
        changed_.notify_all();
    }

    void await_input(Lock& lock) {
        lock.unlock();
        std::array<epoll_event, 1> room{};
        const bool is_quiet =
            events_.ready(room, net::SilenceWatch::interval(peer_timeout_)).empty();
        lock.lock();
        if (is_quiet) return channel_->check_silence(peer_timeout_, Clock::now());
        channel_->flush();
        channel_->receive();
    }

    void hear(Lock& lock, const Message& message) {
        if (message.kind >= Kind::farewell) channel_->send({Kind::heard});
        switch (message.kind) {
            case Kind::admitted: break;
            case Kind::welcome: take_welcome(message); break;
            case Kind::released: has_answer_ = true; break;
            case Kind::values: values_ = message.body; break;
            case Kind::overdue:
                awaited_ = message.body;
                is_leaving_store_ = true;
                break;
            case Kind::farewell: has_answer_ = is_finished_ = true; break;
            case Kind::stopped: take_stop(lock, message.number); break;
            case Kind::failed: take_failure(lock, failure_in(message)); break;
            default: fail(Fault::broken, "it sent a message out of turn");
        }
        changed_.notify_all();
    }

    void take_welcome(const Message& welcome) {
        std::vector<int> hosts(static_cast<std::size_t>(size()));
        if (welcome.body.size() != std::span(hosts).size_bytes()) {
            fail(Fault::broken, "it sent a list of hosts of the wrong length");
        }
        std::memcpy(hosts.data(), welcome.body.data(), welcome.body.size());
        hosts_ = HostMap(std::move(hosts));
        has_thread_pes_ = welcome.number != 0;
        has_answer_ = true;
    }

    void take_stop(Lock& lock, int status) {
        note_stop(status);
        changed_.notify_all();
        if (is_leaving_store_ && !awaited_) return;
        lock.unlock();
        end_unless_leaving();
        lock.lock();
    }

    void take_failure(Lock& lock, const Error& error) {
        if (failure_) return;
        if (!is_leaving_store_ && !is_stopping()) {
            lock.unlock();
            note_loss(error.what());
            lock.lock();
        }
        failure_ = error;
    }

    std::chrono::milliseconds peer_timeout_;
    std::unique_ptr<Server> server_;
    net::EventSet events_;
    std::string store_name_;
    HostMap hosts_;
    bool has_thread_pes_ = false;

    std::mutex mutex_;  // over the rest
    std::condition_variable changed_;
    std::unique_ptr<Channel> channel_;
    bool has_answer_ = false;
    bool is_fetching_ = false;
    std::optional<std::string> values_;
    std::optional<std::string> awaited_;
    std::optional<Error> failure_;
    bool is_finished_ = false;
    bool is_cut_off_ = false;
    bool is_leaving_store_ = false;  // the news that follows is this PE's own doing

    std::thread listener_;
};

}  // namespace

std::unique_ptr<Bootstrap> meet_at(const Venue& venue, const Terms& terms) {
    try {
        auto client = std::make_unique<Client>(venue, terms);
        client->await_welcome();
        return client;
    } catch (...) {
        count_failed_meeting();
        throw;
    }
}

}  // namespace isomem::store
