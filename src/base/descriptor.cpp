#include "base/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"

namespace isomem {

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

Descriptor Descriptor::checked(int result, const char* action) {
    if (result < 0 && errno == EMFILE) {
        fail(Fault::exhausted, "cannot ", action, ": too many open files; raise `ulimit -n`");
    }
    if (result < 0) fail_with_errno("cannot ", action);
    Descriptor owned(result);
    if (result > STDERR_FILENO) return owned;
    Descriptor moved(fcntl(result, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!moved) fail_with_errno("cannot ", action);
    return moved;
}

bool write_all(int descriptor, std::string_view bytes) noexcept {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno == EAGAIN) {
            pollfd writable{descriptor, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::optional<std::string> read_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return std::nullopt;
    std::string contents;
    std::array<char, 4096> buffer{};
    while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
        if (count < 0 && errno != EINTR) return std::nullopt;
        if (count > 0) contents.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return contents;
}

}  // namespace isomem
