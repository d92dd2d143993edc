#include "device/worker.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/deadline.hpp"
#include "base/helper_thread.hpp"

namespace isomem {
namespace {

constinit thread_local bool is_a_worker = false;

/// The thread has read that memory, and the caller's next atomic operation would wait to own it.
void prepare_coming_place(const std::vector<Task>& tasks) {
    const std::size_t coming = tasks.size() + 4;
    if (coming >= tasks.capacity()) return;
    const auto* const place = reinterpret_cast<const std::byte*>(tasks.data() + coming);
    for (std::size_t at = 0; at < sizeof(Task); at += cache_line) prepare_to_write(place + at);
}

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
    prepare_coming_place(waiting_);
    added_.store(added_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    lock.unlock();
    if (was_empty) arrivals_.ring_surely();
}

bool Worker::is_running_a_task() { return is_a_worker; }

void Worker::run() {
    using namespace std::chrono_literals;
    is_a_worker = true;
    std::vector<Task> tasks;
    Clock::duration interval{};
    for (std::uint64_t finished = 0; await_tasks();) {
        const Clock::time_point look = Clock::now();
        {
            const std::lock_guard lock(mutex_);
            tasks.swap(waiting_);
        }
        for (const Task& task : tasks) {
            task();
            finished_.store(++finished, std::memory_order_release);
        }
        tasks.clear();
        progress_.ring();
        // Each look takes cache lines from a caller that is adding, so looks grow rarer meanwhile.
        interval = is_idle() ? 0us : std::clamp<Clock::duration>(2 * interval, 1us, 32us);
        while (Clock::now() < look + interval) relax();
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
