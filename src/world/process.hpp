// What exists once in a process: its static data, its worlds and its handlers.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "bootstrap/meeting.hpp"
#include "memory/static_data.hpp"
#include "world/registry.hpp"

namespace isomem {

/// What a program asks of a new world, beyond the settings.
struct StartRequest {
    std::optional<Meeting> meeting = {};  ///< none for the launcher's job
    std::optional<std::size_t> heap_cap = {};
    std::optional<std::size_t> device_heap_cap = {};
    std::optional<int> device_index = {};
    std::optional<Transports> transports = {};
    ErrorHandler error_handler = {};  ///< in place of the process's

    // Zero is no limit.
    std::optional<Clock::duration> rendezvous_timeout = {};  ///< without it, the setting's
    Clock::duration launcher_timeout = {};  ///< without either, in a launcher's job
    Clock::duration heap_timeout = {};
    Clock::duration control_timeout = {};
};

class Process {
public:
    /// Called while an exception from the ending of a world is being handled.
    using OnFailure = std::function<void(World&)>;

    /// Never destroyed, since programs call the library from their exit handlers.
    static Process& get();

    /// Runs when the library is loaded. `by_dlopen` means that the executable is not ours.
    void load(bool by_dlopen) noexcept;

    /// These are for the world that the thread has chosen, or else the one that init() starts.
    /// Calls are counted, and the last finalize() ends the world.
    void init();
    void finalize(const OnFailure& on_failure);
    [[nodiscard]] bool is_initialized() const { return counted_world() != nullptr; }

    /// In place of the first init().
    void init_with(const StartRequest& request);

    WorldId create(const StartRequest& request);

    /// The world is released even if it is broken, or breaks now.
    void end(World& world, const OnFailure& on_failure);

    /// Finalizes the world of init() for a program that exits successfully without having done so.
    /// Other threads may still be running, so nothing is released.
    void finalize_at_exit(const OnFailure& on_failure);

    /// At exit, by when an interpreter that loaded the library has ended, and its callbacks too.
    void forget_callbacks_of_interpreter();

    [[nodiscard]] Registry& worlds() { return worlds_; }

    /// Whether a start that is under way has made its heap.
    [[nodiscard]] bool has_unfinished_world() const { return unfinished_worlds_ != 0; }

    /// Fails with the reason that there is no world.
    [[noreturn]] void refuse_call();

    /// For failures outside any world, and the first handler of each later one.
    SharedErrorHandler& error_handler() { return error_handler_; }

    /// Hands a failure outside any world to the handler, or ends the job.
    void report(Fault fault, const std::string& sentence);

private:
    enum class Stage { fresh, started, forked };

    Process() = default;
    [[nodiscard]] World* counted_world() const;
    WorldId start(const StartRequest& request, Registry::Origin origin);
    std::unique_ptr<World> make_world(Bootstrap& bootstrap, const Settings& settings,
                                      const StartRequest& request,
                                      const std::function<void()>& on_heap_created);
    void share_static_data() noexcept;
    void share_static_data_late();
    void after_fork_in_child() noexcept;

    StaticData static_data_;
    bool is_loaded_by_dlopen_ = false;
    bool may_share_static_data_ = false;
    std::mutex forking_;

    Registry worlds_;
    SharedErrorHandler error_handler_;
    std::atomic<Stage> stage_{Stage::fresh};
    std::atomic<bool> has_greeted_{false};
    std::atomic<int> unfinished_worlds_{0};

    // For the world of init(). Exit handlers may run inside a call that holds it.
    std::recursive_mutex mutex_;
    std::unique_ptr<Bootstrap> launcher_;  // joined, but with no world, so that it can be told why
    std::vector<Bootstrap*> abandoned_launchers_;
};

}  // namespace isomem
