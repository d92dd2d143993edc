// How the PEs of a world first meet, and how their job ends.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <vector>

namespace isomem {

/// Runs on a helper thread what may never return. False if it has not yet, and then it runs on.
bool run_within(std::chrono::milliseconds patience, const char* job, std::function<void()> body);

class Bootstrap {
public:
    Bootstrap(const Bootstrap&) = delete;
    Bootstrap& operator=(const Bootstrap&) = delete;
    virtual ~Bootstrap() = default;

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    /// The machine of a PE, as a number below host_count(). It costs no traffic.
    [[nodiscard]] virtual int host_of(int /*pe*/) const { return 0; }
    [[nodiscard]] int rank_on_machine() const;

    /// Such as "PE 1 of 4".
    [[nodiscard]] std::string name() const;
    [[nodiscard]] virtual int host_count() const { return 1; }

    /// Whether any two PEs of the world are threads of one process.
    [[nodiscard]] virtual bool has_thread_pes() const { return false; }

    /// A value from each PE. They stay with the launcher until they are asked for, so that a PE
    /// pays only for the peers that it uses. Any thread may ask, until finish().
    template <typename Value>
    class Shared {
    public:
        Shared(Bootstrap& bootstrap, unsigned round) : bootstrap_(&bootstrap), round_(round) {}

        [[nodiscard]] std::vector<Value> of(std::span<const int> pes) const {
            std::vector<Value> values(pes.size());
            bootstrap_->fetch(round_, pes, std::as_writable_bytes(std::span(values)));
            return values;
        }
        [[nodiscard]] Value of(int pe) const { return of(std::span(&pe, 1)).front(); }

    private:
        Bootstrap* bootstrap_;
        unsigned round_;
    };

    static constexpr std::size_t max_value = 384;

    /// Collective: returns once every PE has given its value.
    template <typename Value>
    Shared<Value> share(const Value& own) {
        static_assert(std::has_unique_object_representations_v<Value> && sizeof own <= max_value);
        share_bytes(rounds_, {reinterpret_cast<const char*>(&own), sizeof own});
        return {*this, rounds_++};
    }

    /// The bytes of others' values that this PE has asked for.
    [[nodiscard]] std::size_t fetched_bytes() const { return fetched_; }

    /// Collective: this PE is done with the world, and its memory may go when this returns.
    virtual void finish() = 0;

    /// Ends the whole job with a nonzero status. Of several PEs that do, one sentence is shown.
    [[noreturn]] void abort(std::string_view sentence);

    /// Before this is destroyed unfinished: tells the others why, if they are to report the loss.
    virtual void explain_departure(std::string_view /*sentence*/) {}

    /// Before any other PE or thread can hear of it: this PE has called for the job's end.
    void own_the_stop() { owns_stop_ = true; }

    /// Asks every PE to exit with a status. The caller goes on to leave().
    void stop_job(int status);

    /// Whether the launcher passes that on. If not, the PEs must tell each other.
    [[nodiscard]] virtual bool carries_stops() const { return false; }

    /// Takes note that the job is ending. In one that has failed, the exit handlers do not run.
    void note_stop(int status, bool failed = false);

    /// For a helper thread, after that: ends the process with its output flushed, unless a thread
    /// comes to leave() soon.
    void end_unless_leaving();
    [[nodiscard]] bool is_stopping() const { return stopping_.load(std::memory_order_acquire); }

    /// Exits with the job's status. The first thread to come runs the exit handlers.
    [[noreturn]] void leave();

    /// For a process that is ending. Streams that are locked or full hold these up for a few
    /// seconds at most, unless it waits_for_reader().
    void flush_stdout() const;
    void flush_streams() const;
    void say_last(std::string_view sentence) const;

    /// Whether this thread is running those handlers.
    [[nodiscard]] static bool is_leaving() { return leaver_ == std::this_thread::get_id(); }

    /// Whether a PE that dies or fails is reported here. If not, the launcher ends the job.
    [[nodiscard]] virtual bool reports_losses() const { return false; }

    /// Takes the sentence about the first such PE, on any thread, and returns at once.
    using LossObserver = std::function<void(const std::string&)>;

    /// Tells it at once of an earlier loss. The previous one is not called after this.
    void observe_losses(LossObserver observer);

    /// It is called, on any thread, when the launcher asks what the PEs are doing, and must not
    /// wait. The previous one is not called after this.
    void observe_inquiries(std::function<void()> observer);
    virtual void answer_inquiry(std::string_view /*lines*/) {}

    /// Fails if a PE has been lost.
    void check() const;

    /// For a forked child, which is no PE: drops what it inherited, without a word to anyone.
    virtual void abandon() noexcept {}

protected:
    Bootstrap(int rank, int size) : rank_(rank), size_(size) {}

    /// Rounds count from 0.
    virtual void share_bytes(unsigned round, std::string_view own) = 0;
    /// The PEs' values, one after the other.
    virtual std::string fetch_bytes(unsigned round, std::span<const int> pes) = 0;
    virtual void announce_abort(std::string_view sentence);
    virtual void announce_stop(int /*status*/) {}
    /// The process is about to end in order, but without its exit handlers.
    virtual void announce_exit(int /*status*/) {}

    /// Whether no other PE depends on this one's exit, or the launcher ends one that is stuck.
    [[nodiscard]] virtual bool waits_for_reader() const { return size_ == 1; }
    /// If so, only the PE that stops the job exits with its status, so that it is not cut short.
    [[nodiscard]] virtual bool is_killed_at_first_failure() const { return false; }

    void note_loss(const std::string& sentence);
    void note_inquiry();

private:
    static bool claim_exit();
    [[nodiscard]] int exit_status() const;
    void write_out(const std::function<void()>& writing) const;
    void fetch(unsigned round, std::span<const int> pes, std::span<std::byte> values);

    int rank_;
    int size_;
    unsigned rounds_ = 0;
    std::atomic<std::size_t> fetched_{0};
    std::atomic<bool> stopping_{false};
    std::atomic<int> status_{0};
    std::atomic<bool> failed_{false};
    std::atomic<bool> owns_stop_{false};
    mutable std::mutex loss_mutex_;
    std::string loss_;
    LossObserver loss_observer_;
    std::function<void()> inquiry_observer_;
    static inline std::atomic<std::thread::id>
        leaver_{};  // a process exits once, whatever its worlds
};

/// A job of one PE.
class Alone final : public Bootstrap {
public:
    Alone() : Bootstrap(0, 1) {}
    void finish() override {}
    [[nodiscard]] bool carries_stops() const override { return true; }

private:
    void share_bytes(unsigned /*round*/, std::string_view own) override {
        values_.emplace_back(own);
    }
    std::string fetch_bytes(unsigned round, std::span<const int> /*pes*/) override {
        return values_[round];
    }

    std::vector<std::string> values_;
};

}  // namespace isomem
