// Whether a world can go on: it may be stopping, broken, or in a deadlock.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/wait.hpp"
#include "bootstrap/bootstrap.hpp"
#include "core/control.hpp"
#include "core/insight/inquiry.hpp"
#include "core/nodes.hpp"
#include "core/observer.hpp"
#include "core/routes.hpp"

namespace isomem {

class Health final : public WaitHooks {
public:
    Health(Bootstrap& bootstrap, const Nodes& nodes, const Routes& routes, Presence& own,
           Inquiry& inquiry, Clock::duration wait_limit);

    /// For this PE's waits that belong to no team.
    [[nodiscard]] Doorbell& bell() const { return own_.bell; }

    [[nodiscard]] bool is_broken() const { return own_.is_broken(); }
    /// The world is broken.
    [[nodiscard]] const char* cause() const { return own_.cause.data(); }
    [[nodiscard]] const std::uint32_t* halted() const { return own_.halted(); }

    /// Begins every blocking call: exits if the job is stopping, and fails in a broken world.
    void check() const {
        if (bootstrap_.is_stopping() || own_.is_broken()) [[unlikely]] {
            give_up();
        }
    }

    /// Makes every blocking call of every PE fail from now on, those under way included.
    void break_world(std::string_view cause) const;

    /// Before the program has the world. The observer must outlive it.
    void observe(Observer& observer) { observer_ = &observer; }

    std::uint64_t poll(Pace pace) override;
    void stalled(const Awaited& awaited, Clock::duration waited) override;
    void resumed() noexcept override;

private:
    struct Link {
        int pe;
        std::uint64_t episode;
        std::uint64_t polls;
    };

    [[noreturn]] void give_up() const;
    void look_for_deadlock(const Awaited& awaited);
    void apply_wait_limit(Clock::duration waited);
    [[nodiscard]] std::vector<Link> find_cycle() const;
    [[noreturn]] void report_deadlock() const;

    Bootstrap& bootstrap_;
    const Nodes& nodes_;
    const Routes& routes_;
    Presence& own_;
    Inquiry& inquiry_;
    Clock::duration wait_limit_;  // zero is none
    Observer* observer_ = nullptr;
    std::vector<Link> suspects_;  // only touched while the process has one thread
};

}  // namespace isomem
