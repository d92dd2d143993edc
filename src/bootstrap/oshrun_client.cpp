#include "bootstrap/oshrun_client.hpp"

#include <unistd.h>

#include <charconv>
#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/local_socket.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"
#include "launch/protocol.hpp"

namespace isomem {
namespace {

using launch::Packet;
using launch::Verb;

/// When a job ends, the PE that is about to print why should get the chance.
constexpr std::chrono::milliseconds grace{200};

/// A helper must not wait for the CPU of a PE that computes.
void run_on_all_cpus_of_the_job(std::string_view list) {
    CpuList cpus;
    for (const std::string_view range : split(list, ',')) {
        const char* const end = range.data() + range.size();
        std::uint16_t first = 0;
        const auto [dash, problem] = std::from_chars(range.data(), end, first);
        if (problem != std::errc{}) return;
        std::uint16_t last = first;
        if (dash != end) std::from_chars(dash + 1, end, last);
        for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    bind_to_cpus(cpus);
}

/// One thread sleeps on the socket, so that a PE ends with its job even while it computes.
class OshrunClient final : public Bootstrap {
public:
    OshrunClient(Descriptor socket, int rank, int size)
        : Bootstrap(rank, size), socket_(std::move(socket)) {
        const auto cpus = setting::isomem_job_cpus.find();
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);  // signals are for the program's threads
        std::promise<void> settled;
        const std::future<void> has_settled = settled.get_future();
        listener_ = std::thread([this, &settled, list = std::string(cpus ? cpus->value : "")] {
            run_on_all_cpus_of_the_job(list);
            std::promise<void>(std::move(settled)).set_value();
            listen();
        });
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        // Its first allocation reserves 64 MiB, which must not race with dividing the address
        // space.
        has_settled.wait();
    }

    ~OshrunClient() override {
        closing_ = true;
        shutdown(socket_.get(), SHUT_RDWR);
        listener_.join();
    }

    void finish() override { ask({Verb::goodbye}); }
    [[nodiscard]] int helper_threads() const override { return 1; }
    void abandon() noexcept override { socket_ = {}; }

private:
    std::string gather_bytes(std::string_view own) override {
        return ask({Verb::gather, 0, std::string(own)}).body;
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
            if (job_ends) {
                std::this_thread::sleep_for(grace);
                end_unless_leaving();
            }
        }
        if (!closing_) kill(getpid(), SIGKILL);  // oshrun is dead, and nobody else would end us
    }

    Descriptor socket_;
    std::mutex mutex_;
    std::condition_variable answered_;
    std::optional<Packet> answer_;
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
