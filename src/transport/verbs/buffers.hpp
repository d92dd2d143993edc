// The library's own registered memory: to bounce through, and to receive in.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/mapping.hpp"
#include "transport/verbs/device.hpp"

namespace isomem::verbs {

/// Zeroed and writable. A forked child does not get it, so a fork cannot move its pages.
class PinnedMemory {
public:
    PinnedMemory(Device& device, std::size_t size, unsigned remote_access = 0);

    [[nodiscard]] std::byte* data() const { return mapping_.data(); }
    [[nodiscard]] std::uint32_t remote_key() const { return pin_->rkey; }
    [[nodiscard]] ibv_sge describe(const std::byte* start, std::size_t size) const {
        return {reinterpret_cast<std::uintptr_t>(start), static_cast<std::uint32_t>(size),
                pin_->lkey};
    }

private:
    Mapping mapping_;
    Owned<ibv_mr> pin_;
};

/// Stands between the device and memory that is not symmetric, which is never registered and so
/// can never go stale. For one thread at a time.
class BounceBuffers {
    static constexpr std::size_t small_size = 512;
    static constexpr std::size_t small_count = 256;
    static constexpr std::size_t large_count = 64;
    static constexpr std::size_t large_bytes = large_count * send_size;

public:
    static constexpr std::size_t pinned_size = large_bytes + (small_count + 1) * small_size;

    explicit BounceBuffers(Device& device);

    /// For up to `send_size` bytes. Null if none is free.
    std::byte* take(std::size_t size);
    void give_back(std::byte* buffer);

    /// Room for a word that nobody will read.
    [[nodiscard]] ibv_sge sink() const {
        return describe(memory_.data() + pinned_size - small_size, sizeof(std::uint64_t));
    }
    [[nodiscard]] ibv_sge describe(const std::byte* buffer, std::size_t size) const {
        return memory_.describe(buffer, size);
    }

private:
    PinnedMemory memory_;
    std::vector<std::byte*> small_;
    std::vector<std::byte*> large_;
};

/// The one receive queue of all connections. While it is empty, the senders' devices try again.
/// Any thread may call any member.
class ReceiveQueue {
public:
    static constexpr std::uint32_t size = 256;
    static constexpr std::size_t pinned_size = size * send_size;

    explicit ReceiveQueue(Device& device);

    [[nodiscard]] ibv_srq& get() const { return *queue_; }

    /// It goes by the id, which alone is valid in a completion that has failed.
    static bool is_receive(const ibv_wc& completion) { return (completion.wr_id & mark) != 0; }

    [[nodiscard]] std::span<const std::byte> message_of(const ibv_wc& completion) const {
        return {buffer_of(completion.wr_id), completion.byte_len};
    }
    void give_back(const ibv_wc& completion) { post(completion.wr_id); }

private:
    static constexpr std::uint64_t mark = std::uint64_t{1} << 63;

    [[nodiscard]] std::byte* buffer_of(std::uint64_t id) const {
        return memory_.data() + (id & ~mark) * send_size;
    }
    void post(std::uint64_t id);

    Device& device_;
    PinnedMemory memory_;
    Owned<ibv_srq> queue_;
};

}  // namespace isomem::verbs
