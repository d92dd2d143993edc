// A completion queue, bounce buffers and a connection to each peer in use, under one lock.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "base/doorbell.hpp"
#include "transport/verbs/connection.hpp"

namespace isomem::verbs {

/// What the parts of one PE's transport share.
struct Station {
    int rank;
    AtomicsBy atomics;
    Device& device;
    Directory& directory;
    ReceiveQueue& receives;
    Doorbell& arrivals;

    /// The regions that are the same on every PE, and so are read here. Null for the others.
    std::array<const std::byte*, region_limit> constants;

    /// Learns how to reach a PE, which may take long. It comes before greet(), with no lock held.
    std::function<void(int pe)> look_up;
    std::function<void(int pe, const Greeting& greeting)> greet;
    std::function<void(const Error& loss)> on_loss;
};

/// One is for all, and each private context has another. A failure closes the whole lane.
class alignas(no_false_sharing) Lane final : public Queues {
public:
    Lane(const Station& station, std::uint32_t number);

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override;
    Receipt get(void* dest, Remote source, const Blocks& blocks) override;
    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override;
    Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) override;
    void fence(int pe) override;
    void hurry(int pe, Ticket ticket, Completion completion) override;
    [[nodiscard]] bool is_done(int pe, Ticket ticket, Completion completion) override;
    void cancel(int pe) noexcept override;
    [[nodiscard]] Effort effort() override;

    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body);

    void take_answer(int pe, const Greeting& answer);

    // These post what is held back and take what has completed. They are false if nothing had.

    bool try_poll();
    /// From now on a completion causes an event.
    bool arm_and_poll();

    [[nodiscard]] CompletionQueue& completions() { return workshop_.completions; }

    /// Whether the last thing was a put that nobody has waited for, so that more are likely.
    [[nodiscard]] bool is_streaming() const {
        return is_streaming_.load(std::memory_order_relaxed);
    }
    [[nodiscard]] bool was_last_used_by(std::thread::id thread) const {
        return user_.load(std::memory_order_relaxed) == thread;
    }

    /// Works towards having all that was issued delivered, and says whether it is.
    bool drain();

private:
    using Lock = std::unique_lock<SpinLock>;

    Connection& connection_to(int pe, Lock& lock);
    Connection* find(int pe);
    Receipt issue(int pe, std::span<const Operation> operations);
    void tend(Connection& connection);
    void release_buffers();
    void feed_starved();
    bool poll();
    void take(const ibv_wc& completion);

    template <typename Action>
    void guarded(Action action);

    const Station& station_;
    std::uint32_t number_;
    std::atomic<std::thread::id> user_;

    alignas(no_false_sharing) SpinLock mutex_;
    std::atomic<bool> is_streaming_{false};
    bool has_failed_ = false;
    Workshop workshop_;
    std::unordered_map<int, Connection> connections_;
    std::pair<const int, Connection>* recent_ = nullptr;
    std::deque<Connection*> starved_;
    std::vector<Connection*> busy_;  // all that may have requests in flight
};

}  // namespace isomem::verbs
