#include "bootstrap/oshrun_client.hpp"

#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>

#include "base/deadline.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/local_socket.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "launch/protocol.hpp"

namespace isomem {
namespace {

using launch::Packet;
using launch::Verb;

static_assert(Bootstrap::max_value <= launch::max_contribution);

/// One thread sleeps on the socket, so that a PE ends with its job even while it computes.
class OshrunClient final : public Bootstrap {
public:
    OshrunClient(Descriptor socket, int rank, int size)
        : Bootstrap(rank, size),
          socket_(std::move(socket)),
          listener_(start_helper("oshrun", [this] { listen(); })) {}

    ~OshrunClient() override {
        closing_ = true;
        shutdown(socket_.get(), SHUT_RDWR);
        listener_.join();
    }

    void finish() override { ask({Verb::goodbye}, Patience::endless); }
    [[nodiscard]] bool carries_stops() const override { return true; }
    void abandon() noexcept override { socket_ = {}; }

    void answer_inquiry(std::string_view lines) override {
        launch::send_packet(socket_.get(),
                            {Verb::report, 0, std::string(lines.substr(0, launch::max_body))});
    }

private:
    enum class Patience { limited, endless };

    void share_bytes(unsigned round, std::string_view own) override {
        // oshrun cannot forget a value, so the PEs would be out of step.
        if (has_given_up_) {
            fail(Fault::broken,
                 "an earlier start under oshrun timed out or was interrupted; run the job again");
        }
        ask({Verb::share, static_cast<int>(round), std::string(own)}, Patience::limited);
    }

    /// oshrun answers even while the job ends, so no helper thread comes to run the exit handlers.
    std::string fetch_bytes(unsigned round, std::span<const int> pes) override {
        const std::lock_guard one_at_a_time(fetching_);
        send({Verb::fetch, static_cast<int>(round),
              std::string(reinterpret_cast<const char*>(pes.data()), pes.size_bytes())});
        std::unique_lock lock(mutex_);
        answered_.wait(lock, [&] { return has_values_ || finished_; });
        if (!std::exchange(has_values_, false)) {
            fail(Fault::misuse, "a peer was sought after shmem_finalize");
        }
        return std::exchange(values_, {});
    }

    void announce_abort(std::string_view sentence) override {
        if (!launch::send_packet(
                socket_.get(),
                {Verb::abort, 1, std::string(sentence.substr(0, launch::max_body))})) {
            Bootstrap::announce_abort(sentence);
        } else {
            pass_to_logger(LogLevel::fatal, sentence);
        }
    }

    [[nodiscard]] bool waits_for_reader() const override { return true; }

    void announce_stop(int status) override {
        launch::send_packet(socket_.get(), {Verb::exit, status});
    }

    void send(const Packet& question) const {
        // If it is oshrun that has gone, the listener ends us.
        if (!launch::send_packet(socket_.get(), question) &&
            (errno == EBADF || errno == ENOTSOCK)) {
            fail(Fault::misuse, "the program closed descriptor ", socket_.get(),
                 ", which is its link to oshrun; leave it open");
        }
    }

    void ask(const Packet& question, Patience patience) {
        send(question);
        std::unique_lock lock(mutex_);
        const auto is_settled = [&] { return has_answer_ || is_stopping(); };
        if (patience == Patience::endless) {
            answered_.wait(lock, is_settled);
        } else if (!Deadline::await(answered_, lock, is_settled)) {
            has_given_up_ = true;
            Deadline::expire("another PE");
        }
        if (std::exchange(has_answer_, false)) return;
        lock.unlock();
        leave();
    }

    void listen() {
        while (auto packet = launch::receive_packet(socket_.get())) {
            const Verb verb = packet->verb;
            if (verb == Verb::inquire) {
                note_inquiry();
                continue;
            }
            const bool job_ends = verb == Verb::stop || verb == Verb::fail;
            {
                const std::lock_guard lock(mutex_);
                if (job_ends) {
                    note_stop(verb == Verb::stop ? packet->number : 1, verb == Verb::fail);
                } else if (verb == Verb::values) {
                    values_ += packet->body;
                    has_values_ = packet->number == 0;
                } else {
                    has_answer_ = true;
                    finished_ = verb == Verb::farewell;
                }
                answered_.notify_all();
            }
            if (verb == Verb::farewell) return;
            if (job_ends) end_unless_leaving();
        }
        if (!closing_) kill(getpid(), SIGKILL);  // oshrun is dead, and nobody else would end us
    }

    Descriptor socket_;
    std::mutex mutex_;
    std::condition_variable answered_;
    bool has_answer_ = false;
    bool has_given_up_ = false;
    bool finished_ = false;
    std::mutex fetching_;
    std::string values_;
    bool has_values_ = false;
    std::atomic<bool> closing_{false};
    std::thread listener_;
};

}  // namespace

bool started_by_oshrun() { return setting::isomem_launcher.find().has_value(); }

std::unique_ptr<Bootstrap> join_oshrun() {
    const int rank = read_number(setting::isomem_pe);
    const int size = read_number(setting::isomem_npes);
    const std::string_view name = setting::isomem_launcher.find().value_or(Setting::Found{}).value;
    Descriptor socket =
        Descriptor::checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "create a socket");
    LocalAddress address(name);
    int result = 0;
    do result = connect(socket.get(), address.get(), address.size());
    while (result != 0 && errno == EINTR);

    std::optional<Packet> answer;
    if (result == 0 && trusted_peer(socket.get())) {
        launch::send_packet(socket.get(), {Verb::hello, rank});
        answer = launch::receive_packet(socket.get());
    }
    if (!answer) {
        fail(Fault::broken, "no oshrun of this user answers at ISOMEM_LAUNCHER=", Quoted{name},
             "; start the program with oshrun, or unset the variable to run it alone");
    }
    switch (answer->verb) {
        case Verb::welcome: return std::make_unique<OshrunClient>(std::move(socket), rank, size);
        case Verb::alone: return std::make_unique<Alone>();
        case Verb::refused: fail(Fault::broken, answer->body);
        default:  // the job is over, and oshrun has said why
            fcloseall();
            _exit(answer->verb == Verb::stop ? answer->number : 1);
    }
}

}  // namespace isomem
