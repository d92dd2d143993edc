#include "bootstrap/oshrun_client.hpp"

#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/local_socket.hpp"
#include "base/settings.hpp"
#include "launch/protocol.hpp"

namespace isomem {
namespace {

using launch::Packet;
using launch::Verb;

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

    void finish() override { ask({Verb::goodbye}); }
    [[nodiscard]] bool carries_stops() const override { return true; }
    void abandon() noexcept override { socket_ = {}; }

private:
    void share_bytes(unsigned /*round*/, std::string_view own) override {
        rounds_.push_back(ask({Verb::gather, 0, std::string(own)}).body);
    }

    std::string fetch_bytes(unsigned round, std::span<const int> pes) override {
        const std::size_t each = rounds_[round].size() / static_cast<std::size_t>(size());
        std::string values;
        for (const int pe : pes)
            values += rounds_[round].substr(static_cast<std::size_t>(pe) * each, each);
        return values;
    }

    void announce_abort(std::string_view sentence) override {
        if (!launch::send_packet(socket_.get(), {Verb::abort, 1, std::string(sentence)})) {
            Bootstrap::announce_abort(sentence);
        }
    }

    void announce_stop(int status) override {
        launch::send_packet(socket_.get(), {Verb::exit, status});
    }

    Packet ask(const Packet& question) {
        // If it is oshrun that has gone, the listener ends us.
        if (!launch::send_packet(socket_.get(), question) &&
            (errno == EBADF || errno == ENOTSOCK)) {
            fail(Fault::misuse, "the program closed descriptor ", socket_.get(),
                 ", which is its link to oshrun; leave it open");
        }
        std::unique_lock lock(mutex_);
        answered_.wait(lock, [&] { return answer_ || is_stopping(); });
        if (answer_) return *std::exchange(answer_, std::nullopt);
        lock.unlock();
        leave();
    }

    void listen() {
        while (auto packet = launch::receive_packet(socket_.get())) {
            const Verb verb = packet->verb;
            const bool job_ends = verb == Verb::stop || verb == Verb::fail;
            {
                const std::lock_guard lock(mutex_);
                if (job_ends) {
                    note_stop(verb == Verb::stop ? packet->number : 1, verb == Verb::fail);
                } else {
                    answer_ = std::move(packet);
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
    std::optional<Packet> answer_;
    std::vector<std::string> rounds_;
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
    if (result == 0 && launch::trusted_peer(socket.get())) {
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
            std::fflush(nullptr);
            _exit(answer->verb == Verb::stop ? answer->number : 1);
    }
}

}  // namespace isomem
