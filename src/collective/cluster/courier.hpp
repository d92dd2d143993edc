// Carries the data of a long collective, after its members have agreed on it in a step.
#pragma once

#include <memory>
#include <span>

#include "collective/operands.hpp"
#include "core/team.hpp"

namespace isomem::collective::cluster {

/// Room that is not initialised.
class Buffer {
public:
    explicit Buffer(std::size_t bytes) : bytes_(bytes != 0 ? new std::byte[bytes] : nullptr) {}
    [[nodiscard]] std::byte* data() const { return bytes_.get(); }

private:
    std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
};

/// Collects transfers, and carries them out at once. Both sides leave out one that is empty.
class Courier {
public:
    Courier(Team& team, Collective collective) : team_(team), activity_(name_of(collective)) {}

    Courier& send(int pe, const std::byte* data, Span part) {
        if (part.size != 0) sends_.push_back({pe, {data + part.start, part.size}});
        return *this;
    }

    Courier& receive(int pe, std::byte* data, Span part) {
        if (part.size != 0) receives_.push_back({pe, {data + part.start, part.size}});
        return *this;
    }

    void run() {
        team_.runtime().mailbox.exchange(team_.collective_channel(), sends_, receives_, activity_);
        sends_.clear();
        receives_.clear();
    }

private:
    Team& team_;
    const char* activity_;
    std::vector<Mailbox::Outgoing> sends_;
    std::vector<Mailbox::Incoming> receives_;
};

}  // namespace isomem::collective::cluster
