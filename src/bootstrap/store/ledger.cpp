#include "bootstrap/store/ledger.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "bootstrap/bootstrap.hpp"

namespace isomem::store {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_rounds = 1024;
constexpr std::size_t most_reasons = 6;

static_assert(most_fetched * sizeof(int) <= longest_request);
static_assert(most_fetched * Bootstrap::max_value <= longest_reply);
static_assert(most_pes * sizeof(int) <= longest_reply);

void require(bool is_allowed) {
    if (!is_allowed) fail(Fault::broken, "it sent a message out of turn");
}

std::string heap_of(const Hello& hello) {
    return hello.heap_size == 0 ? "no heap size" : text("a heap of ", hello.heap_size, " bytes");
}

}  // namespace

Ledger::Ledger(const Hello& first, Send send)
    : first_(first),
      send_(std::move(send)),
      members_(static_cast<std::size_t>(first.size)),
      untold_(first.size) {}

bool Ledger::is_open() const { return failure_ ? is_lingering_ : absent() > 0; }

bool Ledger::is_beside_store(const Member& member) const {
    return member.hello && member.hello->process == first_.process;
}

std::string Ledger::name_of(int pe) const { return members_[pe].hello.value_or(Hello{}).name(); }

std::optional<Error> Ledger::contradiction_in(const Hello& hello) const {
    if (hello.size != first_.size) {
        return Error(Fault::mismatch,
                     text(hello.name(), " gave a size of ", hello.size, ", but ", first_.name(),
                          " gave ", first_.size, "; give all PEs the same"));
    }
    if (hello.rank < 0 || hello.rank >= hello.size) {
        return Error(Fault::misuse, text(hello.name(), " is outside a job of ", hello.size));
    }
    if (members_[hello.rank].hello) {
        return Error(Fault::misuse,
                     text("rank ", hello.rank, " is taken twice, by ", name_of(hello.rank),
                          " and by ", hello.name(), "; give each PE its own"));
    }
    if (hello.heap_size != first_.heap_size) {
        return Error(Fault::mismatch,
                     text(hello.name(), " gave ", heap_of(hello), ", but ", first_.name(), " gave ",
                          heap_of(first_), "; give all PEs the same"));
    }
    return std::nullopt;
}

std::optional<Message> Ledger::objection_to(const Hello& hello) {
    const auto told = told_.find(hello.process);
    const bool is_retry = told != told_.end() && hello.failures > told->second;
    if (!is_open() || is_retry) return Message{Kind::later};
    if (const auto contradiction = contradiction_in(hello)) fail_all(*contradiction);
    if (!failure_) return std::nullopt;
    note_told(hello);
    return failure_;
}

void Ledger::admit(const Hello& hello) {
    members_[hello.rank] = {hello, true};
    send_(hello.rank, {Kind::admitted, 0, std::string(bytes_of(first_))});
    if (++admitted_ == first_.size) welcome();
}

void Ledger::welcome() {
    std::unordered_map<std::uint64_t, int> machines;
    std::unordered_set<std::uint64_t> processes;
    Message message{Kind::welcome};
    for (const Member& member : members_) {
        const Hello hello = member.hello.value_or(Hello{});
        message.body += bytes_of(machines.emplace(hello.machine, machines.size()).first->second);
        if (!processes.insert(hello.process).second) message.number = 1;
    }
    for (int pe = 0; pe < first_.size; ++pe) send_(pe, message);
}

void Ledger::note_turned_away(const std::string& origin, const std::string& reason) {
    if (turned_away_.size() == most_reasons && !turned_away_.contains(reason)) return;
    ++turned_away_.try_emplace(reason, TurnedAway{origin}).first->second.count;
}

void Ledger::receive(int pe, const Message& message) {
    Member& member = members_[pe];
    switch (message.kind) {
        case Kind::share:
        case Kind::finish: return arrive(pe, message);
        case Kind::fetch: return fetch(pe, message);
        case Kind::give_up: return give_up(pe);
        case Kind::stop:
            require(absent() == 0);
            if (is_finished_ || std::exchange(is_stopped_, true)) return;
            return announce({Kind::stopped, message.number});
        case Kind::abort:
            return fail_all({Fault::broken, text(name_of(pe), " failed: ", message.body)});
        case Kind::quit:
            return fail_all({Fault::broken, text(name_of(pe), " left without finalizing")});
        case Kind::heard:
            if (member.unheard == 0) return;  // from beside the store
            --member.unheard;
            --unheard_;
            return release_if_heard();
        default: require(false);
    }
}

void Ledger::arrive(int pe, const Message& message) {
    if (is_over()) return;
    const std::size_t width = message.body.size();
    require(absent() == 0 && !members_[pe].is_waiting && width <= Bootstrap::max_value &&
            rounds_.size() < most_rounds);
    if (!open_round_) {
        open_round_ = {message.kind, width, std::string(width * members_.size(), '\0'), pe};
    }
    if (message.kind != open_round_->kind || width != open_round_->width) {
        return fail_all({Fault::mismatch,
                         text(name_of(pe), " and ", name_of(open_round_->first_pe),
                              " start up or finalize differently; link all with the same Isomem")});
    }
    open_round_->values.replace(width * static_cast<std::size_t>(pe), width, message.body);
    members_[pe].is_waiting = true;
    if (++waiting_ < first_.size) return;

    rounds_.push_back(std::move(*open_round_));
    open_round_.reset();
    waiting_ = 0;
    for (Member& member : members_) member.is_waiting = false;
    is_finished_ = message.kind == Kind::finish;
    if (is_finished_) return announce({Kind::farewell});
    for (int each = 0; each < first_.size; ++each) send_(each, {Kind::released});
}

void Ledger::fetch(int pe, const Message& message) {
    const std::string_view ranks = message.body;
    require(message.number >= 0 && message.number < std::ssize(rounds_) &&
            ranks.size() <= most_fetched * sizeof(int));
    const Round& round = rounds_[message.number];
    Message reply{Kind::values};
    for (std::size_t at = 0; at < ranks.size(); at += sizeof(int)) {
        const int rank = value_in<int>(ranks.substr(at, sizeof(int))).value_or(-1);
        require(rank >= 0 && rank < first_.size);
        reply.body.append(round.values, round.width * static_cast<std::size_t>(rank), round.width);
    }
    send_(pe, reply);
}

std::string Ledger::awaited() const {
    std::vector<int> pes;
    for (int pe = 0; pe < first_.size; ++pe) {
        if (absent() > 0 ? !members_[pe].hello : !members_[pe].is_waiting) pes.push_back(pe);
    }
    if (absent() == 0) return list_of_pes(pes);
    std::string refusals;
    for (const auto& [reason, callers] : turned_away_) {
        refusals +=
            text(refusals.empty() ? " (PE 0 turned away " : "; and ", "a caller from ",
                 callers.first_origin,
                 callers.count > 1 ? text(" and ", callers.count - 1, " more") : "", ": ", reason);
    }
    return text(list_of_pes(pes), ", which never came", refusals, refusals.empty() ? "" : ")");
}

void Ledger::give_up(int pe) {
    if (is_over()) {
        if (is_beside_store(members_[pe])) release();
        return;
    }
    if (absent() == 0 && !members_[pe].is_waiting) return;  // its answer is on the way
    const std::string others = awaited();
    send_(pe, with_sentence(Kind::overdue, 0, others));
    fail_all({Fault::timeout, text(name_of(pe), " gave up waiting for ", others)});
}

void Ledger::drop(int pe, std::string_view why) {
    Member& member = members_[pe];
    member.is_connected = false;
    unheard_ -= std::exchange(member.unheard, 0);
    fail_all({Fault::broken, text(name_of(pe), " was lost: ", why)});
    release_if_heard();
}

void Ledger::fail_all(const Error& error) {
    if (is_over()) return;
    failure_ = failure_message(error);
    is_lingering_ = absent() > 0 && error.fault() != Fault::timeout;
    for (const Member& member : members_) {
        if (is_lingering_ && member.hello) note_told(*member.hello);
    }
    announce(failure_message(error));
}

void Ledger::note_told(const Hello& hello) {
    if (told_.size() < 2 * members_.size()) {
        told_[hello.process] = std::max(told_[hello.process], hello.failures);
    }
    if (hello.rank < 0 || hello.rank >= first_.size) return;
    if (!std::exchange(members_[hello.rank].knows_failure, true)) --untold_;
}

void Ledger::announce(const Message& news) {
    for (int pe = 0; pe < first_.size; ++pe) {
        Member& member = members_[pe];
        if (!member.is_connected || is_beside_store(member)) continue;
        ++member.unheard;
        ++unheard_;
        send_(pe, news);
    }
    held_.push_back(news);
    release_if_heard();
}

void Ledger::release_if_heard() {
    if (unheard_ == 0 && !(is_lingering_ && untold_ > 0)) release();
}

std::optional<std::chrono::milliseconds> Ledger::patience() const {
    if (held_.empty()) return std::nullopt;
    return is_lingering_ ? 2s : 500ms;
}

void Ledger::release() {
    is_lingering_ = false;
    for (const Message& news : std::exchange(held_, {})) {
        for (int pe = first_.size - 1; pe >= 0; --pe) {
            if (members_[pe].is_connected && is_beside_store(members_[pe])) send_(pe, news);
        }
    }
}

}  // namespace isomem::store
