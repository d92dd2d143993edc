// Carries the data of a long collective, once its members have agreed on it in a step.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "collective/cluster/step.hpp"
#include "collective/operands.hpp"
#include "core/transfers.hpp"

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
    /// For members that have agreed already.
    Courier(Team& team, Collective collective)
        : team_(team),
          transfers_(team.runtime().mailbox, team.collective_channel(), Mailbox::short_limit,
                     name_of(collective)) {}

    /// The step comes with the first run(), so that it also carries the word that we are ready to
    /// receive. A member that has nothing to carry must still run once.
    Courier(Team& team, const Call& call) : Courier(team, call.collective) { unagreed_ = call; }

    Courier& send(int pe, const std::byte* data, Span part) {
        if (part.size != 0) sends_.push_back({pe, {data + part.start, part.size}});
        return *this;
    }

    Courier& receive(int pe, std::byte* data, Span part) {
        if (part.size != 0) transfers_.receive({pe, {data + part.start, part.size}});
        return *this;
    }

    void run() {
        if (const auto call = std::exchange(unagreed_, std::nullopt)) step(team_, *call);
        for (const Mailbox::Outgoing& each : sends_) transfers_.send(each);
        sends_.clear();
        transfers_.complete();
    }

private:
    Team& team_;
    std::optional<Call> unagreed_;
    std::vector<Mailbox::Outgoing> sends_;
    Transfers transfers_;
};

}  // namespace isomem::collective::cluster
