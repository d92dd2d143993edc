// Runs a worker's commands in order, on the values that it keeps.
#pragma once

#include <optional>
#include <unordered_map>

#include "session/inbox.hpp"
#include "session/post.hpp"
#include "session/recovery.hpp"
#include "session/worker.hpp"

namespace isomem::session {

class Executor {
public:
    /// `is_consequence` is set by a command's first error in the library: to true if that only
    /// came of a break.
    Executor(const Link& link, Post& post, Recovery& recovery, const Bindings& bindings,
             std::optional<bool>& is_consequence);

    /// Until the session is closed, which also ends the post. Fails if the link does.
    void run();

private:
    void execute();
    void act();
    void fail_command(const Value& failure);
    void tell(Notice::News news, const Value& value, bool with_bytes = true) const;

    Value call();
    void answer();
    void fetch();
    void receive();
    void close();

    [[nodiscard]] Value& value_of(const Form& ref) {
        return values_[static_cast<RefId>(ref.integer)];
    }

    const Link& link_;
    Post& post_;
    Recovery& recovery_;
    const Bindings& bindings_;
    std::optional<bool>& is_consequence_;
    Inbox inbox_;
    Functions functions_;
    Order order_{};
    std::unordered_map<RefId, Value> values_;
    bool has_told_of_break_ = false;
};

}  // namespace isomem::session
