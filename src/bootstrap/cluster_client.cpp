#include "bootstrap/cluster_client.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "net/address.hpp"

namespace isomem {
namespace {

using namespace std::chrono_literals;

/// For a launcher that cannot be asked: every PE reads every other's host name.
HostMap compare_host_names(Launcher& launcher) {
    launcher.publish("isomem-host", net::host_name());
    std::map<std::string, int> numbers;
    std::vector<int> hosts(static_cast<std::size_t>(launcher.size()));
    for (int pe = 0; pe < launcher.size(); ++pe) {
        hosts[pe] = numbers.emplace(launcher.look_up("isomem-host", pe), pe).first->second;
    }
    return HostMap(std::move(hosts));
}

/// A launcher that is told to abort may drop the output that it has not yet read.
void let_output_drain() {
    const auto deadline = Clock::now() + 1s;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        struct stat kind {};
        if (fstat(stream, &kind) != 0 || !S_ISFIFO(kind.st_mode)) continue;
        nap_until(deadline, [stream] {
            int unread = 0;
            return ioctl(stream, FIONREAD, &unread) != 0 || unread == 0;
        });
    }
}

/// What lasts from the first shmem_init until the process exits. It is never destroyed.
struct Membership {
    std::unique_ptr<Launcher> launcher;
    HostMap hosts = {};
    pid_t process = getpid();
    unsigned starts = 0;
    std::atomic<const Bootstrap*> unfinished = nullptr;
    std::atomic<bool> has_ended = false;

    void set_unfinished(const Bootstrap* job) {
        unfinished = job;
        launcher->set_needed(job != nullptr);
    }

    void part() noexcept {
        end([this] { launcher->part(); });
    }

    /// A launcher may kill the other PEs at the first nonzero status, so they get time to flush.
    void part_after_stop(int status) noexcept {
        part();
        if ((status & 0xff) != 0 && launcher->size() > 1) std::this_thread::sleep_for(1s);
    }

    void abort(int status) noexcept {
        let_output_drain();
        end([this, status] { launcher->abort(status); });
    }

    /// A launcher that is stuck or gone must not keep the process from exiting.
    template <typename LastWord>
    void end(LastWord last_word) noexcept {
        if (has_ended.exchange(true)) return;
        try {
            launcher->set_needed(false);
            run_within(3s, "parting", last_word);
        } catch (const std::exception&) {
            return;  // the launcher will take the exit for a failure
        }
    }
};

std::atomic<Membership*> membership = nullptr;

class ClusterClient final : public Bootstrap {
public:
    explicit ClusterClient(Membership& member)
        : Bootstrap(member.launcher->rank(), member.launcher->size()),
          member_(member),
          start_(member.starts++) {
        member_.set_unfinished(this);
    }
    ~ClusterClient() override { member_.set_unfinished(nullptr); }

    [[nodiscard]] int host_of(int pe) const override { return member_.hosts.host_of(pe); }
    [[nodiscard]] int host_count() const override { return member_.hosts.host_count(); }
    [[nodiscard]] bool carries_stops() const override { return size() == 1; }
    void finish() override { member_.set_unfinished(nullptr); }
    void abandon() noexcept override { member_.launcher->abandon(); }

private:
    [[nodiscard]] std::string key(unsigned round) const {
        return text("isomem-", start_, "-", round);
    }

    void share_bytes(unsigned round, std::string_view own) override {
        member_.launcher->publish(key(round), own);
    }

    std::string fetch_bytes(unsigned round, std::span<const int> pes) override {
        std::string values;
        for (const int pe : pes) values += member_.launcher->look_up(key(round), pe);
        return values;
    }

    void announce_abort(std::string_view sentence) override {
        Bootstrap::announce_abort(sentence);
        flush_streams();  // the launcher may kill us before it answers
        member_.abort(1);
    }

    [[nodiscard]] bool is_killed_at_first_failure() const override { return true; }
    void announce_exit(int status) override { member_.part_after_stop(status); }

    Membership& member_;
    unsigned start_;
};

void end_membership(int status, void* /*unused*/) {
    Membership* const member = membership;
    if (member == nullptr || member->process != getpid()) return;
    const Bootstrap* const job = member->unfinished;
    if ((status & 0xff) == 0 || job == nullptr) return member->part();
    job->flush_streams();
    if (job->is_stopping()) return member->part_after_stop(status);
    // The other PEs would wait for this one, and not every launcher ends them by itself.
    job->say_last(text("PE ", job->rank(), " exited with status ", status & 0xff));
    member->abort(status & 0xff);
}

/// Registered before the handler that finalizes the library, so that it runs after it.
[[gnu::constructor(101)]] void on_load() { on_exit(end_membership, nullptr); }

}  // namespace

std::unique_ptr<Bootstrap> join_cluster(std::unique_ptr<Launcher> launcher) {
    auto* const member = new Membership{std::move(launcher)};
    membership = member;
    auto hosts = member->launcher->hosts();
    member->hosts = hosts ? std::move(*hosts) : compare_host_names(*member->launcher);
    return rejoin_cluster();
}

std::unique_ptr<Bootstrap> rejoin_cluster() {
    Membership* const member = membership;
    if (member == nullptr) return nullptr;
    if (member->process != getpid()) return std::make_unique<Alone>();
    return std::make_unique<ClusterClient>(*member);
}

}  // namespace isomem
