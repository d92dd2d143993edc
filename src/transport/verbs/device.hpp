// One port of an open device, and the making of its queues and registrations.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "transport/verbs/library.hpp"
#include "transport/verbs/ports.hpp"
#include "transport/verbs/protocol.hpp"

namespace isomem::verbs {

class DeviceList {
public:
    [[nodiscard]] std::span<ibv_device*> all() const {
        return {list_.get(), list_ ? static_cast<std::size_t>(count_) : 0};
    }

private:
    int count_ = 0;
    Owned<ibv_device*> list_{library().ibv_get_device_list(&count_)};
};

/// Any thread may call any member. They fail with a sentence that names the device.
class Device {
public:
    static constexpr std::uint32_t most_inline = 128;
    static constexpr std::uint32_t soft_roce_vendor = 0xffffff;

    Device(Choice choice, const Settings& settings);

    [[nodiscard]] std::string name() const { return text("device ", choice_.port.name()); }
    [[nodiscard]] ibv_atomic_cap atomics() const { return limits_.atomic_cap; }
    [[nodiscard]] std::uint32_t max_message() const { return port_.max_msg_sz; }
    [[nodiscard]] std::uint32_t max_inline() const { return max_inline_; }

    /// Soft-RoCE keeps all requests in order, so it needs no IBV_SEND_FENCE. It must not get one:
    /// a fenced request that it has to send again waits for ever for the reads behind it.
    [[nodiscard]] bool takes_fences() const { return limits_.vendor_id != soft_roce_vendor; }

    Owned<ibv_mr> pin(std::span<std::byte> memory, unsigned access);

    Owned<ibv_cq> make_completion_queue(std::size_t size, void* owner);
    Owned<ibv_srq> make_receive_queue(std::uint32_t size);

    /// Finds the most that a queue pair of that depth takes inline, which no query tells. It comes
    /// once, before make_queue_pair().
    void try_queue_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth);
    Owned<ibv_qp> make_queue_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth);

    /// What the peer needs in order to connect to it.
    [[nodiscard]] Greeting greeting_for(const ibv_qp& pair, Greeting::Role role) const;

    /// Only a callee's queue pair lets its peer read and write.
    void connect(ibv_qp& pair, int pe, const Greeting& theirs);

    /// Readable when the function below it has something to give.
    [[nodiscard]] int completion_events() const { return channel_->fd; }
    /// The owner of a completion queue that was armed and has fired, or null.
    void* take_completion_event();

    [[nodiscard]] int device_events() const { return context_->async_fd; }
    /// A sentence about an event that communication cannot survive.
    std::optional<std::string> take_fatal_event();

    [[nodiscard]] std::string explain(const ibv_wc& failed, const std::string& peer) const;

    /// For a forked child, whose descriptors would keep the parent's queue pairs alive.
    void abandon() noexcept;

private:
    [[noreturn]] void refuse(const std::string& action, int code) const;
    Owned<ibv_qp> create_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth);
    [[nodiscard]] ibv_ah_attr route_to(const Endpoint& theirs) const;
    [[nodiscard]] std::uint32_t first_packet_of(const ibv_qp& pair) const;
    [[nodiscard]] std::uint8_t port_number() const {
        return static_cast<std::uint8_t>(choice_.port.number);
    }

    Choice choice_;
    std::uint8_t traffic_class_;
    std::uint8_t ack_timeout_;
    std::uint32_t salt_;
    Owned<ibv_context> context_;
    Owned<ibv_pd> domain_;
    Owned<ibv_comp_channel> channel_;
    ibv_device_attr limits_{};
    ibv_port_attr port_{};
    std::uint32_t max_inline_ = 0;
};

/// Such as "PE 3 on host n1".
std::string name_of(int pe, const Greeting& greeting);

}  // namespace isomem::verbs
