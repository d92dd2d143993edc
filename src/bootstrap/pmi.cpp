#include "bootstrap/pmi.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>

#include "base/error.hpp"
#include "bootstrap/pmi_relay.hpp"
#include "bootstrap/pmi_socket.hpp"
#include "bootstrap/slurm_guard.hpp"
#include "launch/environment.hpp"

namespace isomem {
namespace {

using launch::number_in;
using launch::variable;

bool is_slurm() { return !variable("PMI_JOBID").empty() && number_in("SLURM_STEP_ID") >= 0; }

bool reports_success(std::string_view answer) {
    const std::string_view code = pmi_field(answer, "rc");
    return code.empty() || code == "0";
}

class Pmi final : public Launcher {
public:
    Pmi(int number, int rank, int size)
        : socket_(std::make_shared<PmiSocket>(
              Descriptor::checked(fcntl(number, F_DUPFD_CLOEXEC, 0), "copy PMI_FD"))),
          rank_(rank),
          size_(size) {
        const bool is_open = mpi_stage() == MpiStage::running;
        const auto answer = socket_->ask_first(is_open ? "cmd=get_maxes"
                                                       : "cmd=init pmi_version=1 pmi_subversion=1");
        if (!answer || !reports_success(*answer)) {
            fail(Fault::broken, "the launcher does not answer in PMI-1 on PMI_FD=", number,
                 is_open ? "; if this MPI speaks PMI-2, start the job through PMIx"
                         : "; it serves only one program on each rank, so launch each by itself");
        }
        store_ = pmi_field(demand("cmd=get_my_kvsname"), "kvsname");
        if (is_slurm()) guard_.emplace(number);
        relay_for_mpi(number, socket_);
    }

    [[nodiscard]] int rank() const override { return rank_; }
    [[nodiscard]] int size() const override { return size_; }

    std::optional<HostMap> hosts() override {
        const std::string answer = socket_->ask(request("get", "PMI_process_mapping"));
        auto hosts = HostMap::parse(pmi_field(answer, "value"), size_);
        // Of an arbitrary distribution, Slurm says that each task has a host to itself.
        if (hosts && is_slurm() && hosts->host_count() != number_in("SLURM_STEP_NUM_NODES")) {
            hosts.reset();
        }
        return hosts;
    }

    void publish(const std::string& key, std::string_view value) override {
        demand(text(request("put", text(key, "-", rank_)),
                    " value=", to_hex(std::as_bytes(std::span(value)))));
        demand("cmd=barrier_in");
    }

    std::string look_up(const std::string& key, int pe) override {
        const std::string reply = demand(request("get", text(key, "-", pe)));
        const auto digits = pmi_field(reply, "value");
        std::string bytes(digits.size() / 2, '\0');
        if (!from_hex(digits, std::as_writable_bytes(std::span(bytes))))
            fail(Fault::broken, "the launcher has damaged the start-up data of PE ", pe);
        return bytes;
    }

    void abort(int status) override { socket_->tell(text("cmd=abort exitcode=", status)); }
    void part() override { socket_->finalize(); }

    void set_needed(bool needed) override {
        if (guard_) guard_->arm(needed);
    }

    void abandon() noexcept override {
        socket_->abandon();
        if (guard_) guard_->abandon();
    }

private:
    [[nodiscard]] std::string request(const char* command, std::string_view key) const {
        return text("cmd=", command, " kvsname=", store_, " key=", key);
    }

    std::string demand(std::string_view request) {
        std::string answer = socket_->ask(request);
        if (!reports_success(answer)) {
            fail(Fault::broken, "the launcher answered ", Quoted{answer}, " to the PMI request ",
                 pmi_field(request, "cmd"), "; see whether another PE has failed");
        }
        return answer;
    }

    std::shared_ptr<PmiSocket> socket_;
    int rank_;
    int size_;
    std::string store_;
    std::optional<SlurmGuard> guard_;
};

}  // namespace

bool is_pmi_socket(int number) {
    ucred peer{};
    socklen_t size = sizeof peer;
    const int flags = fcntl(number, F_GETFD);
    // One that closes on exec was not inherited, but opened by this program under a freed number.
    return flags >= 0 && (flags & FD_CLOEXEC) == 0 &&
           getsockopt(number, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid != static_cast<uid_t>(-1) && peer.pid != getpid();
}

std::unique_ptr<Launcher> connect_pmi(int number, int rank, int size) {
    return std::make_unique<Pmi>(number, rank, size);
}

}  // namespace isomem
