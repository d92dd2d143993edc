// What ISOMEM_STATS and ISOMEM_TRACE keep of one PE's calls.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "base/spin_lock.hpp"
#include "base/this_call.hpp"

namespace isomem {

/// Any thread may call any member.
class Recorder {
public:
    /// Beyond these, it keeps the first half and the latest.
    static constexpr std::size_t most_events = 200'000;

    struct Totals {
        std::uint64_t calls = 0;
        std::uint64_t bytes = 0;
        Clock::duration time = {};
        Clock::duration waited = {};
    };

    struct Traffic {
        std::uint64_t written = 0;  ///< bytes, by puts and messages
        std::uint64_t read = 0;
        std::uint64_t atomics = 0;
    };

    struct Event {
        const char* routine;
        Clock::time_point start;
        Clock::duration time;
        Clock::duration waited;
        std::uint64_t bytes;
        std::int32_t pe;
        std::uint16_t track;
        std::uint16_t team;  ///< in `team_names`
    };

    struct Findings {
        std::map<std::pair<const char*, bool>, Totals> routines;  ///< and whether a stream ran it
        std::map<int, Traffic> traffic;
        std::vector<Event> events;
        std::uint64_t dropped = 0;
        std::vector<std::string> tracks;
        std::vector<std::string> team_names{""};
    };

    explicit Recorder(bool keeps_events) : keeps_events_(keeps_events) {}

    /// For the calling thread's call, which ends now. Each thread has a track, and so each stream.
    void note_call(const char* routine, Clock::time_point start) noexcept;

    enum class Way { written, read, atomic };
    void note_traffic(int pe, Way way, std::size_t bytes);

    /// Nothing later is kept.
    Findings finish();

private:
    std::uint16_t own_track();
    std::uint16_t number_of_team(const std::string& name);

    bool keeps_events_;
    SpinLock mutex_;
    Findings findings_;
    std::map<pid_t, std::uint16_t> tracks_;
    std::map<std::string, std::uint16_t> teams_;
    int streams_ = 0;
    bool is_finished_ = false;
};

/// Lasts for one call of the program's, or for its work on a stream.
class CallScope {
public:
    /// The recorder may be null.
    [[gnu::always_inline]] CallScope(const char* routine, Recorder* recorder) noexcept
        : recorder_(recorder) {
        this_call.routine = routine;
        this_call.team = nullptr;
        if (recorder != nullptr) [[unlikely]] {
            begin();
        }
    }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;

    [[gnu::always_inline]] ~CallScope() {
        if (recorder_ != nullptr) [[unlikely]] {
            end(*recorder_);
        }
    }

private:
    [[gnu::cold]] static void begin() noexcept;
    [[gnu::cold]] static void end(Recorder& recorder) noexcept;

    Recorder* recorder_;
};

}  // namespace isomem
