// What the store knows and decides, apart from any socket or clock.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <vector>

#include "bootstrap/store/protocol.hpp"

namespace isomem::store {

/// News reaches PE 0's process last, once all others have said that they heard it. That process
/// may then exit at once, and the store with it.
class Ledger {
public:
    /// It must not call the ledger back, except for is_open().
    using Send = std::function<void(int pe, const Message&)>;

    /// PE 0 is yet to be admitted, and must be the first.
    Ledger(const Hello& first, Send send);

    /// Whether callers are still to be heard.
    [[nodiscard]] bool is_open() const;

    /// For a caller that has proven the key: what to dismiss it with, or nothing if it is to be
    /// admitted. One that contradicts the others fails the meeting.
    std::optional<Message> objection_to(const Hello& hello);
    void admit(const Hello& hello);
    [[nodiscard]] int absent() const { return first_.size - admitted_; }

    /// Keeps the reason for the message of a timeout.
    void note_turned_away(const std::string& origin, const std::string& reason);

    /// Fails if the PE had no right to send that; it is then to be dropped.
    void receive(int pe, const Message& message);
    void drop(int pe, std::string_view why);

    /// Only the first failure counts.
    void fail_all(const Error& error);

    /// If news is held back, the time after which to release() it even so.
    [[nodiscard]] std::optional<std::chrono::milliseconds> patience() const;
    void release();
    /// For after an objection has been sent.
    void release_if_heard();

private:
    struct Member {
        std::optional<Hello> hello;
        bool is_connected = false;
        bool is_waiting = false;
        bool knows_failure = false;
        int unheard = 0;
    };
    struct Round {
        Kind kind;
        std::size_t width;
        std::string values;
        int first_pe;
    };
    struct TurnedAway {
        std::string first_origin;
        std::size_t count = 0;
    };

    [[nodiscard]] bool is_over() const { return failure_ || is_stopped_ || is_finished_; }
    [[nodiscard]] bool is_beside_store(const Member& member) const;
    [[nodiscard]] std::string name_of(int pe) const;
    [[nodiscard]] std::string awaited() const;
    [[nodiscard]] std::optional<Error> contradiction_in(const Hello& hello) const;
    void welcome();
    void arrive(int pe, const Message& message);
    void fetch(int pe, const Message& message);
    void give_up(int pe);
    void note_told(const Hello& hello);
    void announce(const Message& news);

    Hello first_;
    Send send_;
    std::vector<Member> members_;
    int admitted_ = 0;
    std::map<std::string, TurnedAway> turned_away_;

    std::vector<Round> rounds_;  // those that are complete
    std::optional<Round> open_round_;
    int waiting_ = 0;

    std::optional<Message> failure_;
    bool is_stopped_ = false;
    bool is_finished_ = false;
    std::vector<Message> held_;
    int unheard_ = 0;

    // A meeting that has failed stays open for a moment, to tell those who are on their way.
    bool is_lingering_ = false;
    int untold_;
    std::map<std::uint64_t, std::uint64_t> told_;  // Hello::failures, by process
};

}  // namespace isomem::store
