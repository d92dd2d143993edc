// One job as one PE sees it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/pool.hpp"
#include "core/context.hpp"
#include "memory/arena.hpp"
#include "memory/static_data.hpp"
#include "world/active_sets.hpp"
#include "world/devices.hpp"
#include "world/error_handler.hpp"
#include "world/heap.hpp"
#include "world/plan.hpp"
#include "world/splits.hpp"
#include "world/team_names.hpp"
#include "world/tensors.hpp"
#include "world/trace.hpp"

namespace isomem {
namespace channel {
struct Hub;
}

using ContextPlace = Pool<Context>::Place;

struct WorldOptions {
    Settings settings = {};
    const StaticData* static_data = nullptr;  ///< without it, only the heap is symmetric

    std::optional<Locality> locality = {};
    std::size_t heap_capacity = 0;  ///< address space to reserve; 0 for as much as can be used
    ErrorHandler error_handler = {};
    Clock::duration control_timeout = {};  ///< zero is no limit
    std::function<void()> on_heap_created = {};
    /// Called on a thread of the library, in a world whose bootstrap reports losses.
    std::function<void()> on_break = {};
};

class World {
public:
    /// Collective. The bootstrap must outlive the world.
    World(Bootstrap& bootstrap, WorldOptions options);
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World();

    /// Collective: completes all operations and waits for every PE. Only destruction may follow.
    void finish();

    /// After finish() has failed: passes the break on, and takes leave of a launcher, which would
    /// otherwise end the job.
    void withdraw();

    /// Hands a failure to the error handler. If that returns, and other PEs may be left waiting
    /// for this one, the world is broken.
    void report(Fault fault, const std::string& sentence, bool leaves_others_waiting);
    [[nodiscard]] SharedErrorHandler& error_handler() { return error_handler_; }

    /// Bounds an allocation, a free, a split or the end.
    [[nodiscard]] Deadline control_deadline() const {
        return {options_.control_timeout, "control_timeout"};
    }

    /// How many more calls of shmem_init there have been than of shmem_finalize.
    [[nodiscard]] std::atomic<std::size_t>& starts() { return starts_; }

    /// Whether it is that of a session's workers, which the program must not end.
    [[nodiscard]] std::atomic<bool>& is_in_session() { return is_in_session_; }

    [[nodiscard]] Bootstrap& bootstrap() const { return bootstrap_; }

    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] Runtime& runtime() { return runtime_; }
    /// For ISOMEM_CHECK, before the program waits for or tests these words.
    void audit_wait(const void* words, std::size_t bytes, const char* role);
    /// Likewise for a wait of another kind. It may be for the answer to a put.
    void settle_sources() {
        if (runtime_.audit) [[unlikely]] {
            settle_sources_slowly();
        }
    }

    [[nodiscard]] Context& default_context() { return default_context_; }
    [[nodiscard]] Team& world_team() { return world_team_; }
    [[nodiscard]] TeamPlace& shared_team() { return shared_team_; }
    [[nodiscard]] Heap& heap() { return heap_; }
    [[nodiscard]] Devices& devices() { return devices_; }
    [[nodiscard]] Splits& splits() { return splits_; }
    [[nodiscard]] ActiveSets& active_sets() { return active_sets_; }
    [[nodiscard]] TeamNames& team_names() { return team_names_; }
    [[nodiscard]] Tensors& tensors() { return tensors_; }

    /// Opens it if need be, on this PE alone.
    channel::Hub& channels();

    /// `name` is what Context::team() will give; for a team from a split, its place.
    ContextPlace& create_context(const Team& team, void* name, bool is_private = false);
    void destroy_context(ContextPlace& context);
    void destroy_team(TeamPlace& team);

    /// For a forked child, which is no PE but may go on reading the heap.
    void abandon() noexcept;

private:
    void settle_sources_slowly();
    Runtime::Parts parts();
    std::unique_ptr<Transport> make_network(std::span<const Region> regions, Presence& own);
    std::vector<Seat> first_seats();
    void report_findings();

    Bootstrap& bootstrap_;
    WorldOptions options_;
    SharedErrorHandler error_handler_;
    std::atomic<bool> is_running_{false};
    std::atomic<std::size_t> starts_{1};
    std::atomic<bool> is_in_session_{false};
    Plan plan_;
    Clock::time_point start_ = Clock::now();
    TraceFile trace_;
    Arena heap_arena_;
    Arena control_arena_;
    Runtime runtime_;
    Context default_context_;
    Team world_team_;
    TeamPlace shared_team_;
    Heap heap_;
    Splits splits_;
    ActiveSets active_sets_;
    Pool<Context> contexts_;
    TeamNames team_names_;
    std::mutex opening_channels_;
    // These two outlive the kernels and the tasks, for which `devices_` waits.
    std::unique_ptr<channel::Hub> channels_;
    Tensors tensors_;
    Devices devices_;
};

}  // namespace isomem
