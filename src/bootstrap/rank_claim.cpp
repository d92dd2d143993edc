#include "bootstrap/rank_claim.hpp"

#include <unistd.h>

#include <functional>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/local_socket.hpp"
#include "base/text.hpp"
#include "launch/process_tree.hpp"

namespace isomem {
namespace {

LocalAddress address_of(std::string_view rank, std::string_view holder) {
    return LocalAddress(local_name(std::hash<std::string>()(text(geteuid(), rank, " ", holder))));
}

Descriptor new_socket() {
    return Descriptor::checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket");
}

bool is_held(LocalAddress address) {
    return connect(new_socket().get(), address.get(), address.size()) == 0;
}

bool hold(LocalAddress address) {
    Descriptor socket = new_socket();
    if (bind(socket.get(), address.get(), address.size()) != 0) return false;
    shutdown(socket.release(), SHUT_RD);
    return true;
}

}  // namespace

bool is_claimed_by_ancestor(std::string_view rank) {
    for (pid_t ancestor = getppid(); ancestor > 0; ancestor = launch::parent_of(ancestor)) {
        if (is_held(address_of(rank, text("process ", ancestor)))) return true;
    }
    return false;
}

void claim_rank(std::string_view rank, std::string_view link) {
    static bool has_claimed = false;  // a start that failed may be tried again
    if (has_claimed) return;
    if (!hold(address_of(rank, link))) {
        fail(Fault::broken,
             "another process is already this PE; run one program at a time on each PE, or run the "
             "other with oshrun -n 1");
    }
    hold(address_of(rank, text("process ", getpid())));
    has_claimed = true;
}

}  // namespace isomem
