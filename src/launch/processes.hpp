// Starts the processes of a job, signals them, and sees to it that none outlives oshrun.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/polling.hpp"
#include "base/topology.hpp"
#include "launch/signals.hpp"

namespace isomem::launch {

/// The PEs share one new process group, so that one signal reaches their children too. oshrun
/// adopts their orphans, and so also finds those that have left the group.
///
/// If oshrun is killed, the kernel does the rest: the PEs inherit the read end of a pipe, the
/// lifeline, which is set to send SIGKILL to the group when oshrun's write end closes.
class Processes {
public:
    /// What one PE is given.
    struct Start {
        int pe;
        int input, output, errors;
        CpuList cpus;  ///< empty to leave it unbound
    };

    /// A PE has ended or stopped.
    struct Change {
        int pe;
        int wait_status;
    };

    /// Raises oshrun's own limit on open files, and fails if it is too low for so many PEs.
    Processes(int pes, std::vector<std::string> command, const Signals& signals);
    Processes(const Processes&) = delete;
    Processes& operator=(const Processes&) = delete;
    ~Processes() { kill_everything(); }

    /// No other thread may be running, because the child allocates before it calls exec.
    void start(const Start& start);

    [[nodiscard]] bool any_running() const { return !running_.empty(); }

    /// Never waits.
    std::optional<Change> next_change();

    /// The errno with which a PE failed to run the program, if one did.
    [[nodiscard]] std::optional<int> start_error() const;

    void send(int signal) const;

    /// Kills the PEs and all that they have started, and waits until they are gone.
    void kill_everything();

private:
    [[noreturn]] void become_pe(const Start& start, pid_t launcher);
    [[nodiscard]] bool attach_lifeline() const;

    std::vector<std::string> command_;
    const Signals& signals_;
    rlimit original_file_limit_{};
    std::vector<pid_t> bystanders_;  ///< children that are not ours to kill, as in `> >(tee log)`
    Pipe lifeline_;
    Pipe start_errors_;
    std::unordered_map<pid_t, int> running_;  ///< the PE of each process
    pid_t group_ = 0;                         ///< 0 while it has no members
};

}  // namespace isomem::launch
