// A process's link to a cluster's launcher, whichever protocol that speaks.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bootstrap/host_map.hpp"

namespace isomem {

/// A launcher lets a process join and part only once, so the link outlives shmem_finalize.
/// Any thread may call it.
class Launcher {
public:
    Launcher() = default;
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;
    virtual ~Launcher() = default;

    [[nodiscard]] virtual int rank() const = 0;
    [[nodiscard]] virtual int size() const = 0;

    /// Nothing if the launcher does not tell.
    virtual std::optional<HostMap> hosts() = 0;

    /// Collective: returns once every PE has stored its value under this key, which must be new.
    virtual void publish(const std::string& key, std::string_view value) = 0;
    virtual std::string look_up(const std::string& key, int pe) = 0;

    /// Says whether other PEs depend on this process, so that its death must end the job.
    virtual void set_needed(bool /*needed*/) {}

    /// Asks for the whole job to be killed.
    virtual void abort(int status) = 0;

    /// Says that the exit which follows is no failure. Waits for no other PE.
    virtual void part() = 0;

    /// For a forked child: closes what would keep the launcher from seeing its parent's end.
    virtual void abandon() noexcept {}
};

}  // namespace isomem
