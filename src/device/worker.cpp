#include "device/worker.hpp"

#include <mutex>
#include <utility>

#include "base/deadline.hpp"
#include "base/helper_thread.hpp"

namespace isomem {
namespace {

constinit thread_local bool is_a_worker = false;

}  // namespace

Worker::Worker(Doorbell& progress)
    : progress_(progress), thread_(start_deputy("stream", [this] { run(); })) {}

Worker::~Worker() {
    closing_ = true;
    arrivals_.ring_surely();
    thread_.join();
}

void Worker::add(Task task) {
    std::unique_lock lock(mutex_);
    const bool was_empty = waiting_.empty();
    waiting_.push_back(std::move(task));
    added_.store(added_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    lock.unlock();
    if (was_empty) arrivals_.ring_surely();
}

bool Worker::is_running_a_task() { return is_a_worker; }

void Worker::run() {
    is_a_worker = true;
    std::vector<Task> tasks;
    for (std::uint64_t finished = 0; await_tasks(); tasks.clear()) {
        {
            const std::lock_guard lock(mutex_);
            tasks.swap(waiting_);
        }
        for (Task& task : tasks) {
            std::exchange(task, nullptr)();
            finished_.store(++finished, std::memory_order_release);
            progress_.ring();
        }
    }
}

/// False once there will be no more.
bool Worker::await_tasks() {
    using namespace std::chrono_literals;
    const Clock::time_point bedtime = Clock::now() + 50us;  // about what a wake-up costs
    while (is_idle() && Clock::now() < bedtime) std::this_thread::yield();
    while (is_idle()) {
        const std::uint32_t armed = arrivals_.arm();
        if (closing_) return !is_idle();
        if (is_idle()) arrivals_.sleep(armed, 1h);
    }
    return true;
}

}  // namespace isomem
