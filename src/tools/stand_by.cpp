#include "tools/stand_by.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/signals.hpp"

namespace isomem::tools {
namespace {

pid_t start_launcher(std::vector<std::string>& command, const launch::Signals& signals) {
    const std::vector<char*> words = pointers_to(command);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) fail_with_errno("cannot run ", Quoted{command.front()});
    if (child != 0) return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    std::signal(SIGQUIT, SIG_IGN);  // the terminal sends it to both
    signals.restore_in_child();
    execvp(words.front(), words.data());
    fail_with_errno("cannot run ", Quoted{command.front()});
}

[[noreturn]] void end_as(int status) {
    if (WIFSIGNALED(status)) {
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        launch::Signals::take_default_action(WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

}  // namespace

void stand_by(std::vector<std::string> launcher, launch::Overseer& overseer) {
    const launch::Signals signals;
    const pid_t child = start_launcher(launcher, signals);
    while (true) {
        std::vector<pollfd> watched = overseer.awaited();
        watched.push_back({signals.descriptor(), POLLIN, 0});
        wait_for_any(watched, never);
        overseer.serve();
        if (int status = 0; waitpid(child, &status, WNOHANG) == child) end_as(status);
        while (const auto arrival = signals.next_with_sender()) {
            const auto [signal, is_from_kernel] = *arrival;
            if (signal == SIGQUIT && !overseer.ask()) {
                write_all(STDERR_FILENO,
                          "oshrun: PE 0 cannot be asked what the PEs are doing: it is not between "
                          "shmem_init and shmem_finalize, or cannot reach this host\n");
            }
            // The launcher has had what a terminal sends.
            if (signal != SIGQUIT && signal != SIGCHLD && !is_from_kernel) kill(child, signal);
            if (signal == SIGTSTP) launch::Signals::take_default_action(signal);
            if (int status = 0; waitpid(child, &status, WNOHANG) == child) end_as(status);
        }
    }
}

}  // namespace isomem::tools
