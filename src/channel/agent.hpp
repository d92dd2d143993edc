// Serves the peers' messages about this PE's registered memory, whatever the program is doing.
#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "channel/memory.hpp"
#include "channel/protocol.hpp"
#include "core/errands.hpp"

namespace isomem::channel {

/// A put or a signal to host memory is done by the handler that receives it. The rest, which needs
/// a GPU or an answer, is left to a thread. That waits for no peer and no program.
class Agent {
public:
    explicit Agent(Hub& hub);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { stop(); }

    /// Makes it call Post::retry().
    void nudge();

    /// Comes before the network goes. Later messages are dropped.
    void stop() noexcept;

private:
    struct Message {
        int sender;
        Header header;
        std::vector<std::byte> body;
    };

    /// Shared with the transports' handlers, which outlive the agent.
    struct Door {
        std::mutex mutex;
        Agent* agent = nullptr;
        std::unordered_map<int, std::size_t> deferred;  ///< each sender's puts and signals
    };

    void receive(int sender, std::span<const std::byte> message);
    void run() noexcept;
    void execute(const Message& message);

    Hub& hub_;
    Errands<Message> errands_;
    std::shared_ptr<Door> door_ = std::make_shared<Door>();
    std::thread thread_;
};

}  // namespace isomem::channel
