// A thread that runs a stream's tasks in order.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "base/doorbell.hpp"
#include "base/spin_lock.hpp"
#include "device/stream.hpp"

namespace isomem {

/// The queue has no bound, since a stream that waits must not make its caller wait. The thread
/// takes all of it at once, so the two meet at the lock only once for a burst.
class Worker {
public:
    /// It rings `progress` after each burst. A task that must be noticed sooner rings for itself.
    explicit Worker(Doorbell& progress);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    /// Runs the tasks that are left.
    ~Worker();

    void add(Task task);

    [[nodiscard]] bool is_idle() const {
        return finished_.load(std::memory_order_acquire) >= added_.load(std::memory_order_acquire);
    }

    /// Whether the caller is a task of any worker.
    static bool is_running_a_task();

private:
    void run();
    bool await_tasks();

    Doorbell& progress_;
    Doorbell arrivals_;
    SpinLock mutex_;
    std::vector<Task> waiting_;
    std::atomic<std::uint64_t> added_{0};
    std::atomic<bool> closing_{false};
    alignas(no_false_sharing) std::atomic<std::uint64_t> finished_{0};
    std::thread thread_;
};

}  // namespace isomem
