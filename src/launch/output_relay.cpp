#include "launch/output_relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/helper_thread.hpp"

namespace isomem::launch {
namespace {

constexpr std::size_t pipe_capacity = std::size_t{64} << 10;
constexpr std::chrono::milliseconds prompt_delay{100};

bool same_file(int one, int other) {
    struct stat first {};
    struct stat second {};
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/// A pseudo-terminal that changes no byte and is as large as oshrun's own, if one is to be had.
std::optional<Pipe> open_terminal() {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    const int master = posix_openpt(flags);
    if (master < 0) return std::nullopt;
    Descriptor reader = Descriptor::checked(master, "open a terminal");
    const int slave = unlockpt(reader.get()) == 0 ? ioctl(reader.get(), TIOCGPTPEER, flags) : -1;
    if (slave < 0) return std::nullopt;
    Descriptor writer = Descriptor::checked(slave, "open a terminal");

    termios modes{};
    tcgetattr(writer.get(), &modes);
    cfmakeraw(&modes);
    tcsetattr(writer.get(), TCSANOW, &modes);
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ioctl(writer.get(), TIOCSWINSZ, &size);
    return Pipe{std::move(reader), std::move(writer)};
}

Ending write_failure(int stream, int code) {
    if (code == EPIPE) return {status_for_signal(SIGPIPE)};  // `| head` has seen enough
    return ending_with(
        EXIT_FAILURE, "cannot write to standard ",
        stream == STDOUT_FILENO ? "output: " : "error: ", std::generic_category().message(code));
}

}  // namespace

OutputRelay::OutputRelay()
    : one_sink_(same_file(STDOUT_FILENO, STDERR_FILENO)), buffer_(pipe_capacity) {}

OutputRelay::~OutputRelay() { join(); }

Descriptor OutputRelay::connect(int pe, int stream) {
    // Behind a pipe, stdio would keep a PE's lines from the user until it had a page of them.
    const bool watched = stream == STDOUT_FILENO && isatty(stream) != 0;
    std::optional<Pipe> terminal = watched ? open_terminal() : std::nullopt;
    Pipe channel = terminal ? std::move(*terminal) : Pipe::open();
    make_nonblocking(channel.reader);
    sources_.push_back({std::move(channel.reader), stream, pe == 0 && isatty(STDIN_FILENO) != 0});
    return std::move(channel.writer);
}

void OutputRelay::start() {
    thread_ = start_thread([this] {
        try {
            relay();
        } catch (const std::exception& error) {
            report(ending_with(EXIT_FAILURE, "cannot relay the output: ", error.what()));
        }
        finished_.writer = {};
    });
}

std::optional<Ending> OutputRelay::failure() {
    const std::scoped_lock lock(failure_mutex_);
    return failure_;
}

int OutputRelay::finish() {
    finishing_.writer = {};
    return finished_.reader.get();
}

std::string_view OutputRelay::join() {
    finish();
    if (thread_.joinable()) thread_.join();
    return sink_of(STDERR_FILENO).unfinished != nullptr ? "\n" : "";
}

void OutputRelay::relay() {
    std::vector<pollfd> watched;
    do {
        watched.clear();
        Clock::time_point deadline = never;
        for (const Source& source : sources_) {
            watched.push_back({source.reader.get(), POLLIN, 0});
            deadline = std::min(deadline, source.show_by);
        }
        watched.push_back({finishing_.reader.get(), POLLIN, 0});
        wait_for_any(watched, deadline);

        const Clock::time_point polled = Clock::now();
        for (std::size_t index = 0; index < sources_.size(); ++index) {
            Source& source = sources_[index];
            if (watched[index].revents != 0) {
                read_from(source);
            } else if (source.show_by <= polled) {
                pass_on(source, source.held.size());
            }
        }
    } while (watched.back().revents == 0);

    // Takes what is there without waiting for the end: a process outside the job, such as an ssh
    // master, may have been handed a write end.
    for (Source& source : sources_) {
        while (source.reader && read_from(source)) {
        }
        pass_on(source, source.held.size());
    }
}

/// False if there was nothing to read.
bool OutputRelay::read_from(Source& source) {
    const ssize_t count = read(source.reader.get(), buffer_.data(), buffer_.size());
    if (count < 0 && errno == EAGAIN) return false;
    if (count <= 0) {  // a terminal ends with EIO
        source.reader = {};
        pass_on(source, source.held.size());
        return false;
    }
    const std::string_view fresh(buffer_.data(), static_cast<std::size_t>(count));
    source.held += fresh;
    if (const std::size_t newline = fresh.rfind('\n'); newline != std::string_view::npos) {
        pass_on(source, source.held.size() - fresh.size() + newline + 1);
    } else if (source.held.size() > max_line) {
        pass_on(source, source.held.size());
    }
    if (source.may_prompt && !source.held.empty()) source.show_by = Clock::now() + prompt_delay;
    return true;
}

void OutputRelay::pass_on(Source& source, std::size_t bytes) {
    Sink& sink = sink_of(source.stream);
    if (bytes != 0 && !sink.broken) {
        const std::string_view piece(source.held.data(), bytes);
        const bool interrupts = sink.unfinished != nullptr && sink.unfinished != &source;
        writing_ = true;
        sink.broken =
            !write_all(source.stream, interrupts ? "\n" : "") || !write_all(source.stream, piece);
        writing_ = false;
        if (sink.broken) report(write_failure(source.stream, errno));
        sink.unfinished = piece.ends_with('\n') ? nullptr : &source;
    }
    source.held.erase(0, bytes);
    source.show_by = never;
}

void OutputRelay::report(Ending failure) {
    const std::scoped_lock lock(failure_mutex_);
    if (failure_) return;
    failure_ = std::move(failure);
    failed_.writer = {};
}

OutputRelay::Sink& OutputRelay::sink_of(int stream) {
    return stream == STDOUT_FILENO || one_sink_ ? sinks_[0] : sinks_[1];
}

}  // namespace isomem::launch
