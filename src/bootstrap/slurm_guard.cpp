#include "bootstrap/slurm_guard.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include <tuple>

#include "base/polling.hpp"

namespace isomem {
namespace {

/// A shell gives a background job /dev/null to read, so the job reads a copy of the input.
/// The pause lets srun name the task that died before it kills the others.
constexpr const char* script = R"(exec 3<&0 2>&-
{
    while read -r line <&3; do last=$line; done
    if [ "$last" = armed ]; then
        sleep 1
        echo cmd=abort exitcode=1
    fi
} &)";

Descriptor start_shell(int launcher_socket) {
    Descriptor theirs;
    Descriptor ours;
    std::tie(theirs, ours) = socket_pair();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, launcher_socket, STDOUT_FILENO);
    // It must not hold the program's pipes open.
    std::error_code error;
    for (std::filesystem::directory_iterator each("/proc/self/fd", error), end;
         !error && each != end; each.increment(error)) {
        const int number = std::stoi(each->path().filename());
        if (number > STDERR_FILENO) posix_spawn_file_actions_addclose(&actions, number);
    }
    const std::array<const char*, 4> words{"sh", "-c", script, nullptr};
    const std::array<char*, 1> no_variables{nullptr};
    pid_t shell = 0;
    if (posix_spawn(&shell, "/bin/sh", &actions, nullptr, const_cast<char* const*>(words.data()),
                    no_variables.data()) == 0) {
        while (waitpid(shell, nullptr, 0) < 0 && errno == EINTR) continue;
    }
    posix_spawn_file_actions_destroy(&actions);
    return ours;
}

}  // namespace

SlurmGuard::SlurmGuard(int launcher_socket) : line_(start_shell(launcher_socket)) {}

}  // namespace isomem
