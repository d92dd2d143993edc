// Unix sockets in the abstract namespace, which leave no file behind.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace isomem {

class LocalAddress {
public:
    explicit LocalAddress(std::string_view name);
    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&address_); }
    [[nodiscard]] socklen_t size() const { return size_; }

private:
    sockaddr_un address_{};
    socklen_t size_;
};

/// From the kernel's generator, so that two jobs never draw the same.
std::uint64_t random_word();

/// The socket name that goes with a random word.
std::string local_name(std::uint64_t word);

}  // namespace isomem
