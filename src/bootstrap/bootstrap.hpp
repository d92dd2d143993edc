// How the PEs of a world first meet, and how their job ends.
#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <vector>

namespace isomem {

class Bootstrap {
public:
    Bootstrap(const Bootstrap&) = delete;
    Bootstrap& operator=(const Bootstrap&) = delete;
    virtual ~Bootstrap() = default;

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    /// Collective: every PE's value, by rank.
    template <typename Value>
    std::vector<Value> gather(const Value& own) {
        static_assert(std::has_unique_object_representations_v<Value>);
        const std::string bytes = gather_bytes({reinterpret_cast<const char*>(&own), sizeof own});
        std::vector<Value> values(bytes.size() / sizeof own);
        std::memcpy(values.data(), bytes.data(), values.size() * sizeof own);
        return values;
    }

    /// Collective: this PE is done with the world, and its memory may go when this returns.
    virtual void finish() = 0;

    /// Ends the whole job with a nonzero status. Of several PEs that do, one sentence is shown.
    [[noreturn]] void abort(std::string_view sentence);

    /// Asks every PE to exit with a status. The caller goes on to leave().
    void stop_job(int status);
    [[nodiscard]] bool is_stopping() const { return stopping_.load(std::memory_order_acquire); }

    /// Exits with the job's status. The first thread to come runs the exit handlers.
    [[noreturn]] void leave();

    /// Whether this thread is running those handlers.
    [[nodiscard]] bool is_leaving() const { return leaver_ == std::this_thread::get_id(); }

    /// Threads of ours in this process, which can do nothing for the program.
    [[nodiscard]] virtual int helper_threads() const { return 0; }

    /// For a forked child, which is no PE: drops what it inherited, without a word to anyone.
    virtual void abandon() noexcept {}

protected:
    Bootstrap(int rank, int size) : rank_(rank), size_(size) {}

    virtual std::string gather_bytes(std::string_view own) = 0;
    virtual void announce_abort(std::string_view sentence);
    virtual void announce_stop(int /*status*/) {}

    /// In a job that has failed, the exit handlers do not run.
    void note_stop(int status, bool failed = false);

    /// Ends the process with its output flushed, unless a thread is in leave() already.
    void end_unless_leaving();

private:
    bool claim_exit();

    int rank_;
    int size_;
    std::atomic<bool> stopping_{false};
    std::atomic<int> status_{0};
    std::atomic<bool> failed_{false};
    std::atomic<std::thread::id> leaver_{};
};

/// A job of one PE.
class Alone final : public Bootstrap {
public:
    Alone() : Bootstrap(0, 1) {}
    void finish() override {}

private:
    std::string gather_bytes(std::string_view own) override { return std::string(own); }
};

}  // namespace isomem
