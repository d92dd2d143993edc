#include "bootstrap/store/job_key.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/bytes.hpp"
#include "base/settings.hpp"

namespace isomem::store {
namespace {

constexpr std::size_t shortest_key = 16;
constexpr const char* or_set_it = "set ISOMEM_JOB_KEY to the same secret on all PEs";

std::string home_folder() {
    if (const char* const home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> room{};
    getpwuid_r(geteuid(), &entry, room.data(), room.size(), &found);
    if (found == nullptr) fail(Fault::setting, "there is no HOME to keep a key in; ", or_set_it);
    return found->pw_dir;
}

[[noreturn]] void fail_to(const char* action, const std::string& path) {
    const int code = errno;
    fail(Fault::system, "cannot ", action, " the key file ", Quoted{path}, ": ",
         std::generic_category().message(code), "; mend that, or ", or_set_it);
}

/// A link appears whole and never replaces a file, also on NFS, so of racing makers one wins.
void make_key_file(const std::string& path) {
    const std::string digits = to_hex(raw_bytes(net::random_key()));
    std::string draft = path + ".XXXXXX";
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    if (!file) fail_to("make", path);
    const bool is_there = write_all(file.get(), digits + "\n") && fsync(file.get()) == 0 &&
                          (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
    const int code = errno;
    unlink(draft.c_str());
    errno = code;
    if (!is_there) fail_to("make", path);
}

net::Key read_key_file(const std::string& path) {
    const auto open_it = [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); };
    Descriptor file(open_it());
    if (!file && errno == ENOENT) {
        make_key_file(path);
        file = Descriptor(open_it());
    }
    struct stat facts {};
    if (!file || fstat(file.get(), &facts) != 0) fail_to("read", path);
    if (facts.st_uid != geteuid()) {
        fail(Fault::denied, "the key file ", Quoted{path},
             " belongs to another user; remove it, or ", or_set_it);
    }
    if ((facts.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        fail(Fault::denied, "the key file ", Quoted{path},
             " is open to other users; remove it, and a private one will be made");
    }
    std::array<char, 1024> room{};
    const ssize_t count = read(file.get(), room.data(), room.size());
    if (count < 0) fail_to("read", path);
    std::string_view words(room.data(), static_cast<std::size_t>(count));
    words = words.substr(0, words.find_last_not_of(" \t\r\n") + 1);
    if (words.size() < shortest_key) {
        fail(Fault::denied, "the key file ", Quoted{path},
             " is too short; remove it, and a new one will be made");
    }
    const net::Key key = key_from(words);
    explicit_bzero(room.data(), room.size());
    return key;
}

}  // namespace

net::Key key_from(std::string_view words) {
    return net::Signer(net::Key{}).sign(std::as_bytes(std::span(words)));
}

void set_job_key(Venue& venue, bool has_certificates) {
    venue.key_cure = or_set_it;
    if (const auto found = setting::isomem_job_key.find()) {
        if (found->value.size() < shortest_key) {
            fail(Fault::setting, "ISOMEM_JOB_KEY is short enough to be guessed; give at least ",
                 shortest_key, " random characters, such as those of `openssl rand -hex 32`");
        }
        venue.key = key_from(found->value);
    } else if (!has_certificates) {
        const std::string path = home_folder() + "/.isomem-key";
        venue.key = read_key_file(path);
        venue.key_cure = text("copy ", Quoted{path}, " to every host, or ", or_set_it);
    }
}

}  // namespace isomem::store
