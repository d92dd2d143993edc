#include "core/insight/recorder.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>

#include "core/team.hpp"
#include "device/worker.hpp"

namespace isomem {
namespace {

constexpr std::size_t most_names = 4096;  // of tracks, and of teams

/// A function on a stream, or an interrupt check, makes calls inside a call. These are kept here,
/// so that a call that is not recorded needs no room for them.
struct OpenCall {
    ThisCall outer;
    Clock::time_point start;
};
constinit thread_local std::array<OpenCall, 4> open_calls;
constinit thread_local std::size_t call_depth = 0;
constinit thread_local pid_t own_thread_id = 0;

}  // namespace

void CallScope::begin() noexcept {
    if (++call_depth > open_calls.size()) return;
    OpenCall& call = open_calls.at(call_depth - 1);
    call.outer = std::exchange(this_call, {.routine = this_call.routine});
    call.start = Clock::now();
}

void CallScope::end(Recorder& recorder) noexcept {
    if (call_depth-- > open_calls.size()) return;
    const OpenCall& call = open_calls.at(call_depth);
    recorder.note_call(call.outer.routine, call.start);
    this_call = call.outer;
}

std::uint16_t Recorder::own_track() {
    if (own_thread_id == 0) own_thread_id = gettid();
    if (const auto found = tracks_.find(own_thread_id); found != tracks_.end())
        return found->second;
    std::vector<std::string>& names = findings_.tracks;
    if (names.size() == most_names) {
        names.back() = "later threads and streams";
        return most_names - 1;
    }
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    names.push_back(Worker::is_running_a_task() ? text("stream ", streams_++) : name.data());
    return tracks_[own_thread_id] = static_cast<std::uint16_t>(names.size() - 1);
}

std::uint16_t Recorder::number_of_team(const std::string& name) {
    if (const auto found = teams_.find(name); found != teams_.end()) return found->second;
    std::vector<std::string>& names = findings_.team_names;
    if (names.size() == most_names) return 0;
    names.push_back(name);
    return teams_[name] = static_cast<std::uint16_t>(names.size() - 1);
}

void Recorder::note_call(const char* routine, Clock::time_point start) noexcept try {
    const Clock::duration time = Clock::now() - start;
    const std::string team =
        keeps_events_ && this_call.team != nullptr ? this_call.team->name() : "";
    const std::lock_guard lock(mutex_);
    if (is_finished_) return;
    Totals& totals = findings_.routines[{routine, Worker::is_running_a_task()}];
    ++totals.calls;
    totals.bytes += this_call.bytes;
    totals.time += time;
    totals.waited += this_call.waited;
    if (!keeps_events_) return;

    const Event event{routine,
                      start,
                      time,
                      this_call.waited,
                      this_call.bytes,
                      this_call.pe,
                      own_track(),
                      team.empty() ? std::uint16_t{} : number_of_team(team)};
    std::vector<Event>& events = findings_.events;
    constexpr std::size_t half = most_events / 2;
    events.reserve(most_events);  // pages take no memory until they are used
    if (events.size() < most_events) return events.push_back(event);
    events[half + findings_.dropped++ % half] = event;
} catch (const std::bad_alloc&) {
    const std::lock_guard lock(mutex_);
    ++findings_.dropped;
}

void Recorder::note_traffic(int pe, Way way, std::size_t bytes) {
    this_call.pe = pe;
    this_call.bytes += bytes;
    const std::lock_guard lock(mutex_);
    Traffic& traffic = findings_.traffic[pe];
    if (way == Way::atomic) {
        ++traffic.atomics;
    } else {
        (way == Way::written ? traffic.written : traffic.read) += bytes;
    }
}

Recorder::Findings Recorder::finish() {
    const std::lock_guard lock(mutex_);
    is_finished_ = true;
    return std::exchange(findings_, {});
}

}  // namespace isomem
