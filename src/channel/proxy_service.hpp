// A thread that moves the data of channels to any peers, and the queues that lead to it.
#pragma once

#include <atomic>
#include <isomem/channel/proxy_channel.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "channel/lane.hpp"

namespace isomem::channel {

/// The thread goes round its lanes and waits for none. Any thread may call any member.
class ProxyService {
public:
    explicit ProxyService(Hub& hub) : hub_(hub) {}
    ProxyService(const ProxyService&) = delete;
    ProxyService& operator=(const ProxyService&) = delete;
    ~ProxyService();

    [[nodiscard]] Tables& tables() { return tables_; }

    // Each does nothing if it has been done.

    void start();
    /// Completes all requests first.
    void stop();
    /// Stops it for good, and makes its handles stale.
    void close();

    /// Fails unless the request could be carried out.
    Trigger check(int semaphore, unsigned steps, device::Spot dest, device::Spot source,
                  const device::Rectangle& rows);

    /// A request of the host's. It is checked in the call.
    void ask(int semaphore, unsigned steps, device::Spot dest = {}, device::Spot source = {},
             const device::Rectangle& rows = {});

    /// Like a request, it waits until the peer has created its end of the semaphore.
    device::ProxyChannel handle(int semaphore);

private:
    enum class Phase { stopped, running, stopping, abandoning, closed };

    void require_open() const;
    void require_running() const;
    Lane& lane_for(Device& side, int pe);
    void run() noexcept;
    bool take_turn(std::vector<Lane*>& lanes);
    static bool may_end(const std::vector<Lane*>& lanes);

    Hub& hub_;
    Tables tables_;

    std::mutex mutex_;
    std::map<std::pair<bool, int>, std::unique_ptr<Lane>> lanes_;  // by is_gpu() and peer

    std::atomic<std::size_t> lane_count_{0};

    std::mutex controlling_;
    std::map<bool, Guard> guards_;  // by is_gpu()
    std::atomic<Phase> phase_{Phase::stopped};
    std::atomic<int> askers_{0};  // of the host, from before their last look at the phase
    std::atomic<bool> has_ended_{false};
    std::thread thread_;
};

/// The form of a proxy channel that is bound to two memories.
struct BoundChannel {
    std::shared_ptr<ProxyService> service;
    int semaphore;
    device::U32 dest;
    device::U32 source;
};

}  // namespace isomem::channel
