#include "session/worker.hpp"

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/helper_thread.hpp"
#include "collective/collectives.hpp"
#include "session/crew.hpp"
#include "session/executor.hpp"
#include "world/current.hpp"

namespace isomem::session {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_with_functions = 2s;

constinit thread_local const Ticket* served = nullptr;

/// A function that only computes never hears that its session has ended, so its process is ended.
void exit_soon() {
    start_helper("orphan", [] {
        std::this_thread::sleep_for(patience_with_functions);
        run_within(500ms, "flushing", [] { std::fflush(stdout), fcloseall(); });
        _exit(status_when_cut_off);
    }).detach();
}

class Servant {
public:
    Servant(const Ticket& ticket, const Bindings& bindings)
        : ticket_(ticket), bindings_(bindings), link_(ticket, [this] { hear_of_break(); }) {
        has_link_ = true;
    }
    Servant(const Servant&) = delete;
    Servant& operator=(const Servant&) = delete;

    void run() {
        std::optional<Recovery> recovery;
        std::optional<Post> post;
        try {
            recovery.emplace(link_);
            take_post(post, *recovery);
            link_.meet();
            Executor(link_, *post, *recovery, bindings_, is_consequence_).run();
            link_.finish();
        } catch (const std::exception& error) {
            Health& health = link_.health();
            if (health.is_broken() && health.cause() == Link::closed) return;
            const std::string cause = health.is_broken()
                                          ? health.cause()
                                          : text("worker ", ticket_.worker, ": ", error.what());
            health.break_world(cause);
            fail(Fault::broken, "the session has ended, since ", cause);
        }
    }

private:
    void take_post(std::optional<Post>& post, Recovery& recovery) {
        std::vector<Assignment> all(static_cast<std::size_t>(link_.workers()));
        link_.spread(std::as_writable_bytes(std::span(all)), Link::controller);
        const Assignment own = all[static_cast<std::size_t>(ticket_.worker)];
        UniqueId id = ticket_.worker == 0 ? make_id_for(ticket_.kind) : UniqueId{};
        link_.spread(id, 0);

        const Deadline::OwnCheck check(
            [&](bool outer_says_stop) { return outer_says_stop || link_.health().is_broken(); });
        post.emplace(
            StartRequest{.meeting = Meeting{id, ticket_.worker, link_.workers()},
                         .device_index = own.device >= 0 ? std::optional(own.device) : std::nullopt,
                         .error_handler = std::bind_front(&Servant::keep_error, this)},
            own.groups, recovery);
        recovery.ignore(post->couriers().program_channel());
        world_ = &post->world();
    }

    void keep_error(const World* world, Fault fault, const std::string& sentence) {
        if (std::this_thread::get_id() == thread_ && !is_consequence_)
            is_consequence_ = fault == Fault::broken;
        bindings_.keep_error(world, fault, sentence);
    }

    void hear_of_break() {
        if (ticket_.kind == Workers::processes) exit_soon();
        if (!has_link_) return;
        link_.health().bell().ring_surely();
        Process::get().worlds().for_each([&](World& world) {
            if (&world == world_) world.runtime().health.break_world(link_.health().cause());
        });
    }

    const Ticket& ticket_;
    const Bindings& bindings_;
    std::thread::id thread_ = std::this_thread::get_id();
    std::optional<bool> is_consequence_;
    std::atomic<const World*> world_{nullptr};
    std::atomic<bool> has_link_{false};
    Link link_;
};

}  // namespace

void serve(const Ticket& ticket, const Bindings& bindings) {
    if (is_serving()) fail(Fault::misuse, "this thread is a worker already");
    Registry& worlds = Process::get().worlds();
    const WorldId choice = worlds.id_of(chosen_world);
    const auto leave = [&](std::string_view reason) {
        served = nullptr;
        worlds.choose(choice);
        if (ticket.kind == Workers::threads) sign_off(ticket, reason);
    };
    served = &ticket;
    try {
        Servant(ticket, bindings).run();
    } catch (const std::exception& error) {
        leave(error.what());
        throw;
    }
    leave("");
}

bool is_serving() { return served != nullptr; }

bool is_serving(const UniqueId& session) { return is_serving() && served->id == session; }

}  // namespace isomem::session
