// Copies the PEs' output to oshrun's own, in whole lines.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/polling.hpp"
#include "launch/ending.hpp"

namespace isomem::launch {

/// It has its own thread, so that a reader who stalls holds up the PEs that write, but never the
/// supervision of the job. Between start() and the end of that thread, only the thread touches
/// the sources and the sinks.
class OutputRelay {
public:
    /// A line that grows past this is passed on in pieces.
    static constexpr std::size_t max_line = std::size_t{1} << 20;

    OutputRelay();
    OutputRelay(const OutputRelay&) = delete;
    OutputRelay& operator=(const OutputRelay&) = delete;
    ~OutputRelay();

    /// What a PE writes to in place of STDOUT_FILENO or STDERR_FILENO.
    Descriptor connect(int pe, int stream);

    /// Call it after the last connect().
    void start();

    /// Becomes readable when output can no longer be written. failure() then says why.
    [[nodiscard]] int failure_descriptor() const { return failed_.reader.get(); }
    std::optional<Ending> failure();

    /// Whether it is in a write, where a slow reader keeps it.
    [[nodiscard]] bool is_writing() const { return writing_; }

    /// Has the thread pass on what is left and end, which makes the returned descriptor ready.
    int finish();

    /// Waits for the thread. Returns what must come before a line of oshrun's own on standard
    /// error: a newline if a PE has left its line unfinished.
    std::string_view join();

private:
    struct Source {
        Descriptor reader;
        int stream;
        bool may_prompt;
        std::string held = {};              ///< the start of a line
        Clock::time_point show_by = never;  ///< when that counts as a prompt
    };

    struct Sink {
        const Source* unfinished = nullptr;  ///< whose line still lacks its newline
        bool broken = false;
    };

    void relay();
    bool read_from(Source& source);
    void pass_on(Source& source, std::size_t bytes);
    void report(Ending failure);
    Sink& sink_of(int stream);

    std::vector<Source> sources_;
    std::array<Sink, 2> sinks_;
    bool one_sink_;  ///< both streams go to the same file or terminal
    std::vector<char> buffer_;
    std::atomic<bool> writing_{false};

    // Each of these is an event, which happens when the write end is closed.
    Pipe finishing_ = Pipe::open();
    Pipe finished_ = Pipe::open();
    Pipe failed_ = Pipe::open();

    std::mutex failure_mutex_;
    std::optional<Ending> failure_;
    std::thread thread_;
};

}  // namespace isomem::launch
