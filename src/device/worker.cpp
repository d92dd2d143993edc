#include "device/worker.hpp"

#include <mutex>
#include <span>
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
    const bool was_empty = count_ == 0;
    if (count_ == waiting_.size()) waiting_.emplace_back();
    waiting_[count_++].swap(task);
    added_.store(added_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    lock.unlock();
    if (was_empty) arrivals_.ring_surely();
}

bool Worker::is_running_a_task() { return is_a_worker; }

void Worker::run() {
    using namespace std::chrono_literals;
    is_a_worker = true;
    std::vector<Task> tasks;
    for (std::uint64_t finished = 0; await_tasks(tasks);) {
        // Each look takes cache lines from a caller that is adding, so it gets time for several.
        const Clock::time_point next_look = Clock::now() + 2us;
        std::unique_lock lock(mutex_);
        tasks.swap(waiting_);
        const std::size_t count = std::exchange(count_, 0);
        lock.unlock();
        for (const Task& task : std::span(tasks).first(count)) {
            task();
            finished_.store(++finished, std::memory_order_release);
        }
        progress_.ring();
        while (Clock::now() < next_look) relax();
    }
}

/// False once there will be no more.
bool Worker::await_tasks(std::vector<Task>& spent) {
    using namespace std::chrono_literals;
    const Clock::time_point bedtime = Clock::now() + 50us;  // about what a wake-up costs
    while (is_idle() && Clock::now() < bedtime) std::this_thread::yield();
    while (is_idle()) {
        spent.clear();
        if (const std::lock_guard lock(mutex_); count_ == 0) spent.swap(waiting_);
        spent.clear();
        const std::uint32_t armed = arrivals_.arm();
        if (closing_) return !is_idle();
        if (is_idle()) arrivals_.sleep(armed, 1h);
    }
    return true;
}

}  // namespace isomem
