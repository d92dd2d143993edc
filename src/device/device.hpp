// What a PE needs of an accelerator: memory that peers can map, copies, atomics and streams.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/descriptor.hpp"
#include "base/doorbell.hpp"
#include "base/memory_limit.hpp"
#include "base/settings.hpp"
#include "device/stream.hpp"

namespace isomem {

/// Reserved device addresses, with chunks of memory mapped one after another from the start. Sizes
/// are multiples of the device's granule. It may outlive its Device.
class DeviceRange {
public:
    DeviceRange() = default;
    DeviceRange(const DeviceRange&) = delete;
    DeviceRange& operator=(const DeviceRange&) = delete;
    virtual ~DeviceRange() = default;

    [[nodiscard]] virtual std::byte* base() const = 0;

    /// Adds a chunk of new memory, and gives the file by which other processes map it. Fails with
    /// Fault::exhausted if there is not that much.
    virtual Descriptor grow(std::size_t bytes) = 0;

    /// Adds such a chunk of another process. False if this device cannot reach that memory.
    virtual bool adopt(int file, std::size_t bytes) = 0;

    /// Takes back the chunks that lie past that size.
    virtual void shrink_to(std::size_t size) noexcept = 0;
};

/// Any thread may call any member. Only reserve(), pin(), share(), borrow() and a range's members
/// may wait for work on the streams, so that the others can serve a kernel which waits for them.
class Device {
public:
    /// The same for PEs that share one GPU. All zeros where sharing costs nothing.
    using Identity = std::array<std::uint8_t, 16>;

    struct Traits {
        DeviceKind kind;
        int index;  ///< as the driver counts them in this process
        std::string name;
        Identity identity;
        std::size_t granule;
        MemoryLimit memory;
    };

    Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    [[nodiscard]] virtual const Traits& traits() const = 0;
    [[nodiscard]] bool is_gpu() const { return traits().kind != DeviceKind::host; }

    /// Whether this device could map the memory of that one, with atomics that exclude its own.
    [[nodiscard]] virtual bool can_reach(const Identity& other) = 0;

    /// The base is a multiple of the granule.
    virtual std::shared_ptr<DeviceRange> reserve(std::size_t bytes) = 0;

    /// Lets this device reach a chunk that another has made in this process. False if it cannot.
    virtual bool admit(std::span<std::byte> chunk) = 0;

    /// How another process finds a buffer that the program has from the GPU's own allocator.
    struct BufferKey {
        std::array<std::byte, 64> allocation;
        std::uint64_t offset;
    };

    /// None if the driver cannot share that memory.
    virtual std::optional<BufferKey> share(std::span<std::byte> /*buffer*/) { return std::nullopt; }

    /// Maps such a buffer until the result ends, which must come before it is freed. May be null.
    virtual std::shared_ptr<std::byte> borrow(const BufferKey& /*key*/) { return nullptr; }

    /// Makes whole pages of host memory quick to copy and open to kernels, for as long as the
    /// result lives. That points to them as kernels see them.
    virtual std::shared_ptr<std::byte> pin(std::span<std::byte> pages) = 0;

    /// Whether the address is in a GPU's memory, whoever allocated it, so that the CPU must not
    /// touch it.
    [[nodiscard]] virtual bool is_opaque(const void* address) = 0;

    // These four are complete when they return. The buffers of a copy or a move may be anywhere,
    // and a copy moves a word of 4 or 8 bytes in one piece.

    virtual void copy(void* dest, const void* source, const Blocks& blocks) = 0;
    /// A sum in a GPU's memory takes no locks, since it is atomic for each element.
    virtual void move(const Move& move) = 0;
    virtual void clear(void* dest, std::size_t bytes) = 0;
    /// Atomic with those of kernels, on this device or a peer's. Gives the earlier value.
    virtual std::uint64_t atomic(void* word, const AtomicRequest& request) = 0;

    /// The null stream, as the device's own API names it.
    [[nodiscard]] virtual StreamHandle default_stream() const { return nullptr; }
    virtual StreamHandle create_stream() = 0;
    /// The stream is idle.
    virtual void destroy_stream(StreamHandle stream) = 0;
    /// Fails if the handle is not that of a stream of this device.
    virtual Stream& stream(StreamHandle stream) = 0;
    /// Whether all work that any Stream has been given is done.
    [[nodiscard]] virtual bool is_idle() = 0;

    virtual EventHandle create_event() = 0;
    virtual void destroy_event(EventHandle event) = 0;
    /// True also if it has never been recorded.
    [[nodiscard]] virtual bool has_happened(EventHandle event) = 0;
};

struct DeviceOptions {
    std::optional<DeviceKind> kind;  ///< without it, CUDA if there is a GPU
    std::optional<int> index;        ///< with it, that GPU becomes the calling thread's
    int rank_on_machine;

    /// Rung when a stream's task has ended.
    Doorbell& progress;

    /// Nonzero once the world is broken, which must end every wait on the device. It lies in
    /// shared memory, in a page of which nothing else is pinned.
    const std::uint32_t* halted;

    /// For a device that has failed. When it returns the world is broken, by this cause or an
    /// earlier one.
    std::function<void(const std::string& cause)> break_world;

    bool has_thread_pes;
};

/// Fails, with the cause and the cure, if there is none of the kind that is asked for.
std::unique_ptr<Device> open_device(const DeviceOptions& options);

/// All ones once any PE of this process has opened a GPU, and until then zero. One comparison with
/// it tells a fast path that a pointer is neither null nor in need of Device::is_opaque().
[[gnu::visibility("hidden")]] inline constinit std::atomic<std::uintptr_t> last_doubtful_address{0};

[[gnu::always_inline]] inline bool is_surely_host_memory(const void* address) noexcept {
    return reinterpret_cast<std::uintptr_t>(address) >
           last_doubtful_address.load(std::memory_order_relaxed);
}

[[gnu::always_inline]] inline bool has_opened_gpu() noexcept {
    return last_doubtful_address.load(std::memory_order_relaxed) != 0;
}

}  // namespace isomem
