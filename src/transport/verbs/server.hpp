// The callee's end of every connection: it executes the frames that need this PE's CPU.
#pragma once

#include <unordered_map>

#include "transport/verbs/lane.hpp"

namespace isomem::verbs {

/// Reads and writes arrive on these queue pairs too, unseen. It never waits for room to reply, so
/// the receive queue always fills again. For one thread at a time; the members fail if a peer has.
class Server {
public:
    Server(const Station& station, const Exposure& exposure);

    [[nodiscard]] CompletionQueue& completions() { return completions_; }

    /// Gives the answer.
    Greeting accept(int pe, bool same_program, const Greeting& call);

    /// That PE reaches no memory of ours after this.
    void shut_out(int pe) noexcept;

    /// False if nothing had arrived.
    bool poll();

private:
    static constexpr std::uint32_t depth = 2 * most_questions;
    static constexpr std::uint32_t period = depth / 4;

    struct Caller {
        int pe;
        bool same_program;
        std::string name;
        Owned<ibv_qp> pair;
        std::uint32_t unretired = 0;
        std::vector<std::uint64_t> unsent = {};
    };

    void take(const ibv_wc& completion);
    void execute(Caller& caller, std::span<const std::byte> frame);
    bool send_replies(Caller& caller);

    const Station& station_;
    const Exposure& exposure_;
    CompletionQueue completions_;
    std::unordered_map<std::uint32_t, Caller> callers_;  // by the number of the queue pair
    std::vector<Caller*> owed_;                          // those with unsent replies
};

}  // namespace isomem::verbs
