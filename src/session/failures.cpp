#include "session/failures.hpp"

#include <algorithm>
#include <map>

namespace isomem::session {
namespace {

constexpr std::size_t most_untold = 1024;  // for each worker; the last is always the latest
constexpr std::size_t most_headlines = 4;

std::string headline_of(const Value& failure) {
    const std::string words(failure.words());
    return words.substr(0, std::min<std::size_t>(words.find('\n'), 200));
}

}  // namespace

void Failures::add(int worker, Number command, Value failure) {
    if (told_.contains(command)) return;
    std::deque<Entry>& untold = workers_[static_cast<std::size_t>(worker)].untold;
    if (untold.size() == most_untold) untold.pop_back();
    untold.push_back({command, std::move(failure)});
    last_arrival_ = Clock::now();
}

void Failures::note_progress(int worker, Number command) {
    workers_[static_cast<std::size_t>(worker)].progress = command;
    if (told_.empty()) return;
    const Number slowest = std::ranges::min_element(workers_, {}, &Record::progress)->progress;
    told_.erase(told_.begin(), told_.upper_bound(slowest));
}

std::optional<Failure> Failures::take(int worker, Number up_to) {
    const Entry* first = nullptr;
    std::set<Number> commands;
    std::map<Number, std::string> headlines;
    const std::span records =
        worker == all_workers ? std::span(workers_)
                              : std::span(workers_).subspan(static_cast<std::size_t>(worker), 1);
    for (const Record& record : records) {
        for (const Entry& entry : record.untold) {
            if (entry.command > up_to) break;
            if (commands.insert(entry.command).second)
                headlines[entry.command] = headline_of(entry.failure);
            if (first == nullptr || entry.command < first->command) first = &entry;
        }
    }
    if (first == nullptr) return std::nullopt;

    std::string words(first->failure.words());
    if (const std::size_t later = commands.size() - 1; later != 0)
        words +=
            text("\n", later, later == 1 ? " later call has" : " later calls have", " failed too.");
    std::set<std::string> shown{headline_of(first->failure)};
    for (const auto& [command, headline] : headlines) {
        if (shown.size() <= most_headlines && shown.insert(headline).second)
            words += text("\n  ", headline);
    }
    const Failure told(static_cast<int>(first->failure.form.integer), words);
    for (Record& record : workers_)
        std::erase_if(record.untold,
                      [&](const Entry& each) { return commands.contains(each.command); });
    told_.merge(commands);
    return told;
}

bool Failures::are_waiting_since(Clock::time_point then) const {
    return last_arrival_ < then &&
           std::ranges::any_of(workers_, [](const Record& each) { return !each.untold.empty(); });
}

}  // namespace isomem::session
