#include "launch/processes.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "launch/process_tree.hpp"

namespace isomem::launch {
namespace {

/// Returns the limit as it was.
rlimit raise_file_limit(int pes) {
    // Each PE takes two pipes and a socket.
    const rlim_t needed = 3 * static_cast<rlim_t>(pes) + 32;
    rlimit original{};
    getrlimit(RLIMIT_NOFILE, &original);
    if (original.rlim_max < needed) {
        fail(Fault::exhausted, pes, " PEs need ", needed, " open files, but the limit is ",
             original.rlim_max, "; raise `ulimit -Hn` or start fewer PEs");
    }
    const rlimit raised{original.rlim_max, original.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
    return original;
}

bool redirect(int from, int to) { return from == to || dup2(from, to) == to; }

/// Returns only on failure, with errno set.
void execute(std::vector<std::string>& command) {
    const std::vector<char*> words = pointers_to(command);
    execvp(words[0], words.data());
    // Scripts written for Open MPI's launcher expect the current directory to be tried last.
    if (errno == ENOENT) execv(words[0], words.data());
}

}  // namespace

Processes::Processes(int pes, std::vector<std::string> command, const Signals& signals)
    : command_(std::move(command)),
      signals_(signals),
      original_file_limit_(raise_file_limit(pes)),
      bystanders_(own_children()),
      lifeline_(Pipe::open()),
      start_errors_(Pipe::open()) {
    make_nonblocking(start_errors_.reader);
    make_nonblocking(start_errors_.writer);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Processes::start(const Start& start) {
    const pid_t launcher = getpid();
    const pid_t child = fork();
    if (child < 0 && errno == EAGAIN) {
        fail(Fault::exhausted, "cannot start PE ", start.pe,
             ": too many processes; raise `ulimit -u` or start fewer PEs");
    }
    if (child < 0) fail_with_errno("cannot start PE ", start.pe);
    if (child == 0) become_pe(start, launcher);
    if (group_ == 0) group_ = child;
    setpgid(child, group_);  // the child does too, so neither has to wait for the other
    running_.emplace(child, start.pe);
}

void Processes::become_pe(const Start& start, pid_t launcher) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // for a PE that leaves the group or drops the lifeline
    if (getppid() != launcher) _exit(EXIT_FAILURE);
    if (!start.cpus.empty()) bind_to_cpus(start.cpus);  // a refusal costs only speed

    if (setpgid(0, group_) == 0 && attach_lifeline() && redirect(start.input, STDIN_FILENO) &&
        redirect(start.output, STDOUT_FILENO) && redirect(start.errors, STDERR_FILENO) &&
        setenv(setting::isomem_pe.names[0], text(start.pe).c_str(), 1) == 0 &&
        setrlimit(RLIMIT_NOFILE, &original_file_limit_) == 0) {
        signals_.restore_in_child();
        execute(command_);
    }
    const int code = errno;
    write_all(start_errors_.writer.get(), {reinterpret_cast<const char*>(&code), sizeof code});
    _exit(EXIT_FAILURE);
}

bool Processes::attach_lifeline() const {
    constexpr int above_shell_descriptors = 10;  // a script may redirect 0 to 9
    const int line = fcntl(lifeline_.reader.get(), F_DUPFD, above_shell_descriptors);
    return line >= 0 && fcntl(line, F_SETOWN, -getpgrp()) == 0 &&
           fcntl(line, F_SETSIG, SIGKILL) == 0 && fcntl(line, F_SETFL, O_ASYNC) == 0;
}

std::optional<Processes::Change> Processes::next_change() {
    while (true) {
        int status = 0;
        const pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED);
        if (child <= 0) return std::nullopt;
        // The number of an empty group may be given to a stranger's.
        if (group_ != 0 && kill(-group_, 0) != 0) group_ = 0;
        const auto found = running_.find(child);
        if (found == running_.end()) continue;
        const Change change{found->second, status};
        if (!WIFSTOPPED(status)) running_.erase(found);
        return change;
    }
}

std::optional<int> Processes::start_error() const {
    int code = 0;
    if (read(start_errors_.reader.get(), &code, sizeof code) != sizeof code) return std::nullopt;
    return code;
}

void Processes::send(int signal) const {
    if (group_ != 0) kill(-group_, signal);
    for (const auto& [process, pe] : running_) {
        const pid_t group = getpgid(process);
        if (group != group_) kill(group == process ? -group : process, signal);
    }
}

void Processes::kill_everything() {
    send(SIGKILL);
    group_ = 0;
    running_.clear();
    // Each death hands us the victim's children, so repeat until there are none.
    for (bool killed_any = true; killed_any;) {
        killed_any = false;
        for (const pid_t child : own_children()) {
            const bool spared =
                std::ranges::count(bystanders_, child) != 0 || getpgid(child) == getpgrp();
            if (spared || kill(child, SIGKILL) != 0) continue;
            waitpid(child, nullptr, 0);
            killed_any = true;
        }
    }
}

}  // namespace isomem::launch
