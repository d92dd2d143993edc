// Turns a symmetric address and a PE into memory that we can touch, or a transport that can.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arguments.hpp"
#include "base/arithmetic.hpp"
#include "base/clock.hpp"
#include "base/cpu.hpp"
#include "base/wait.hpp"
#include "core/control.hpp"
#include "memory/region.hpp"
#include "transport/transport.hpp"

namespace isomem {

class Audit;
struct DeviceWindow;

enum class Access { read, write };

/// What a PE lets its peers reach.
struct Exposure {
    std::vector<Region> regions;
    std::uint64_t program;
    std::string why_private;  ///< explains static data that is not among the regions
};

class Routes {
public:
    struct Links {
        std::unique_ptr<Transport> node;     ///< to the PEs of this node, itself included
        std::unique_ptr<Transport> network;  ///< to the others, if there are any
    };

    Routes(int size, Links links);

    /// Comes before connect().
    void set_handler(Handler id, const MessageHandler& handler) const;

    /// Collective.
    void connect(std::span<const int> local_pes, Exposure exposure);

    /// Makes direct() give null from now on. With an audit, check_buffer() asks that too.
    void close_direct_path(const Audit* audit);

    /// The path of every small operation: where the range is on a mapped peer, if it lies in the
    /// heap or the first segment of variables. Null sends the caller to resolve(), which is
    /// general. An `atomic_word` must be aligned.
    template <bool atomic_word = false>
    [[gnu::always_inline]] std::byte* direct(const void* address, std::size_t bytes,
                                             int pe) const noexcept {
        if (static_cast<unsigned>(pe) >= static_cast<unsigned>(size_)) [[unlikely]] {
            return nullptr;
        }
        const auto number = reinterpret_cast<std::uintptr_t>(address);
        // Chosen without a branch, so that variables cost what the heap does.
        Choice choice = atomic_word ? upper_words_ : upper_;
        const Choice lower = atomic_word ? lower_words_ : lower_;
        const bool is_lower = number < upper_base_;
        if (__builtin_expect_with_probability(is_lower, 1, 0.5)) choice = lower;
        const Window* const window = choice.window;
        const std::size_t offset = number - window->base;
        const std::size_t size = window->size();

        if (offset >= size || (!atomic_word && bytes > size - offset)) [[unlikely]] {
            return nullptr;
        }
        std::byte* const start = choice.peers[static_cast<unsigned>(pe)];
        if (start == nullptr) [[unlikely]] {
            return nullptr;
        }
        std::byte* const mapped = start + offset;
        if (mapped == nullptr) __builtin_unreachable();  // spares the caller a test
        return mapped;
    }

    /// The place of a range that lies wholly in one symmetric region and allows that access.
    [[nodiscard]] std::optional<Place> find(const void* address, std::size_t bytes,
                                            Access access) const noexcept;

    /// Likewise, if loads and stores also reach it on every PE of the node.
    [[nodiscard]] std::optional<Place> find_mapped(const void* address, std::size_t bytes,
                                                   Access access) const noexcept;

    /// Like find(), for a PE of the world, but fails with the reason.
    [[nodiscard]] Remote resolve(const void* address, std::size_t bytes, int pe,
                                 Access access) const {
        const Window& heap = windows_[heap_region];
        const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - heap.base;
        if (const std::size_t size = heap.size(); offset < size && bytes <= size - offset) {
            return {pe, {heap_region, offset}};
        }
        return resolve_static(address, bytes, pe, access);
    }

    /// For a buffer that need not be symmetric: fails if it is NULL, or begins in the heap and runs
    /// out of its open pages. Programs that overrun a block by a little run on other libraries.
    /// One in the device heap must not leave that.
    void check_buffer(const void* buffer, std::size_t bytes, const char* name) const {
        if (has_more_checks_.load(std::memory_order_relaxed)) [[unlikely]] {
            check_further(buffer, bytes, name);
        }
        const std::size_t offset =
            reinterpret_cast<std::uintptr_t>(buffer) - windows_[heap_region].base;
        const std::size_t opened = heap_opened_.load(std::memory_order_relaxed);
        if (offset < opened && bytes > opened - offset) [[unlikely]] {
            refuse(buffer, bytes, Access::read);
        }
        require_buffer(buffer, bytes, name);
    }

    [[nodiscard]] bool reaches(Remote remote) const;

    /// Null if only the transport can reach it.
    [[nodiscard]] std::byte* mapped(Remote remote) const noexcept {
        std::byte* const base =
            windows_[remote.place.region].peers[static_cast<std::size_t>(remote.pe)];
        return base == nullptr ? nullptr : base + remote.place.offset;
    }

    [[nodiscard]] bool is_local(int pe) const noexcept {
        return mapped({pe, {control_region, 0}}) != nullptr;
    }

    [[nodiscard]] Control& control_of(int local_pe) const {
        return *reinterpret_cast<Control*>(mapped({local_pe, {control_region, 0}}));
    }

    /// Wakes a PE's waits that belong to no team. On another node, its network does that.
    void wake(int pe) const noexcept {
        if (is_local(pe)) control_of(pe).presence.bell.ring();
    }

    [[nodiscard]] Transport& transport_to(int pe) const {
        return is_local(pe) ? *links_.node : *links_.network;
    }

    /// Sends a message, waits for room if it must, and wakes the receiver.
    void send(Waiter& waiter, int pe, Handler id, std::span<const std::byte> head,
              std::span<const std::byte> body) const;

    /// These three are the network's.
    [[nodiscard]] bool takes_all_atomics() const { return takes_all_atomics_; }
    [[nodiscard]] bool pins_pages() const { return links_.network && links_.network->pins_pages(); }
    [[nodiscard]] std::shared_ptr<Queues> private_queues() const {
        return links_.network ? links_.network->private_queues() : nullptr;
    }

    /// Null in a job of one node.
    [[nodiscard]] Transport* network() const { return links_.network.get(); }

    void progress(Pace pace) const;
    void progress_on_node() const { links_.node->progress(); }
    [[nodiscard]] std::uint64_t traffic() const {
        return links_.network ? links_.network->traffic() : 0;
    }
    void flush() const {
        if (links_.network) links_.network->flush();
    }

    /// For helpers, which must not use the program's waits. False if there was no room in time.
    bool send_by(Clock::time_point deadline, int pe, Handler handler,
                 std::span<const std::byte> head, std::span<const std::byte> body) {
        const bool is_sent =
            nap_until(deadline, [&] { return transport_to(pe).try_send(pe, handler, head, body); });
        flush();
        return is_sent;
    }

    /// As Transport's. Only destruction may follow the last two.
    void finish() const;
    void abandon() const noexcept;
    void drop_network() noexcept { links_.network.reset(); }

    /// Makes more of the heap reachable on every peer.
    void open_heap(std::size_t bytes);

    /// Tells check_buffer() where the device heap is.
    void open_device_heap(const DeviceWindow& heap) {
        device_heap_ = &heap;
        has_more_checks_ = true;
    }

    /// Moves the end of the heap, past which addresses are refused. Like every region's, it is a
    /// multiple of 8, so an aligned word that starts inside lies wholly inside.
    void set_heap_end(std::size_t bytes) {
        windows_[heap_region].extent.store(round_up(bytes, sizeof(std::uint64_t)),
                                           std::memory_order_relaxed);
    }

private:
    struct alignas(cache_line) Window {
        std::uintptr_t base = 0;
        std::atomic<std::size_t> extent{0};  // the heap's grows while other threads put
        std::byte** peers = nullptr;         // by PE
        bool writable = false;
        bool mapped_on_node = false;

        [[nodiscard]] std::size_t size() const { return extent.load(std::memory_order_relaxed); }
    };

    struct Choice {
        const Window* window;
        std::byte* const* peers;  // the window's, one load nearer
    };

    [[nodiscard]] Remote resolve_static(const void* address, std::size_t bytes, int pe,
                                        Access access) const;
    void check_further(const void* buffer, std::size_t bytes, const char* name) const;
    [[noreturn]] void refuse(const void* address, std::size_t bytes, Access access) const;

    int size_;
    // The heap and the variables, in the order of their addresses.
    Choice lower_{};
    Choice upper_{};
    std::uintptr_t upper_base_ = 0;
    // The same for atomics, but with no peer mapped if the network takes them all.
    Choice lower_words_{};
    Choice upper_words_{};
    bool takes_all_atomics_ = false;

    std::array<Window, region_limit> windows_;
    std::atomic<std::size_t> heap_opened_{0};
    std::atomic<const DeviceWindow*> device_heap_{nullptr};
    const Audit* audit_ = nullptr;
    std::atomic<bool> has_more_checks_{false};  // either of those
    // From calloc, so that the entries of PEs on other nodes take no memory.
    std::unique_ptr<void, void (*)(void*)> peer_tables_;
    Links links_;
    std::string why_private_;
};

}  // namespace isomem
