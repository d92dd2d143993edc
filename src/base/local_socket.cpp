#include "base/local_socket.hpp"

#include <sys/random.h>

#include <cstddef>

#include "base/error.hpp"

namespace isomem {

LocalAddress::LocalAddress(std::string_view name)
    : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size())) {
    if (size_ > sizeof address_) {
        fail(Fault::setting, "the socket name ", Quoted{name}, " is too long");
    }
    address_.sun_family = AF_UNIX;
    name.copy(&address_.sun_path[1], name.size());
}

std::uint64_t random_word() {
    std::uint64_t word = 0;
    if (getrandom(&word, sizeof word, 0) != sizeof word) fail_with_errno("cannot get random bytes");
    return word;
}

std::string local_name(std::uint64_t word) { return text("isomem-", word); }

}  // namespace isomem
