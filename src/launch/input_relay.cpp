#include "launch/input_relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace isomem::launch {

InputRelay::InputRelay()
    : nothing_(Descriptor::checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")) {
    if (tcgetpgrp(STDIN_FILENO) < 0) return;  // not the controlling terminal
    // Opened anew, because O_NONBLOCK on the inherited descriptor would reach the shell's too.
    terminal_ = Descriptor::checked(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                                    "open the terminal");
    pipe_ = Pipe::open();
    make_nonblocking(pipe_.writer);
}

int InputRelay::source_for(int pe) const {
    if (pe != 0) return nothing_.get();
    return terminal_ ? pipe_.reader.get() : STDIN_FILENO;
}

void InputRelay::close_sources() {
    nothing_ = {};
    pipe_.reader = {};
}

pollfd InputRelay::awaited() const {
    if (!unsent_.empty()) return {pipe_.writer.get(), POLLOUT, 0};
    return {in_foreground_ ? terminal_.get() : -1, POLLIN, 0};
}

Clock::time_point InputRelay::deadline() const {
    // No signal tells a running job that `fg` has given it the terminal.
    constexpr std::chrono::milliseconds foreground_check{200};
    return terminal_ && !in_foreground_ ? Clock::now() + foreground_check : never;
}

void InputRelay::copy() {
    if (!terminal_) return;
    const pid_t foreground = tcgetpgrp(terminal_.get());
    const bool hung_up = foreground < 0;
    if (hung_up || is_ready(pipe_.writer.get(), POLLERR)) return close();
    in_foreground_ = foreground == getpgrp();

    if (in_foreground_ && unsent_.empty() && is_ready(terminal_.get(), POLLIN)) {
        std::array<char, PIPE_BUF> typed{};
        const ssize_t count = read(terminal_.get(), typed.data(), typed.size());
        if (count == 0) return close();
        if (count > 0) unsent_.assign(typed.data(), static_cast<std::size_t>(count));
    }
    // A pipe takes up to PIPE_BUF bytes whole or not at all.
    if (!unsent_.empty() && write(pipe_.writer.get(), unsent_.data(), unsent_.size()) > 0) {
        unsent_.clear();
    }
}

void InputRelay::close() {
    terminal_ = {};
    pipe_ = {};
    unsent_.clear();
}

}  // namespace isomem::launch
