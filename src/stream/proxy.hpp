// The thread that carries out what kernels ask of peers which they cannot reach.
#pragma once

#include <atomic>
#include <isomem/device/queue.hpp>
#include <mutex>
#include <thread>
#include <vector>

#include "core/context.hpp"

namespace isomem::stream {

/// It executes the queue's requests in order, with Staging. It waits only for the network and for
/// copies, and neither allocates on the device nor synchronises it.
class Proxy final : public Courier {
public:
    Proxy(Context& default_context, device::detail::QueueOnHost& on_host,
          device::detail::QueueOnDevice* on_device);
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;
    ~Proxy();

    void complete() override;

private:
    using Position = device::detail::Ticket;

    Position last_claimed();

    void run() noexcept;
    bool execute_batch();
    void execute(const device::detail::Request& request, device::U64* payload);
    void track(int pe, Ticket ticket);
    void send_all();
    void complete_all();
    void await_work();

    Context& context_;
    Runtime& runtime_;
    Staging& staging_;
    device::detail::QueueOnHost& on_host_;
    device::detail::QueueOnDevice* on_device_;
    device::detail::Queue queue_;

    // The thread's own.
    struct Peer {
        Ticket latest = 0;  ///< zero once it is complete
        bool is_unsent = false;
    };
    Position executed_ = 0;
    std::vector<Peer> peers_;
    std::vector<int> unsent_;
    std::vector<int> incomplete_;

    alignas(no_false_sharing) std::mutex asking_;
    std::atomic<Position> wanted_{0};
    std::atomic<Position> completed_{0};
    std::atomic<bool> closing_{false};
    Doorbell bell_;
    std::thread thread_;
};

}  // namespace isomem::stream
