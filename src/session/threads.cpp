// Workers that are threads of the controller's process.
#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "base/random.hpp"
#include "session/crew.hpp"

namespace isomem::session {
namespace {

/// Whoever started a thread, it finds its crew here. Never destroyed, since threads may outlast
/// the exit handlers.
struct Rolls {
    static Rolls& get() {
        static auto* const only = new Rolls;
        return *only;
    }

    /// Why each worker has ended, if it has.
    using Roll = std::vector<std::optional<std::string>>;

    std::mutex mutex;
    std::condition_variable changed;
    std::map<std::uint64_t, Roll> by_name;
};

class Threads final : public Crew {
public:
    explicit Threads(ThreadStarter start) : start_(std::move(start)) {}

    ~Threads() override {
        const std::lock_guard lock(rolls_.mutex);
        rolls_.by_name.erase(name_);
    }

    void start(const Ticket& ticket) override {
        Ticket own = ticket;
        own.roll = name_;
        for (int worker = 0; worker < ticket.workers; ++worker) {
            with_roll([](Rolls::Roll& roll) { roll.emplace_back(); });
            try {
                start_(own.for_worker(worker).to_text());
            } catch (...) {
                with_roll([](Rolls::Roll& roll) { roll.pop_back(); });
                throw;
            }
        }
    }

    std::optional<Failure> casualty() override {
        std::optional<Failure> first;
        with_roll([&](Rolls::Roll& roll) {
            for (std::size_t worker = 0; worker < roll.size() && !first; ++worker) {
                if (const std::string reason = roll[worker].value_or(""); !reason.empty())
                    first.emplace(worker, text("worker ", worker, " has stopped: ", reason));
            }
        });
        return first;
    }

    std::optional<int> dismiss(Clock::time_point deadline) override {
        std::unique_lock lock(rolls_.mutex);
        const Rolls::Roll& roll = rolls_.by_name[name_];
        const auto first_busy = [&] { return std::find(roll.begin(), roll.end(), std::nullopt); };
        if (rolls_.changed.wait_until(lock, deadline, [&] { return first_busy() == roll.end(); }))
            return std::nullopt;
        return static_cast<int>(first_busy() - roll.begin());
    }

private:
    template <typename Action>
    void with_roll(Action action) {
        const std::lock_guard lock(rolls_.mutex);
        action(rolls_.by_name[name_]);
    }

    Rolls& rolls_ = Rolls::get();
    std::uint64_t name_ = random_word();
    ThreadStarter start_;
};

}  // namespace

std::unique_ptr<Crew> make_threads(ThreadStarter start) {
    return std::make_unique<Threads>(std::move(start));
}

void sign_off(const Ticket& ticket, std::string_view reason) {
    Rolls& rolls = Rolls::get();
    const std::lock_guard lock(rolls.mutex);
    const auto found = rolls.by_name.find(ticket.roll);
    const auto worker = static_cast<std::size_t>(ticket.worker);
    if (found != rolls.by_name.end() && worker < found->second.size())
        found->second[worker] = reason;
    rolls.changed.notify_all();
}

}  // namespace isomem::session
