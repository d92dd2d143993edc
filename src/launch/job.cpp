#include "launch/job.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "base/settings.hpp"

namespace isomem::launch {
namespace {

using namespace std::chrono_literals;

/// A dying process closes its socket a little before its status can be read.
constexpr auto wait_for_status = 200ms;
/// From telling the PEs to end until SIGTERM. An orderly exit runs their atexit handlers.
constexpr auto patience_after_failure = 500ms;
constexpr auto patience_after_exit = 5s;
constexpr auto from_terminate_to_kill = 500ms;
/// How long a stalled reader can keep an oshrun that has been asked to end.
constexpr auto patience_with_reader = 1s;

bool asks_to_end(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP; }

std::string signal_name(int signal) {
    return text("signal ", signal, " (", strsignal(signal), ")");
}

Ending ended_by(int signal) {
    return ending_with(status_for_signal(signal), "the job was ended by ", signal_name(signal));
}

/// With the statuses that a shell gives.
Ending start_failure(const std::string& program, int code) {
    const bool missing = code == ENOENT;
    std::string reason = std::generic_category().message(code);
    if (missing && access(program.c_str(), F_OK) == 0) {
        reason = "its interpreter is missing; check its #! line";
    } else if (missing && program.find('/') == std::string::npos) {
        reason = "it is neither on PATH nor in the current directory";
    }
    return ending_with(missing ? 127 : 126, "cannot run ", Quoted{program}, ": ", reason);
}

void export_setting(const Setting& setting, const std::string& value) {
    setenv(setting.names[0], value.c_str(), 1);
}

}  // namespace

Job::Job(int pes, const std::vector<std::string>& command)
    : program_(command.front()), service_(pes), processes_(pes, command, signals_) {
    unsetenv(setting::isomem_overseer.names[0]);  // that of an outer oshrun
    export_setting(setting::isomem_npes, text(pes));
    export_setting(setting::isomem_launcher, service_.name());
    export_setting(setting::isomem_job_cpus, format_cpus(allowed_cpus()));
}

void Job::start(const std::vector<CpuList>& binding) {
    int pe = 0;
    for (const CpuList& cpus : binding) {
        const Descriptor output = output_.connect(pe, STDOUT_FILENO);
        const Descriptor errors = output_.connect(pe, STDERR_FILENO);
        processes_.start({pe, input_.source_for(pe), output.get(), errors.get(), cpus});
        ++pe;
    }
    input_.close_sources();
    output_.start();
}

int Job::wait() {
    while (processes_.any_running()) {
        input_.copy();
        wait_for_event();
        while (const auto signal = signals_.next()) handle_signal(*signal);
        if (auto failure = output_.failure()) end(std::move(*failure));

        // Reap, then read, then judge: whatever a PE said before it died comes first.
        std::vector<Processes::Change> changes;
        while (const auto change = processes_.next_change()) changes.push_back(*change);
        service_.serve();
        // A reader that has stalled must not hold up the job.
        if (const std::string reports = service_.take_reports();
            !reports.empty() && is_ready(STDERR_FILENO, POLLOUT))
            write_all(STDERR_FILENO, reports);
        heed_service();
        for (const auto& change : changes) judge(change);
        meet_deadlines();
    }
    processes_.kill_everything();
    return conclude();
}

void Job::wait_for_event() {
    std::vector<pollfd> watched = service_.awaited();
    watched.push_back({signals_.descriptor(), POLLIN, 0});
    watched.push_back({dismissed_ ? -1 : output_.failure_descriptor(), POLLIN, 0});
    watched.push_back(input_.awaited());
    wait_for_any(watched, std::min({terminate_at_, kill_at_, loss_deadline(), input_.deadline()}));
}

void Job::handle_signal(int signal) {
    if (signal == SIGCHLD) return;
    if (signal == SIGQUIT) return service_.inquire();
    if (signal == SIGINT && std::exchange(interrupted_, true)) {
        record(ended_by(signal));
        processes_.send(SIGKILL);
        return;
    }
    processes_.send(signal);
    if (asks_to_end(signal)) stop_signal_ = signal;
    if (signal == SIGTSTP) Signals::take_default_action(signal);
    // A stopped PE cannot act on a signal. And if the kernel declined to stop oshrun, as it does
    // where no shell could resume it, the PEs must go on too.
    if (asks_to_end(signal) || signal == SIGTSTP) processes_.send(SIGCONT);
}

void Job::judge(const Processes::Change& change) {
    const bool gone = !WIFSTOPPED(change.wait_status);
    if (auto ending = explain(change)) {
        if (awaited_pe_ == change.pe) ending_.reset();
        if (gone && service_.stage(change.pe) == Service::Stage::finalized) {
            record(std::move(*ending));
        } else {
            end(std::move(*ending));
        }
    }
    if (gone) service_.note_ended(change.pe);
    heed_service();
}

/// Nothing if the change is no failure.
std::optional<Ending> Job::explain(const Processes::Change& change) const {
    const auto [pe, status] = change;
    if (WIFSTOPPED(status)) {
        if (WSTOPSIG(status) != SIGTTIN && WSTOPSIG(status) != SIGTTOU) return std::nullopt;
        return ending_with(EXIT_FAILURE,
                           "a PE tried to use the terminal directly, which stops the job; use "
                           "standard input and output instead of /dev/tty");
    }
    if (WIFSIGNALED(status)) {
        const int signal = WTERMSIG(status);
        if (signal == stop_signal_) return ended_by(signal);
        return ending_with(status_for_signal(signal), "PE ", pe, " was killed by ",
                           signal_name(signal));
    }
    if (const int code = WEXITSTATUS(status); code != 0) {
        if (const auto error = processes_.start_error()) return start_failure(program_, *error);
        return ending_with(code, "PE ", pe, " exited with status ", code);
    }
    if (service_.stage(pe) == Service::Stage::started) return Service::left_without_finalizing(pe);
    return std::nullopt;
}

void Job::heed_service() {
    if (const auto& request = service_.first_request()) end(request->ending, request->orderly);
}

Clock::time_point Job::loss_deadline() const {
    const auto& loss = service_.first_loss();
    return loss && !dismissed_ ? loss->when + wait_for_status : never;
}

void Job::meet_deadlines() {
    const Clock::time_point now = Clock::now();
    if (const auto& loss = service_.first_loss(); loss && now >= loss_deadline()) {
        if (!ending_) awaited_pe_ = loss->pe;
        end(Service::left_without_finalizing(loss->pe));
    }
    // After a global exit, a PE that waits for a slow reader is still flushing, not stuck.
    if (now >= terminate_at_ && orderly_ && output_.is_writing())
        terminate_at_ = now + patience_after_exit;
    if (now >= terminate_at_) {
        if (orderly_ && ending_ && ending_->line.empty()) {
            ending_ = ending_with(ending_->status, "ended what still ran ",
                                  patience_after_exit.count(), " s after shmem_global_exit");
        }
        awaited_pe_.reset();  // from here on, a death may be our own doing
        terminate_at_ = never;
        kill_at_ = now + from_terminate_to_kill;
        processes_.send(SIGTERM);
        processes_.send(SIGCONT);
    }
    if (now >= kill_at_) {
        kill_at_ = never;
        processes_.send(SIGKILL);
    }
}

void Job::record(Ending ending) {
    if (!ending_) ending_ = std::move(ending);
}

void Job::end(Ending ending, bool orderly) {
    if (!std::exchange(dismissed_, true)) {
        orderly_ = orderly;
        service_.dismiss(orderly ? std::optional(ending.status) : std::nullopt);
        terminate_at_ = Clock::now() + (orderly ? patience_after_exit : patience_after_failure);
    }
    record(std::move(ending));
}

/// Waits for an event that depends on whoever reads the output. False if oshrun was asked to end
/// and the event has not come in time.
bool Job::wait_for_reader(pollfd awaited) {
    std::array<pollfd, 2> watched{{awaited, {signals_.descriptor(), POLLIN, 0}}};
    Clock::time_point deadline = never;
    while (watched[0].revents == 0) {
        while (const auto signal = signals_.next()) handle_signal(*signal);
        if (stop_signal_ != 0) deadline = std::min(deadline, Clock::now() + patience_with_reader);
        if (Clock::now() >= deadline) return false;
        wait_for_any(watched, deadline);
    }
    return true;
}

int Job::conclude() {
    const bool written = wait_for_reader({output_.finish(), POLLIN, 0});
    const std::string_view separator = written ? output_.join() : "";
    Ending ending = ending_.value_or(Ending{});
    // Success with output lost is no success.
    if (ending.status == 0) {
        ending = written ? output_.failure().value_or(ending) : ended_by(stop_signal_);
    }
    if (!ending.line.empty() && wait_for_reader({STDERR_FILENO, POLLOUT, 0})) {
        write_all(STDERR_FILENO, text(separator, ending.line, "\n"));
    }
    // A shell leaves its loop or script only if the command died of the Ctrl-C.
    if (interrupted_ && ending.status == status_for_signal(SIGINT)) {
        Signals::take_default_action(SIGINT);
    }
    if (!written) _exit(ending.status);  // the relay's thread is stuck in a write
    return ending.status;
}

}  // namespace isomem::launch
