#include "bootstrap/store/venue.hpp"

#include <unistd.h>

#include <atomic>

#include "base/identity.hpp"

namespace isomem::store {
namespace {

constinit std::atomic<std::uint64_t> failed_meetings{0};

/// Equal only in processes that can pass each other descriptors.
std::uint64_t machine_identity() {
    return std::hash<std::string>()(
        text(net::network_identity(net::usable_interfaces()), " ", geteuid()));
}

}  // namespace

Terms Terms::of(int rank, int size, std::uint64_t heap_size,
                std::chrono::milliseconds peer_timeout) {
    if (size < 1) fail(Fault::misuse, "a job cannot have ", size, " PEs; give at least 1");
    if (size > most_pes) {
        fail(Fault::exhausted, "at most ", most_pes, " PEs can meet without a launcher, not ", size,
             "; start the job with mpirun or srun");
    }
    if (rank < 0 || rank >= size) {
        fail(Fault::misuse, "rank ", rank, " is out of range in a job of ", size, "; give 0 to ",
             size - 1);
    }
    Hello hello{rank, size, heap_size, machine_identity(), process_identity(), failed_meetings, {}};
    net::host_name().copy(hello.host.data(), hello.host.size());
    return {hello, peer_timeout, nullptr};
}

void count_failed_meeting() { ++failed_meetings; }

bool Listeners::add(Endpoint endpoint) {
    const auto delay = ClosedAtFork::delay_forks();
    Descriptor socket = open_socket(endpoint);
    if (!socket || bind(socket.get(), endpoint.address.get(), endpoint.address.size) != 0 ||
        listen(socket.get(), SOMAXCONN) != 0) {
        return false;
    }
    add(std::move(socket));
    return true;
}

void Listeners::clear() noexcept {
    for (const Descriptor& socket : sockets_) shutdown(socket.get(), SHUT_RDWR);
    sockets_.clear();
}

std::vector<int> Listeners::numbers() const {
    std::vector<int> numbers;
    numbers.reserve(sockets_.size());
    for (const Descriptor& socket : sockets_) numbers.push_back(socket.get());
    return numbers;
}

Descriptor open_socket(const Endpoint& endpoint) {
    const int made =
        socket(endpoint.address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 && errno == EAFNOSUPPORT) return {};
    Descriptor socket = Descriptor::checked(made, "open a socket");
    // Neither an earlier meeting's connections nor a caller that happens to be given PE 0's port
    // as its own may keep PE 0 from binding it.
    const int on = 1;
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return socket;
}

}  // namespace isomem::store
