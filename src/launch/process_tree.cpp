#include "launch/process_tree.hpp"

#include <dirent.h>
#include <sys/wait.h>

#include <charconv>
#include <memory>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace isomem::launch {
namespace {

/// The number with which the text begins, or 0.
pid_t leading_number(std::string_view digits) {
    pid_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

bool has_child(idtype_t kind, pid_t process) {
    siginfo_t ignored{};
    return waitid(kind, static_cast<id_t>(process), &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

struct CloseDirectory {
    void operator()(DIR* directory) const { closedir(directory); }
};

}  // namespace

// Not every kernel has /proc/PID/task/TID/children, so this asks about each process in turn.
std::vector<pid_t> own_children() {
    std::vector<pid_t> children;
    if (!has_child(P_ALL, 0)) return children;
    const std::unique_ptr<DIR, CloseDirectory> processes(opendir("/proc"));
    while (const dirent* entry = processes ? readdir(processes.get()) : nullptr) {
        const pid_t process = leading_number(entry->d_name);
        if (process > 0 && has_child(P_PID, process)) children.push_back(process);
    }
    return children;
}

bool is_stopped(pid_t process) {
    const std::string status = read_file(text("/proc/", process, "/stat")).value_or("");
    const std::size_t after_name = status.rfind(") ");
    return after_name != std::string::npos && std::tolower(status[after_name + 2]) == 't';
}

pid_t parent_of(pid_t process) {
    constexpr std::string_view label = "\nPPid:\t";
    const std::string status = read_file(text("/proc/", process, "/status")).value_or("");
    const std::size_t at = status.find(label);
    return at == std::string::npos ? 0 : leading_number(status.substr(at + label.size()));
}

bool descends_from(pid_t process, pid_t ancestor) {
    for (pid_t parent = parent_of(process); parent > 0; parent = parent_of(parent)) {
        if (parent == ancestor) return true;
    }
    return false;
}

}  // namespace isomem::launch
