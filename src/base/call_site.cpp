#include "base/call_site.hpp"

#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <csignal>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace isomem {
namespace {

struct Module {
    std::uintptr_t base = 0;
    const char* name = nullptr;  ///< empty for the executable

    bool operator==(const Module&) const = default;
};

/// Unlike dladdr, it does not wait for a thread that is inside dlopen.
Module module_of(std::uintptr_t address) {
    struct Search {
        std::uintptr_t address;
        Module found;
    } search{address, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* each, std::size_t /*size*/, void* context) {
            Search& own = *static_cast<Search*>(context);
            for (const auto& segment : std::span(each->dlpi_phdr, each->dlpi_phnum)) {
                if (segment.p_type != PT_LOAD ||
                    own.address - each->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
                    continue;
                own.found = {each->dlpi_addr, each->dlpi_name};
                return 1;
            }
            return 0;
        },
        &search);
    return search.found;
}

std::vector<std::uintptr_t> return_addresses() {
    constexpr std::size_t most = 48;
    std::vector<std::uintptr_t> addresses;
    addresses.reserve(most);
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* context) {
            auto& found = *static_cast<std::vector<std::uintptr_t>*>(context);
            found.push_back(_Unwind_GetIP(frame));
            return found.size() < most ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &addresses);
    return addresses;
}

/// Empty if it cannot run, or takes long.
std::string output_of(std::vector<std::string> command) {
    constexpr int patience_in_ms = 3000;
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
    const Descriptor reader(ends[0]);
    Descriptor writer(ends[1]);
    const std::vector<char*> words = pointers_to(command);
    std::array<char*, 1> no_variables{};  // such as those that would make it download symbols

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int code =
        posix_spawnp(&child, words[0], &actions, nullptr, words.data(), no_variables.data());
    posix_spawn_file_actions_destroy(&actions);
    writer = {};
    if (code != 0) return "";

    std::string output;
    std::array<char, 1024> piece{};
    pollfd watched{reader.get(), POLLIN, 0};
    ssize_t size = 1;
    while (poll(&watched, 1, patience_in_ms) > 0 &&
           (size = read(reader.get(), piece.data(), piece.size())) > 0)
        output.append(piece.data(), static_cast<std::size_t>(size));
    if (size > 0) kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return output;
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_programs_line(std::string_view place) {
    return !place.empty() && !place.starts_with("??") && !place.ends_with(":?") &&
           !place.ends_with(":0") && !place.starts_with("shmem.") && !place.starts_with("shmemx.");
}

}  // namespace

CallSite CallSite::find() {
    CallSite site{};
    const Module own = module_of(reinterpret_cast<std::uintptr_t>(&return_addresses));
    Module caller;
    std::size_t count = 0;
    for (const std::uintptr_t address : return_addresses()) {
        const Module each = module_of(address);
        if (count == 0 && each == own) continue;
        if (count == 0) caller = each;
        if (each != caller || each.name == nullptr || count == site.addresses.size()) break;
        site.addresses.at(count++) = address - each.base - 1;  // inside the call's instruction
    }
    if (count == 0) return site;
    const std::string_view library = last_part(caller.name);
    if (library.starts_with("libc.so")) return named("(at exit)");
    if (library.starts_with("libstdc++.so")) return named("(on a stream)");
    if (library.starts_with("libffi")) return {};
    if (*caller.name != 0) {
        std::string_view(caller.name).copy(site.file.data(), site.file.size() - 1);
    } else if (readlink("/proc/self/exe", site.file.data(), site.file.size() - 1) < 0) {
        site = {};
    }
    return site;
}

CallSite CallSite::named(std::string_view place) {
    CallSite site{};
    place.copy(site.file.data(), site.file.size() - 1);
    return site;
}

std::string CallSite::describe() const {
    std::string path(file.data());
    if (addresses.front() == 0) return path;
    const auto in_hex = [](std::uint64_t address) {
        return text(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
    };
    std::vector<std::string> command{"addr2line", "--inlines", "--basenames", "--exe=" + path};
    for (const std::uint64_t address : addresses) {
        if (address != 0) command.push_back(in_hex(address));
    }
    const std::string lines = output_of(std::move(command));
    for (const std::string_view line : split(lines, '\n')) {
        const std::string_view place = line.substr(0, line.find(" (discriminator"));
        if (is_programs_line(place)) return std::string(place);
    }
    return text(last_part(path), "+", in_hex(addresses.front()));
}

}  // namespace isomem
