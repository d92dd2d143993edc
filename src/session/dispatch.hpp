// The controller's conversation with its workers: commands out, answers and failures in.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "session/crew.hpp"
#include "session/failures.hpp"
#include "session/outbox.hpp"

namespace isomem::session {

/// Any thread may call any member. A wait can be interrupted or time out, and then nothing is
/// harmed. Once the session is broken, the first member to notice fails with the worker's own
/// failure, and the later ones with Fault::broken.
class Dispatch {
public:
    Dispatch(const Link& link, Crew& crew);

    /// Comes before a command that has no answer. It waits if the workers are far behind.
    void make_room();

    /// Never waits, and never fails for a break. With `others`, the command is for one worker and
    /// they get that.
    void post(int worker, Encoded& command, Encoded* others = nullptr);

    enum class Earlier {
        reported,  ///< a failure on that worker, or on any, ends the wait in its place
        overdue,   ///< only one that has waited long for the other workers does
        kept,
    };

    /// Gives the answer of that worker, or of one of all.
    Value ask(int worker, Encoded& command, Earlier earlier = Earlier::reported);

    /// Fails if the session is known to be broken.
    void check();

    /// What the program has not been told of yet.
    std::optional<Failure> take_failure();

    /// Tells the workers to end, and waits until they have run all commands. False if the session
    /// is broken and the program knows that.
    bool close();

    /// For an exception from the link.
    [[noreturn]] void fail_for_link();

private:
    using Lock = std::unique_lock<std::mutex>;

    struct Question {
        int missing;
        Value answer = {};
    };

    Number post_locked(int worker, Encoded& command, Encoded* others);
    Number open_question(int worker, Encoded& command);
    void hear();
    void take_notice(int worker, std::span<const std::byte> message);
    void look_for_casualty(Clock::time_point now);
    template <typename Ready>
    bool try_await(Ready ready);
    template <typename Ready>
    void await(Ready ready);
    void await_reasons();
    [[noreturn]] void fail_as_broken();

    const Link& link_;
    Crew& crew_;
    std::mutex mutex_;  // over the rest
    Number latest_ = 0;
    bool is_closed_ = false;
    std::map<Number, Question> questions_;
    Failures failures_;

    // The workers may be two marks behind.
    Number mark_ = 0;
    std::size_t load_since_mark_ = 0;
    unsigned unheard_posts_ = 0;

    Clock::time_point next_roll_call_;
    std::optional<std::string> cause_;  // of the break
    std::optional<Failure> casualty_;
    int broken_workers_ = 0;
    bool has_told_of_break_ = false;

    Outbox outbox_;
};

}  // namespace isomem::session
