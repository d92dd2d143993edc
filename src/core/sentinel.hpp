// Ends or breaks the job on this PE when it has elsewhere, even while the program computes.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "core/health.hpp"
#include "core/nodes.hpp"
#include "core/routes.hpp"

namespace isomem {

/// News is written straight into the presence of each PE on the node. A node's leader, on first
/// seeing it there, sends it to the leaders that it meets in a barrier, and so it floods the job.
/// The sentinel is a sleeping thread, which a job of one node under oshrun does without.
class Sentinel {
public:
    /// Both are called on the sentinel's thread.
    struct Report {
        std::function<void(const std::string&)> failure;  ///< takes it to the error handler
        std::function<void()> broken;                     ///< may be empty
    };

    Sentinel(Bootstrap& bootstrap, const Nodes& nodes, Routes& routes, Health& health,
             Presence& own, Report report);

    enum class Need { if_launcher_falls_short, always };

    /// Needs the routes to be connected.
    void start(Need need = Need::if_launcher_falls_short);
    void stop() noexcept;

    /// Makes every other PE exit with the status. The caller goes on to Bootstrap::leave().
    void stop_job(int status);

    /// Comes before Bootstrap::abort(). The others on the node end soon, even if the launcher
    /// cannot be told, as when their machine has been cut off.
    void abort_node() const;

    /// For a lost peer, or anything else that is found outside the program's calls. On any thread.
    void note_failure(const Error& failure);

private:
    enum class News : std::int32_t { stop, broken };
    struct Notice {
        News news;
        std::int32_t status;
    };

    void watch();
    void hear(std::span<const std::byte> message);
    void mark_node_stopping(int status) const;
    void pass_on_stop();
    void pass_on_break();
    void tell_neighbours(Notice notice, std::string_view cause,
                         const std::atomic<std::size_t>& heard);

    Bootstrap& bootstrap_;
    const Nodes& nodes_;
    Routes& routes_;
    Health& health_;
    Presence& own_;
    Report report_;
    std::vector<int> neighbours_;  // none unless this PE leads its node
    std::once_flag stop_passed_on_;
    std::atomic<std::size_t> stops_heard_{0};
    std::atomic<std::size_t> breaks_heard_{0};
    std::atomic<bool> closing_{false};
    std::once_flag first_failure_;
    std::string failure_;
    bool is_failure_own_ = false;
    std::atomic<bool> has_failure_{false};
    std::thread thread_;
};

}  // namespace isomem
