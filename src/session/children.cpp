// Workers that are child processes of the controller.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/descriptor.hpp"
#include "base/settings.hpp"
#include "session/crew.hpp"
#include "session/worker.hpp"

namespace isomem::session {
namespace {

constexpr const char* own_program = "/proc/self/exe";

std::vector<std::string> own_arguments() {
    const std::string all = read_file("/proc/self/cmdline").value_or("");
    if (all.empty())
        fail(Fault::system, "cannot read /proc/self/cmdline; give the workers' command");
    const std::vector words = split(std::string_view(all).substr(0, all.size() - 1), '\0');
    return {words.begin(), words.end()};
}

/// By its own name if it is still there, since that is what ps then shows.
std::string own_path() {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::read_symlink(own_program, error);
    return !error && std::filesystem::equivalent(path, own_program, error) ? path.string()
                                                                           : own_program;
}

/// A child gets a process group of its own, which spares it the Ctrl-C that is meant for the
/// controller, and lets one signal end all that it has started.
pid_t spawn(const std::string& program, std::vector<std::string> command,
            const std::string& ticket) {
    const std::string entry = text(setting::isomem_worker.names[0], "=");
    std::vector<std::string> environment{entry + ticket};
    for (char** each = environ; *each != nullptr; ++each) {
        if (!std::string_view(*each).starts_with(entry)) environment.emplace_back(*each);
    }
    const std::vector arguments = pointers_to(command);
    const std::vector variables = pointers_to(environment);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child = 0;
    const int code = posix_spawnp(&child, program.c_str(), &actions, &attributes, arguments.data(),
                                  variables.data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (code == EAGAIN) {
        fail(Fault::exhausted,
             "cannot start a worker: too many processes; raise `ulimit -u` or start fewer");
    }
    errno = code;
    if (code != 0) fail_with_errno("cannot run ", Quoted{program}, " as a worker");
    return child;
}

class Children final : public Crew {
public:
    explicit Children(std::vector<std::string> command)
        : program_(command.empty() ? own_path() : command.front()),
          command_(command.empty() ? own_arguments() : std::move(command)) {}

    ~Children() override { Children::dismiss({}); }

    void start(const Ticket& ticket) override {
        for (int worker = 0; worker < ticket.workers; ++worker)
            children_.push_back({spawn(program_, command_, ticket.for_worker(worker).to_text())});
    }

    std::optional<Failure> casualty() override {
        std::optional<Failure> found;
        for (std::size_t worker = 0; worker < children_.size(); ++worker) {
            Child& child = children_[worker];
            if (!has_ended(child)) continue;
            const Failure end(static_cast<int>(worker),
                              text("worker ", worker, " (process ", child.pid, ") ", child.ending));
            if (!child.has_followed) return end;
            if (!found) found = end;
        }
        return found;
    }

    std::optional<int> dismiss(Clock::time_point deadline) override {
        nap_until(deadline, [&] { return std::ranges::all_of(children_, has_ended); });
        for (Child& child : children_) {
            if (!has_ended(child)) kill(-child.pid, SIGKILL), kill(child.pid, SIGKILL);
        }
        for (const Child& child : children_) {
            while (!child.is_reaped && waitpid(child.pid, nullptr, 0) < 0 && errno == EINTR)
                continue;
        }
        children_.clear();
        return std::nullopt;
    }

private:
    struct Child {
        pid_t pid;
        std::string ending = {};
        bool has_followed = false;  ///< it ended because the session had
        bool is_reaped = false;
    };

    static bool has_ended(Child& child) {
        if (child.is_reaped) return true;
        siginfo_t end{};
        const bool is_ours = waitid(P_PID, id_t(child.pid), &end, WEXITED | WNOHANG | WNOWAIT) == 0;
        if (is_ours && end.si_pid == 0) return false;
        child.is_reaped = true;
        if (!is_ours) {
            child.ending = "has ended";  // the program ignores SIGCHLD, or has reaped it
            return true;
        }
        if (end.si_code == CLD_EXITED) {
            child.ending = text("exited with status ", end.si_status);
            child.has_followed = end.si_status == status_when_cut_off;
        } else {
            child.ending =
                text("was killed by signal ", end.si_status, " (", strsignal(end.si_status), ")");
        }
        // Until it is reaped, no other process can get the number of its group.
        if (end.si_status != 0) kill(-child.pid, SIGKILL);
        waitpid(child.pid, nullptr, WNOHANG);
        return true;
    }

    std::string program_;
    std::vector<std::string> command_;
    std::vector<Child> children_;
};

}  // namespace

std::unique_ptr<Crew> make_children(std::vector<std::string> command) {
    return std::make_unique<Children>(std::move(command));
}

}  // namespace isomem::session
