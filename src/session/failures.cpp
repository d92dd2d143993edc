#include "session/failures.hpp"

#include <algorithm>

namespace isomem::session {
namespace {

constexpr std::size_t most_untold = 1024;  // for each worker; the last is always the latest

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
    const std::span records =
        worker == all_workers ? std::span(workers_)
                              : std::span(workers_).subspan(static_cast<std::size_t>(worker), 1);
    for (const Record& record : records) {
        for (const Entry& entry : record.untold) {
            if (entry.command > up_to) break;
            commands.insert(entry.command);
            if (first == nullptr || entry.command < first->command) first = &entry;
        }
    }
    if (first == nullptr) return std::nullopt;

    const std::size_t later = commands.size() - 1;
    const Failure told(static_cast<int>(first->failure.form.integer),
                       text(first->failure.words(),
                            later == 0   ? ""
                            : later == 1 ? "\n1 later call has failed too."
                                         : text("\n", later, " later calls have failed too.")));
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
