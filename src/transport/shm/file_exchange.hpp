// Hands each PE's memory files to the others on its machine.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/descriptor.hpp"

namespace isomem {

/// Descriptors travel over a socket because /proc/PID/fd is closed for a PE that is not dumpable.
class FileExchange {
public:
    static constexpr std::size_t max_files = 8;
    static constexpr std::size_t max_note = 1024;

    using Receiver =
        std::function<void(int pe, std::span<const std::byte> note, std::span<Descriptor> files)>;

    /// `check` fails once a PE will never answer.
    explicit FileExchange(std::function<void()> check);

    /// What the others need in order to send to this PE.
    [[nodiscard]] std::uint64_t address() const { return address_; }

    /// Sends the note and the files to every other address, and receives as many.
    void run(std::span<const std::uint64_t> addresses, int rank, std::span<const std::byte> note,
             std::span<const int> files, const Receiver& receiver);

    /// Follows run(), which goes on without the files that it cannot open, since others wait for
    /// it.
    void require_all_files() const;

    // For one file, whose receiver learns by other means that it has been sent.

    /// False if it could not be sent.
    bool give(std::uint64_t address, int file);
    /// None if there is no room for another descriptor.
    Descriptor take();

private:
    /// Gives errno, or zero.
    int send(std::uint64_t address, int rank, std::span<const std::byte> note,
             std::span<const int> files);
    bool try_send(std::uint64_t address, int rank, std::span<const std::byte> note,
                  std::span<const int> files);
    bool try_receive(std::size_t pes, const Receiver& receiver);

    std::function<void()> check_;
    std::uint64_t address_;
    Descriptor socket_;
    bool has_lost_files_ = false;
};

}  // namespace isomem
