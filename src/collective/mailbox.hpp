// Ordered messages between two members of a team.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/team.hpp"

namespace isomem {

/// A short message travels at once and waits at the receiver; credits bound how many may. Of a
/// long one only an offer travels. The receiver then reads the source itself if that is
/// symmetric, and otherwise asks for it in chunks, which go straight into its buffer.
class Mailbox {
public:
    explicit Mailbox(Runtime& runtime);

    void send(const Team& team, const void* source, std::size_t bytes, int member);
    void receive(const Team& team, void* dest, std::size_t bytes, int member);

    /// Drops what was sent on a team that is being destroyed, and never received.
    void forget(const Team& team);

private:
    enum class Kind : std::uint64_t { whole, offer, symmetric_offer, chunk, go, done, credit };

    struct Header {
        std::uint64_t team;
        Kind kind;
        std::uint64_t size = 0;
        std::uint64_t region = 0;  // where the source of a symmetric offer is
        std::uint64_t offset = 0;
    };

    struct Arrival {
        Header header;
        std::vector<std::byte> body;
    };

    /// Both directions between this PE and one other, on one team.
    struct Link {
        std::mutex sending;  // one thread at a time in each direction
        std::mutex receiving;
        // Under the mailbox's mutex:
        std::size_t unreceived = 0;
        std::optional<Kind> reply;
        std::deque<Arrival> arrivals;
        std::span<std::byte> unfilled;
        std::size_t uncredited = 0;
    };

    Link& link_to(std::uint64_t team, int pe);
    void deliver(int sender, std::span<const std::byte> message);
    void post(int pe, const Header& header, std::span<const std::byte> body = {});
    void fetch(Link& link, int pe, const Header& offer, std::span<std::byte> dest);

    template <typename Ready>
    void await(int pe, const char* activity, Ready ready);

    Runtime& runtime_;
    std::mutex mutex_;
    std::map<std::pair<std::uint64_t, int>, Link> links_;
};

}  // namespace isomem
