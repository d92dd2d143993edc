#include "launch/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace isomem::launch {
namespace {

bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

// With SIGCHLD ignored, the kernel would discard the PEs' statuses.
Signals::Signals() : original_child_action_(std::signal(SIGCHLD, SIG_DFL)) {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGCONT);
    sigaddset(&watched, SIGQUIT);  // even if ignored, as a script's background jobs have it
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGTSTP}) {
        if (!is_ignored(signal)) sigaddset(&watched, signal);  // as nohup asks
    }
    // While these are blocked, the read or write that would raise them gives an error instead.
    sigset_t blocked = watched;
    for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTIN}) sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
    queue_ = Descriptor::checked(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK),
                                 "watch for signals");
}

std::optional<int> Signals::next() const {
    const auto arrival = next_with_sender();
    return arrival ? std::optional(arrival->first) : std::nullopt;
}

std::optional<std::pair<int, bool>> Signals::next_with_sender() const {
    signalfd_siginfo arrived{};
    if (read(queue_.get(), &arrived, sizeof arrived) != sizeof arrived) return std::nullopt;
    return std::pair(static_cast<int>(arrived.ssi_signo), arrived.ssi_code == SI_KERNEL);
}

void Signals::restore_in_child() const {
    std::signal(SIGCHLD, original_child_action_);
    pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Signals::take_default_action(int signal) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    std::raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace isomem::launch
