// Executes what peers ask of this PE's device, on a thread of its own.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "core/device/staging_protocol.hpp"
#include "core/device/window.hpp"
#include "core/errands.hpp"

namespace isomem::staging {

/// It waits only for the network and the device, never for a program, so it cannot deadlock.
class Server {
public:
    Server(Runtime& runtime, Device& device, const DeviceWindow& window, std::byte* area);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server() { stop(); }

    /// On any thread. It does not wait.
    void take(int sender, const Header& header, std::span<const std::byte> requests);

    void stop() noexcept;

private:
    /// A slot of ours, and the last transfer that was begun on it.
    struct Buffer {
        std::byte* data = nullptr;
        int pe = 0;
        Receipt receipt;
    };

    struct Message {
        int sender;
        Header header;
        std::vector<std::byte> requests;
        Buffer* fetched = nullptr;  ///< where the data of a put is arriving
    };

    /// A request that has been checked: all that it touches lies in the heap.
    struct Job {
        Request request;
        std::optional<Patch> patch;
        std::byte* address;
    };

    void run() noexcept;
    void begin_fetch(Message& message);
    void execute(const Message& message);
    void store(const Job& job, const std::byte* packed);
    void answer(const Message& message, const Job& job);

    /// Takes it off the front.
    [[nodiscard]] Job next_job(std::span<const std::byte>& requests) const;
    [[nodiscard]] Remote slot_of(const Message& message) const;
    Buffer& next_buffer();
    void settle(Buffer& buffer);

    Runtime& runtime_;
    Device& device_;
    const DeviceWindow& window_;
    Place area_;
    std::shared_ptr<std::byte> pin_;
    std::array<Buffer, serving_slots> buffers_;
    std::size_t turn_ = 0;

    Errands<Message> errands_;
    std::thread thread_;
};

}  // namespace isomem::staging
