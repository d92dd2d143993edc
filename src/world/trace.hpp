// The job's file for ISOMEM_TRACE, in the JSON format that Perfetto and chrome://tracing read.
#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "core/insight/recorder.hpp"
#include "core/team.hpp"

namespace isomem {

class TraceFile {
public:
    TraceFile() = default;

    /// For PE 0, so that a path that will not do is found at the start.
    /// A process's later worlds put their numbers in the name.
    TraceFile(const std::string& path, int world_number);

    /// Collective. `start` is when this PE's world began.
    void write(Team& world, const Bootstrap& bootstrap, const Recorder::Findings& own,
               Clock::time_point start);

private:
    void append(std::string_view more);

    std::string path_;
    Descriptor file_;
};

/// 1 for the first world that this process is a member of, and so on. Its threads that are PEs of
/// one world, which has that `name`, get one number.
int number_world(std::uint64_t name);

}  // namespace isomem
