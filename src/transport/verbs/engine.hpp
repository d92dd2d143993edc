// Takes completions and greetings: on the program's threads while they wait, or else on its own.
#pragma once

#include <mutex>
#include <thread>

#include "transport/verbs/server.hpp"
#include "transport/wire/duty.hpp"
#include "transport/wire/polite_mutex.hpp"

namespace isomem::verbs {

/// Each completion queue is armed, or else the duty's timer runs and will arm it. So issuing an
/// operation never has to wake the progress thread, and makes no system call.
///
/// Its lock covers the server and the exposure, and is taken before any lane's.
class Engine {
public:
    static constexpr std::size_t most_lanes = 65;

    /// `is_same_program` is asked only about PEs that have called.
    Engine(const Station& station, const Exposure& exposure,
           std::function<bool(int pe)> is_same_program);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    ~Engine();

    void start();
    void stop() noexcept;

    [[nodiscard]] std::unique_lock<PoliteMutex> lock() { return std::unique_lock(mutex_); }
    [[nodiscard]] Lane& shared_lane() { return *lanes_[0]; }

    /// One that nobody else has, with the connections that its last user left. Null if there are
    /// too many, and fails if the device or the memlock limit allows no more.
    std::shared_ptr<Lane> lend_lane();

    /// For any thread, whatever it holds.
    void hear(int pe, const Greeting& greeting);

    void shut_out(int pe) noexcept;

    [[nodiscard]] std::uint64_t traffic() const { return traffic_.load(std::memory_order_relaxed); }
    void flush();
    void progress();
    void rest();

    /// As Lane's, for all.
    bool drain();

    void abandon() noexcept;

private:
    [[nodiscard]] std::span<const std::unique_ptr<Lane>> lanes() const {
        return {lanes_.data(), lane_count_.load(std::memory_order_acquire)};
    }

    template <typename Action>
    void guarded(Action action);
    void note(bool has_moved);
    void poll_own_lanes();
    void arm_server();
    void arm_all();
    void run();
    void take_event();
    void take_calls();

    const Station& station_;
    std::function<bool(int)> is_same_program_;
    std::array<std::unique_ptr<Lane>, most_lanes> lanes_;
    std::atomic<std::size_t> lane_count_{1};

    std::mutex lending_;
    std::vector<Lane*> spare_lanes_;

    std::mutex hearing_;
    std::vector<std::pair<int, Greeting>> greetings_;
    net::Timer knock_;
    net::EventSet calls_;

    alignas(no_false_sharing) PoliteMutex mutex_;
    Server server_;
    Duty duty_;
    unsigned polls_ = 0;
    std::atomic<std::uint64_t> traffic_{0};
    std::atomic<bool> is_stopping_{false};
    std::thread thread_;
};

}  // namespace isomem::verbs
