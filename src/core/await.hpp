// The waits that several layers need, with what the table of waits says of them.
#pragma once

#include "core/device/host_copy.hpp"
#include "core/insight/conditions.hpp"

namespace isomem {

/// For a word of this PE, on the host or a GPU. Gives the value that met the condition.
template <typename Word>
Word await_word(Runtime& runtime, const Word* word, Comparison comparison, Word value) {
    const HostCopy copy(runtime, word, sizeof *word);
    Word seen{};
    const auto subject = [&] { return describe_condition(runtime, word, comparison, value, seen); };
    const auto is_met = [&] {
        seen = load_word(reinterpret_cast<const Word*>(copy.read()));
        return holds(seen, comparison, value);
    };
    runtime.waiter.until(is_met, {.subject = Subject(subject)});
    return seen;
}

inline void await_ticket(Waiter& waiter, Queues& queues, int pe, Ticket ticket,
                         Completion completion) {
    queues.hurry(pe, ticket, completion);
    const auto subject = [pe] { return text("its operations on PE ", pe, " to complete"); };
    waiter.until([&] { return queues.is_done(pe, ticket, completion); },
                 {.subject = Subject(subject)});
}

}  // namespace isomem
