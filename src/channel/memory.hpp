// A registered buffer, this PE's or a peer's, and the end of its life.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "channel/guard.hpp"
#include "core/runtime.hpp"

namespace isomem::channel {

/// What a signal does to its word.
inline constexpr AtomicRequest one_more{AtomicOp::add, sizeof(std::uint64_t), 1};

/// From the first row's start to the last one's end, or more than any memory has.
inline std::uint64_t extent_of(std::uint64_t width, std::uint64_t rows, std::uint64_t pitch) {
    std::uint64_t extent = 0;
    if (width == 0 || rows == 0) return 0;
    const bool overflows = __builtin_mul_overflow(rows - 1, pitch, &extent) ||
                           __builtin_add_overflow(extent, width, &extent);
    return overflows ? UINT64_MAX : extent;
}

class Memory;

/// What a memory is, and how this PE reaches it.
struct Facts {
    std::size_t size = 0;
    bool is_writable = true;
    Device* holder = nullptr;  ///< what copies to and from `address`; null if it is not mapped
    std::byte* address = nullptr;
    std::optional<Place> place = {};  ///< where the network takes puts, if it does
    std::string why_unmapped = {};
    /// Keeps `address` mapped. The program's handle has it, and so does each memory channel.
    std::shared_ptr<const void> mapping = {};
    std::shared_ptr<Memory> registration = {};  ///< if this PE has imported its own
};

/// The facts are settled before a channel gets it.
class Memory : public Facts {
public:
    /// `import` is zero for a registration.
    Memory(int owner, std::uint64_t memory_id, std::uint64_t import_number)
        : pe(owner), id(memory_id), import(import_number) {}

    /// Holds await_users() back while a piece is moved.
    class Use {
    public:
        /// It may be null.
        explicit Use(Memory* memory) : memory_(memory) {
            if (memory != nullptr) ++memory->users_;
        }
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;
        ~Use() {
            if (memory_ != nullptr) --memory_->users_;
        }

        [[nodiscard]] const Memory* get() const { return memory_; }

    private:
        Memory* memory_;
    };

    [[nodiscard]] bool is_open() const { return !is_closed_; }
    void require_open() const;

    /// Has close() tell the guard.
    void attach(const std::shared_ptr<Guard>& guard, Part part);

    /// When it returns, no operation begins on it any more. A user takes its Use before it asks
    /// whether the memory is open, so one of the two sees the other.
    void close();
    void await_users() const;

    /// The network is still reading it for a put.
    void note_reader(int to, Ticket ticket);
    // These follow close().
    void await_readers(Runtime& runtime);
    /// After a failure: makes the network let go of it.
    void cancel_readers(Runtime& runtime) noexcept;

    const int pe;
    const std::uint64_t id;
    const std::uint64_t import;

private:
    struct Dependent {
        std::weak_ptr<Guard> guard;
        Part part;
    };

    std::atomic<bool> is_closed_{false};
    std::atomic<int> users_{0};
    std::mutex mutex_;
    std::vector<Dependent> dependents_;
    std::map<int, Ticket> readers_;
};

}  // namespace isomem::channel
