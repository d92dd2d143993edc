// How PEs meet that no launcher has started: at a store, which PE 0 serves.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "base/error.hpp"
#include "bootstrap/bootstrap.hpp"
#include "net/tls.hpp"

namespace isomem {

/// Holds the addresses at which its maker listens, and a random key.
using UniqueId = std::array<std::byte, 256>;

/// Listens until a meeting with the id has succeeded, in which this process must be PE 0.
UniqueId make_unique_id(const std::vector<std::string>& interfaces);

using net::TlsSettings;

struct Meeting {
    struct AtAddress {
        std::string address;  ///< as the user wrote it
        int socket = -1;      ///< one that PE 0 has bound, which stays the caller's
    };
    /// Fills `all` with every PE's `own`, by rank, or fails.
    using AllGather = std::function<void(std::span<const std::byte> own, std::span<std::byte> all)>;

    std::variant<UniqueId, AtAddress, AllGather> way;
    int rank;
    int size;
    std::uint64_t heap_size = 0;  ///< only compared among the PEs
    std::optional<TlsSettings> tls = {};
    std::vector<std::string> interfaces = {};
    std::chrono::milliseconds peer_timeout = std::chrono::seconds(60);
    bool* has_begun = nullptr;  ///< meet() sets it, and call_off() is then not needed
};

inline constexpr std::chrono::seconds default_rendezvous_timeout{120};

/// Returns once all PEs have come. This, and each later wait of the bootstrap, obeys the thread's
/// Deadline. A failure leaves nothing behind, so that the meeting can be tried again.
std::unique_ptr<Bootstrap> meet(const Meeting& meeting);

/// In place of meet(), for a PE that has failed before it: makes the calls of the all-gather that
/// the others wait in, so that they fail too.
void call_off(const Meeting::AllGather& all_gather, int rank, int size, const Error& cause);

}  // namespace isomem
