// Asks every node what its PEs are waiting for: after ISOMEM_TIMEOUT, or for oshrun.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "core/nodes.hpp"
#include "core/routes.hpp"
#include "launch/overseer.hpp"

namespace isomem {

/// A node's first PE answers for all of it, on a thread that starts with the first question. So PEs
/// that compute, or are stopped, are in the table too.
class Inquiry {
public:
    Inquiry(Bootstrap& bootstrap, const Nodes& nodes, Routes& routes);
    Inquiry(const Inquiry&) = delete;
    Inquiry& operator=(const Inquiry&) = delete;
    ~Inquiry() { stop(); }

    /// Needs the routes to be connected.
    void start();
    void stop() noexcept;

    /// For a thread whose wait has timed out. Of all such in the job, one gets the table.
    std::optional<std::string> table_for_timeout();

private:
    struct Head {
        enum class Kind : std::uint32_t { question, last_question, records, last_records };
        Kind kind;
        std::uint32_t serial;
    };

    std::string table(Head::Kind question);
    void hear(int sender, std::span<const std::byte> message);
    void answer(int asker, std::uint32_t serial);
    bool send(int pe, Head head, std::span<const WaitRecord> records, Clock::time_point deadline);
    void do_later(std::function<void()> task);
    void run_tasks();
    [[nodiscard]] std::atomic<std::int32_t>& reporter() const;

    Bootstrap& bootstrap_;
    const Nodes& nodes_;
    Routes& routes_;
    std::optional<launch::OverseerLine> overseer_;
    std::atomic<bool> is_connected_{false};

    std::mutex asking_;  // one inquiry at a time
    std::mutex mutex_;   // over the rest
    std::condition_variable changed_;
    std::uint32_t serial_ = 0;
    std::set<int> unanswered_;
    std::vector<WaitRecord> records_;
    std::deque<std::function<void()>> tasks_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace isomem
