#include "transport/verbs/memlock.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/arithmetic.hpp"
#include "base/descriptor.hpp"

namespace isomem::verbs {
namespace {

/// The capability counts only outside any container's user namespace, where all ids are mapped.
bool is_exempt() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
    const auto ids = read_file("/proc/self/uid_map");
    return (sets[0].effective >> CAP_IPC_LOCK & 1) != 0 &&
           (!ids || ids->find(text(UINT32_MAX)) != std::string::npos);
}

}  // namespace

std::optional<std::size_t> memlock_limit() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    // A batch system may hand the login node's soft limit on to nodes whose own is far higher.
    if (const rlimit raised{limit.rlim_max, limit.rlim_max};
        limit.rlim_cur != limit.rlim_max && setrlimit(RLIMIT_MEMLOCK, &raised) == 0) {
        limit = raised;
    }
    if (limit.rlim_cur == RLIM_INFINITY || is_exempt()) return std::nullopt;
    return limit.rlim_cur;
}

std::string memlock_advice(std::size_t needed, std::size_t limit) {
    return text(ByteSize{needed}, " of locked memory, but the memlock limit is ", ByteSize{limit},
                "; raise `ulimit -l` to ", divide_up(needed, kib), " or unlimited on every host");
}

}  // namespace isomem::verbs
