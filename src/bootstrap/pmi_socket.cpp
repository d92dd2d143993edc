#include "bootstrap/pmi_socket.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/error.hpp"
#include "base/polling.hpp"

namespace isomem {
namespace {

/// Slurm takes all that one read gives it for one request.
void wait_until_read(int socket) {
    int unread = 0;
    while (ioctl(socket, SIOCOUTQ, &unread) == 0 && unread > 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
}

}  // namespace

std::string_view pmi_field(std::string_view line, std::string_view name) {
    for (const std::string_view word : split(line, ' ')) {
        if (word.starts_with(name) && word.substr(name.size()).starts_with('=')) {
            return word.substr(name.size() + 1);
        }
    }
    return {};
}

void LineSocket::send(std::string_view line) const {
    const std::string whole = text(line, "\n");
    for (std::string_view rest = whole; !rest.empty();) {
        const ssize_t sent = ::send(get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR && errno != EAGAIN) return;
        if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
    }
}

std::optional<std::string> LineSocket::receive() {
    std::size_t end = 0;
    while ((end = unread_.find('\n')) == std::string::npos) {
        std::array<char, 1024> buffer{};
        is_ready(get(), POLLIN, never);
        const ssize_t length = recv(get(), buffer.data(), buffer.size(), 0);
        if (length > 0) {
            unread_.append(buffer.data(), static_cast<std::size_t>(length));
        } else if (length == 0 || (errno != EINTR && errno != EAGAIN)) {
            return std::nullopt;
        }
    }
    std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    return line;
}

std::string PmiSocket::ask(std::string_view request) {
    const bool is_barrier = pmi_field(request, "cmd") == "barrier_in";
    const std::lock_guard turn(is_barrier ? barrier_turn_ : turn_);
    if (is_barrier) {
        tell(request);
    } else {
        socket_.send(request);
    }
    return await(is_barrier);
}

std::optional<std::string> PmiSocket::ask_first(std::string_view request) {
    constexpr std::chrono::seconds patience(60);
    socket_.send(request);
    return is_ready(socket_.get(), POLLIN, Clock::now() + patience) ? socket_.receive()
                                                                    : std::nullopt;
}

void PmiSocket::tell(std::string_view request) {
    const std::lock_guard turn(turn_);
    socket_.send(request);
    wait_until_read(socket_.get());
}

void PmiSocket::finalize() {
    turn_.lock();
    socket_.send("cmd=finalize");
    await(/*barrier=*/false);
}

std::string PmiSocket::await(bool barrier) {
    std::optional<std::string>& wanted = barrier ? barrier_answer_ : answer_;
    std::unique_lock lock(mutex_);
    while (true) {
        received_.wait(lock, [&] { return wanted || !is_receiving_; });
        if (wanted) return std::exchange(wanted, std::nullopt).value_or("");
        if (is_closed_) {
            fail(Fault::broken,
                 "the launcher has closed its PMI socket; see whether another PE has failed");
        }
        is_receiving_ = true;
        lock.unlock();
        auto line = socket_.receive();
        lock.lock();
        is_receiving_ = false;
        is_closed_ = !line;
        if (line) (pmi_field(*line, "cmd") == "barrier_out" ? barrier_answer_ : answer_) = line;
        received_.notify_all();
    }
}

}  // namespace isomem
