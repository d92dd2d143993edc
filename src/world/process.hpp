// What exists once in a process: its static data, and the world of shmem_init.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "memory/static_data.hpp"
#include "world/world.hpp"

namespace isomem {

class Process {
public:
    /// Never destroyed, since programs call the library from their exit handlers.
    static Process& get();

    /// Runs when the library is loaded. `by_dlopen` means that the executable is not ours.
    void load(bool by_dlopen) noexcept;

    /// Calls are counted; the first starts the world and the last finalize() ends it.
    void init();
    void finalize();

    /// Finalizes for a program that exits successfully without having done so. Other threads may
    /// still be running, so nothing is released.
    void finalize_at_exit();

    /// Fails with the reason that there is no world.
    [[noreturn]] void refuse_call() const;

    /// Such as "PE 3", even when there is no world.
    [[nodiscard]] std::string name_of_pe() const;

    /// Ends the job from a process that has no world.
    [[noreturn]] void abort(const std::string& sentence);

private:
    enum class Stage { fresh, running, finished, forked };

    Process() = default;
    void start();
    void share_static_data() noexcept;
    void greet(const Settings& settings) const;
    void after_fork_in_child() noexcept;

    StaticData static_data_;
    bool may_share_static_data_ = false;
    std::mutex forking_;

    std::recursive_mutex mutex_;  // exit handlers may run inside a call that holds it
    std::atomic<Stage> stage_{Stage::fresh};
    std::size_t starts_ = 0;
    std::unique_ptr<Bootstrap> bootstrap_;
    std::unique_ptr<World> world_;
    // What a forked child inherited: it must not be destroyed, nor look like a leak.
    std::vector<std::pair<Bootstrap*, World*>> abandoned_;
};

}  // namespace isomem
