// The private world through which a controller and its workers talk.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "session/ticket.hpp"
#include "world/world.hpp"

namespace isomem::session {

/// The controller is PE 0, and worker n is PE n + 1. No program sees this world, so it outlasts a
/// break of the workers' own. It breaks when a member is lost, or when one cuts it.
class Link {
public:
    static constexpr int controller = -1;

    // The mailbox's channels.
    static constexpr Channel orders = 1000;
    static constexpr Channel bulk = 1001;

    /// The cause of a break by which the controller closes a session without waiting.
    static constexpr std::string_view closed = "the controller has ended the session";

    /// Collective. `on_break` is called on a thread of the library.
    Link(const Ticket& ticket, std::function<void()> on_break);
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();

    static int pe_of(int worker) { return worker + 1; }

    [[nodiscard]] int workers() const { return world_->runtime().size - 1; }
    [[nodiscard]] World& world() const { return *world_; }
    [[nodiscard]] Health& health() const { return world_->runtime().health; }
    [[nodiscard]] Mailbox& mailbox() const { return world_->runtime().mailbox; }

    /// Collective: that worker, or the controller, gives all the same bytes.
    void spread(std::span<std::byte> bytes, int from) const;
    void meet() const;

    /// Waits for a condition that only a message from a member can bring about.
    template <typename Ready>
    void await(Ready ready, bool may_last = false) const {
        world_->runtime().routes.flush();
        world_->runtime().waiter.until(ready, {.bell = &health().bell(), .may_last = may_last});
    }

    /// Collective. Only destruction may follow.
    void finish();

private:
    std::unique_ptr<Bootstrap> bootstrap_;
    std::unique_ptr<World> world_;
};

}  // namespace isomem::session
